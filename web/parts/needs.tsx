import { Link } from 'wouter';
import { addressOf } from '../addresses.ts';
import { useOffers } from '../api/reads.ts';
import type { Need, Offer } from '../api/types.ts';
import { CommandButton, Offers } from '../controls/buttons.tsx';
import { resumeAll } from '../controls/commands.ts';
import { counted, figure } from '../words.ts';
import { ChangeName } from './change-name.tsx';
import { Message } from './message.tsx';
import { State, toneOf } from './state.tsx';
import './needs.css';

/** Which of the controls that a change offers would settle a need. */
const remedies: Partial<Record<Need['need'], (offer: Offer, need: Need) => boolean>> = {
  AwaitingApproval: (offer, { stage }) => offer.control === 'approve' && offer.stage === stage,
  RemovalAwaitingApproval: ({ removals }) => removals === true,
  Halted: ({ control }) => control === 'retry' || control === 'rollback',
  Stalled: ({ control }) => control === 'retry',
  Paused: ({ control }) => control === 'resume',
};

function Remedies({ need }: { need: Need }) {
  const offers = useOffers({ change: need.change }).filter(({ scope }) => scope === (need.scope ?? scope));
  return <Offers offers={offers.filter((offer) => remedies[need.need]?.(offer, need))} />;
}

function Clusters({ need: { clusters = [], count = 0 } }: { need: Need }) {
  return (
    <>
      {clusters.map((name) => (
        <Link key={name} className="tag" href={addressOf.cluster(name)}>
          {name}
        </Link>
      ))}
      {count > clusters.length && <span className="muted small">and {figure(count - clusters.length)} more</span>}
    </>
  );
}

function Subject({ need: { need, change, scope, revision, stage, count } }: { need: Need }) {
  if (!change) {
    const health = need === 'LongPause' ? 'Paused' : need === 'Unreachable' ? need : undefined;
    return <Link href={addressOf.fleet({ health })}>{count ? counted(count, 'cluster') : 'Every change'}</Link>;
  }
  return (
    <Link href={addressOf.change(change, { scope, stage })}>
      <ChangeName change={change} />
      <span className="kind">
        {revision && ` revision ${revision}`}
        {scope && scope !== 'all' && ` in ${scope}`}
        {stage && ' at '}
      </span>
      {stage}
    </Link>
  );
}

/** With `isBare`, the controls are left to the page. */
export function Needs({ items, total, isBare }: { items: readonly Need[]; total: number; isBare?: boolean }) {
  return (
    <ul className="needs card divided" aria-label="What needs a person">
      {items.map((item) => (
        <li key={[item.need, item.change, item.scope, item.stage, item.message].join()} data-tone={toneOf(item.need)}>
          <State state={item.need} />
          <div>
            <div className="row">
              <h2>
                <Subject need={item} />
              </h2>
              <Clusters need={item} />
            </div>
            <p className="muted">
              <Message text={item.message} />
            </p>
          </div>
          <div className="row">
            {!isBare && remedies[item.need] && <Remedies need={item} />}
            {item.need === 'AllPaused' && <CommandButton command={resumeAll} />}
          </div>
        </li>
      ))}
      {total > items.length && <li className="muted">and {figure(total - items.length)} more</li>}
    </ul>
  );
}
