import type { UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useEffect, useId } from 'react';
import { Message } from './message.tsx';
import { State } from './state.tsx';
import './page.css';

interface PageProps {
  /** For the browser's tab, and the heading unless another is given. */
  title: string;
  heading?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Page({ title, heading = title, about, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Sluice`;
  }, [title]);
  return (
    <div className="stack">
      <header className="row apart">
        <div className="page-title">
          <h1>{heading}</h1>
          {about && <div className="row muted">{about}</div>}
        </div>
        <div className="row">{actions}</div>
      </header>
      {children}
    </div>
  );
}

export function Section({ title, aside, children }: { title: ReactNode; aside?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="stack close" aria-labelledby={id}>
      <header className="section-title row apart">
        <h2 id={id}>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="card notice">
      <strong>{title}</strong>
      {children && <p className="muted">{children}</p>}
    </div>
  );
}

export function Failure({ error }: { error: Error }) {
  return (
    <div className="card notice" role="alert">
      <State state="Error">This could not be read</State>
      <p className="muted">
        <Message text={error.message} />
      </p>
    </div>
  );
}

export const Loading = () => <div className="card loading" role="status" aria-label="Loading" />;

/** What was read once stays on the page while it cannot be read again; the shell then says that it is stale. */
export function Loaded<Data>({ read, children }: { read: UseQueryResult<Data>; children(data: Data): ReactNode }) {
  if (read.data !== undefined) return children(read.data);
  return read.error ? <Failure error={read.error} /> : <Loading />;
}

export const Columns = ({ names }: { names: readonly string[] }) => (
  <thead>
    <tr>
      {names.map((name) => (
        <th key={name} scope="col">
          {name}
        </th>
      ))}
    </tr>
  </thead>
);
