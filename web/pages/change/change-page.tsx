import { useEffect } from 'react';
import { Link } from 'wouter';
import { useApiQuery, useAvailableControls } from '../../api/queries.ts';
import type { ApiRollout, AttentionItem } from '../../api/types.ts';
import { Page } from '../../components/page/page.tsx';
import { EmptyState, QueryResult } from '../../components/page/query-states.tsx';
import { toneOf } from '../../components/status/appearances.tsx';
import { FindingList } from '../../components/status/finding-list.tsx';
import { WithStateIcon } from '../../components/status/state-label.tsx';
import { ChangeName } from '../../components/text/change-name.tsx';
import { CommitLine } from '../../components/text/commit.tsx';
import { Message } from '../../components/text/message.tsx';
import { RevisionSummary } from '../../components/text/revision-summary.tsx';
import { Timestamp } from '../../components/text/time.tsx';
import { AttentionList } from '../../features/attention/attention-list.tsx';
import { RecentEvents } from '../../features/audit/events.tsx';
import { ControlButtons } from '../../features/controls/control-buttons.tsx';
import { conditionsOf } from '../../features/rollouts/conditions.ts';
import { currentStageOf, hasEnded, withoutEmptyStages } from '../../features/rollouts/progress.ts';
import { RolloutStateLabel, rolloutStateOf } from '../../features/rollouts/state-labels.tsx';
import { urlFor, useUrlParams } from '../../lib/urls.ts';
import { ChangesSection } from './changes-section.tsx';
import { RevisionList } from './revision-list.tsx';
import { StageCards } from './stage-cards.tsx';
import { StageClusters } from './stage-clusters.tsx';
import './change-page.css';

export function ChangePage({ change }: { change: string }) {
  const { params, setParams } = useUrlParams<'scope' | 'revision'>();
  const revision = params.revision === undefined ? undefined : Number(params.revision);
  const rollouts = useApiQuery('GET /rollouts', { query: { change, revision, limit: 500 } });
  const attention = useApiQuery('GET /attention', {});
  const attentionItems = attention.data?.items.filter((each) => each.change === change) ?? [];
  const scopes =
    rollouts.data?.items.filter(({ current }) => current || revision !== undefined).map(withoutEmptyStages) ?? [];
  const rollout = mostUrgentRollout(
    scopes.filter(({ scope }) => (params.scope ?? scope) === scope),
    attentionItems,
  );
  // The scope is pinned in the URL, or else the page and its controls would jump to another scope as states change.
  const scopeToPin = !params.scope && scopes.length > 1 && attention.data ? rollout?.scope : undefined;
  useEffect(() => {
    if (scopeToPin) setParams({ scope: scopeToPin });
  });
  const controls = useAvailableControls({ change }).filter(
    (available) => available.scope === rollout?.scope && available.revision === rollout.revision,
  );
  return (
    <Page
      title={change}
      heading={<ChangeName change={change} />}
      subtitle={rollout && <Subtitle rollout={rollout} />}
      actions={<ControlButtons controls={controls.filter(({ stage }) => !stage)} />}
    >
      {scopes.length > 1 && <ScopeTabs rollouts={scopes} selected={rollout} revision={revision} />}
      <ChangeAttention attentionItems={attentionItems} rollout={rollout} />
      <QueryResult query={rollouts}>
        {() =>
          rollout ? (
            <>
              <RolloutMessage rollout={rollout} />
              <FindingList findings={conditionsOf(rollout, rollout.message)} />
              <StageCards rollout={rollout} controls={controls} />
              <div className="with-sidebar">
                <div className="stack">
                  <StageClusters rollout={rollout} />
                  <ChangesSection rollout={rollout} />
                </div>
                <div className="stack">
                  <RevisionList rollout={rollout} />
                  <RecentEvents change={change} limit={6} />
                </div>
              </div>
            </>
          ) : (
            <EmptyState
              title={params.revision || params.scope ? 'There is no such rollout' : 'This change has no rollout yet'}
            />
          )
        }
      </QueryResult>
    </Page>
  );
}

/** Returns the rollout that most needs a person, or else the first rollout that is under way. */
const mostUrgentRollout = (
  scopes: readonly ApiRollout[],
  attentionItems: readonly AttentionItem[],
): ApiRollout | undefined =>
  attentionItems.flatMap((item) =>
    scopes.filter(({ scope, revision }) => scope === item.scope && revision === item.revision),
  )[0] ??
  scopes.find((each) => !hasEnded(each) && !each.aside) ??
  scopes.find((each) => !hasEnded(each)) ??
  scopes[0];

/** Lists what the stage cards do not show: why clusters are in trouble, and what blocks a new revision. */
function ChangeAttention({
  attentionItems,
  rollout,
}: {
  attentionItems: readonly AttentionItem[];
  rollout?: ApiRollout;
}) {
  const items = attentionItems.filter(
    ({ scope, revision, clusters }) =>
      !scope || (clusters && scope === rollout?.scope && revision === rollout.revision),
  );
  return items.length > 0 && <AttentionList items={items} total={items.length} hideControls />;
}

function Subtitle({ rollout }: { rollout: ApiRollout }) {
  const { change, revision, created, commit } = rollout;
  return (
    <>
      <RolloutStateLabel rollout={rollout} />
      <p>
        Revision {revision} · <RevisionSummary {...rollout} /> · opened <Timestamp time={created} /> ·{' '}
        <Link href={urlFor.timetable(change)}>timetable</Link>
      </p>
      {rollout.expedited && <p>Expedited: {rollout.expedited}</p>}
      <CommitLine commit={commit} />
    </>
  );
}

/**
 * Renders a link for each rollout. A scope has several rollouts while an edit of a Secret or label runs beside its
 * revision.
 */
function ScopeTabs({
  rollouts,
  selected,
  revision,
}: {
  rollouts: ApiRollout[];
  selected?: ApiRollout;
  revision?: number;
}) {
  return (
    <nav className="segmented-control" aria-label="Rollouts">
      {rollouts.map((rollout) => {
        const { change, scope, state } = rollout;
        const isShared = rollouts.some((other) => other !== rollout && other.scope === scope);
        const url = urlFor.change(change, { scope, revision: isShared ? rollout.revision : revision });
        const name = isShared ? `${scope === 'all' ? '' : `${scope}, `}revision ${rollout.revision}` : scope;
        return (
          <Link key={`${scope} ${rollout.revision}`} href={url} aria-current={rollout === selected}>
            <WithStateIcon state={state}>{name}</WithStateIcon>
          </Link>
        );
      })}
    </nav>
  );
}

/** Renders the rollout's own message, unless the current stage shows the same message. */
function RolloutMessage({ rollout }: { rollout: ApiRollout }) {
  const { message } = rollout;
  if (
    !message ||
    rollout.stages.some((stage) => stage.message?.endsWith(message) && (stage === currentStageOf(rollout) || stage.end))
  )
    return null;
  return (
    <p className="rollout-message card padded" data-tone={toneOf(rolloutStateOf(rollout).icon)}>
      <Message text={message} />
    </p>
  );
}
