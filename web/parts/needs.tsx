import { Link } from 'wouter';
import { addressOf } from '../addresses.ts';
import type { Need, Offer } from '../api/types.ts';
import { CommandButton, Offers } from '../controls/buttons.tsx';
import { resumeAll } from '../controls/commands.ts';
import { counted, figure } from '../words.ts';
import { ChangeName } from './change-name.tsx';
import { Message } from './message.tsx';
import { State, toneOf } from './state.tsx';
import './needs.css';

/** The controls that would settle a need, of those that its change offers. */
function settles({ need, change, scope, stage }: Need, offer: Offer): boolean {
  if (offer.change !== change || (scope !== undefined && offer.scope !== scope)) return false;
  switch (need) {
    case 'AwaitingApproval':
      return offer.control === 'approve' && offer.stage === stage;
    case 'RemovalAwaitingApproval':
      return offer.removals === true;
    case 'Halted':
      return offer.control === 'retry' || offer.control === 'rollback';
    case 'Paused':
      return offer.control === 'resume';
    default:
      return false;
  }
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

export function Needs({ items, total, offers }: { items: readonly Need[]; total: number; offers: readonly Offer[] }) {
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
            <Offers offers={offers.filter((offer) => settles(item, offer))} />
            {item.need === 'AllPaused' && <CommandButton command={resumeAll} />}
          </div>
        </li>
      ))}
      {total > items.length && <li className="muted">and {figure(total - items.length)} more</li>}
    </ul>
  );
}
