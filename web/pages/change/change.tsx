import { useEffect } from 'react';
import { Link } from 'wouter';
import { addressOf, useView } from '../../addresses.ts';
import { useOffers, useRead } from '../../api/reads.ts';
import type { Need, Rollout } from '../../api/types.ts';
import { Offers } from '../../controls/buttons.tsx';
import { ChangeName } from '../../parts/change-name.tsx';
import { conditionsOf } from '../../parts/conditions.ts';
import { RecentEvents } from '../../parts/events.tsx';
import { Message, Remarks } from '../../parts/message.tsx';
import { Needs } from '../../parts/needs.tsx';
import { Empty, Loaded, Page } from '../../parts/page.tsx';
import { frontOf, hasEnded, RolloutState, withoutEmptyGroups } from '../../parts/stage.tsx';
import { Marked, toneOf } from '../../parts/state.tsx';
import { Moment } from '../../parts/time.tsx';
import { Revisions } from './revisions.tsx';
import { StageClusters } from './stage-clusters.tsx';
import { Stages } from './stages.tsx';
import './change.css';

export function Change({ change }: { change: string }) {
  const { view, show } = useView<'scope' | 'revision'>();
  const revision = view.revision === undefined ? undefined : Number(view.revision);
  const read = useRead('GET /rollouts', { query: { change, revision, limit: 500 } });
  const attention = useRead('GET /attention', {});
  const needs = attention.data?.items.filter((each) => each.change === change) ?? [];
  const scopes =
    read.data?.items.filter(({ current }) => current || revision !== undefined).map(withoutEmptyGroups) ?? [];
  const rollout = foremost(
    scopes.filter(({ scope }) => (view.scope ?? scope) === scope),
    needs,
  );
  // The choice goes into the address, or the page and its controls would turn to another scope as things change.
  const unpinned = !view.scope && scopes.length > 1 && attention.data ? rollout?.scope : undefined;
  useEffect(() => {
    if (unpinned) show({ scope: unpinned });
  });
  const offers = useOffers({ change }).filter(
    (offer) => offer.scope === rollout?.scope && offer.revision === rollout.revision,
  );
  return (
    <Page
      title={change}
      heading={<ChangeName change={change} />}
      about={rollout && <About rollout={rollout} />}
      actions={<Offers offers={offers.filter(({ stage }) => !stage)} />}
    >
      {scopes.length > 1 && <Scopes rollouts={scopes} chosen={rollout} revision={revision} />}
      <Troubles needs={needs} rollout={rollout} />
      <Loaded read={read}>
        {() =>
          rollout ? (
            <>
              <Cause rollout={rollout} />
              <Remarks remarks={conditionsOf(rollout, rollout.message)} />
              <Stages rollout={rollout} offers={offers} />
              <div className="with-aside">
                <div className="stack">
                  <StageClusters rollout={rollout} />
                </div>
                <div className="stack">
                  <Revisions rollout={rollout} />
                  <RecentEvents object={change} limit={6} />
                </div>
              </div>
            </>
          ) : (
            <Empty title={view.revision || view.scope ? 'There is no such rollout' : 'It has no rollout yet'} />
          )
        }
      </Loaded>
    </Page>
  );
}

/** The rollout that needs a person most, or else the first that is under way. */
const foremost = (scopes: readonly Rollout[], needs: readonly Need[]): Rollout | undefined =>
  needs.flatMap((need) =>
    scopes.filter(({ scope, revision }) => scope === need.scope && revision === need.revision),
  )[0] ??
  scopes.find((each) => !hasEnded(each) && !each.aside) ??
  scopes.find((each) => !hasEnded(each)) ??
  scopes[0];

/** What the stages do not say: why clusters are in trouble, and what keeps the change from a new revision. */
function Troubles({ needs, rollout }: { needs: readonly Need[]; rollout?: Rollout }) {
  const items = needs.filter(
    ({ scope, revision, clusters }) =>
      !scope || (clusters && scope === rollout?.scope && revision === rollout.revision),
  );
  return items.length > 0 && <Needs items={items} total={items.length} isBare />;
}

function About({ rollout }: { rollout: Rollout }) {
  const { change, revision, summary, created } = rollout;
  return (
    <>
      <RolloutState rollout={rollout} />
      <p>
        Revision {revision} · {summary} · opened <Moment time={created} /> ·{' '}
        <Link href={addressOf.timetable(change)}>timetable</Link>
      </p>
    </>
  );
}

/** A scope has several rollouts while an edit of a Secret or label runs beside its revision. */
function Scopes({ rollouts, chosen, revision }: { rollouts: Rollout[]; chosen?: Rollout; revision?: number }) {
  return (
    <nav className="choices" aria-label="Scopes">
      {rollouts.map((rollout) => {
        const { change, scope, state } = rollout;
        const isShared = rollouts.some((other) => other !== rollout && other.scope === scope);
        const address = addressOf.change(change, { scope, revision: isShared ? rollout.revision : revision });
        const name = isShared ? `${scope === 'all' ? '' : `${scope}, `}revision ${rollout.revision}` : scope;
        return (
          <Link key={`${scope} ${rollout.revision}`} href={address} aria-current={rollout === chosen}>
            <Marked state={state}>{name}</Marked>
          </Link>
        );
      })}
    </nav>
  );
}

/** What holds the rollout as a whole, unless one of its stages says the same. */
function Cause({ rollout }: { rollout: Rollout }) {
  const { state, message } = rollout;
  if (!message || message === frontOf(rollout)?.message) return null;
  return (
    <p className="cause card padded" data-tone={toneOf(state)}>
      <Message text={message} />
    </p>
  );
}
