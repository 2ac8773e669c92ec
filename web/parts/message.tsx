import { Fragment } from 'react';
import { Link } from 'wouter';
import { addressOf } from '../addresses.ts';
import { spelledOut } from '../words.ts';
import { State } from './state.tsx';

const command = /(?<=: )(sluice [a-z].*?)(?=[.;,] |\.?$)/;

/** Text from Sluice, a cluster or a user. A command that it suggests is set as one; nothing in it is markup. */
export function Message({ text = '' }: { text?: string }) {
  return text
    .split(command)
    .map((part, index) => <Fragment key={index}>{index % 2 === 1 ? <code>{part}</code> : part}</Fragment>);
}

export interface Remark {
  severity: string;
  code: string;
  message: string;
  cluster?: string;
  documentationLink?: string;
}

/** Findings and conditions. */
export function Remarks({ remarks }: { remarks: readonly Remark[] }) {
  if (remarks.length === 0) return null;
  return (
    <ul className="card divided">
      {remarks.map(({ severity, code, message, cluster, documentationLink }) => (
        <li key={[code, cluster, message].join()}>
          <div className="row">
            <State state={severity} />
            <strong>{spelledOut(code)}</strong>
            {cluster && <Link href={addressOf.cluster(cluster)}>{cluster}</Link>}
          </div>
          <p className="muted">
            <Message text={message} />{' '}
            {documentationLink && (
              <span className="small">
                See <code>{documentationLink}</code>
              </span>
            )}
          </p>
        </li>
      ))}
    </ul>
  );
}
