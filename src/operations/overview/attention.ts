import { z } from 'zod';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { heldRemovals } from '../../engine/clusters/removals.ts';
import { statusForReaders } from '../../engine/rollout/advance.ts';
import { approvalOwed } from '../../engine/rollout/holds.ts';
import { ClusterSet, type Cohort } from '../../engine/state/cohorts.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { failedClustersOf } from '../../engine/status/ending.ts';
import { missingIn } from '../../engine/status/missing-clusters.ts';
import type { ClusterState } from '../../model/reporting/report.ts';
import { counted } from '../../model/reporting/wording.ts';
import { whyUnowned } from '../../model/resources/cluster.ts';
import { hasDrift } from '../../model/resources/delivery.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import type { Source } from '../../model/resources/source.ts';
import type { RolloutInScope } from '../forecast/report-times.ts';
import { type Runtime, readCache } from '../runtime/runtime.ts';
import { clusterReportOf, withHealth } from '../status/cluster-report.ts';
import { blockerFindings } from '../status/findings.ts';
import { longPauses } from '../status/pauses.ts';
import { rolloutReportOf } from '../status/rollout-report.ts';
import { findingsOfSource, rollbackFindings } from '../status/sources.ts';
import { cohortsInStep } from './rollouts.ts';

/** These are in order of urgency, the most urgent first. */
const need = z.enum([
  'Halted',
  'Failed',
  'Stalled',
  'Unhealthy',
  'Interrupted',
  'SourceFailing',
  'Blocked',
  'AwaitingApproval',
  'RemovalAwaitingApproval',
  'NoOwner',
  'Unreachable',
  'Disabled',
  'Drifted',
  'DiffersFromGit',
  'AccountProblem',
  'AllPaused',
  'Paused',
  'LongPause',
  'NotDriven',
]);

const sampleSize = 5;
const maxItems = 100;

const item = z.object({
  need,
  message: z.string(),
  source: z.string().optional(),
  change: z.string().optional(),
  revision: z.int().optional(),
  scope: z.string().optional(),
  stage: z.string().optional(),
  count: z.int().optional().describe('How many clusters it is about.'),
  clusters: z
    .array(z.string())
    .optional()
    .describe(`The first ${sampleSize} of them. The message is that of the first.`),
});
type AttentionItem = z.infer<typeof item>;

export const attentionReport = z.object({
  items: z.array(item).describe(`The ${maxItems} most urgent.`),
  total: z.int(),
});

const countAndSample = (names: readonly string[]) => ({ count: names.length, clusters: names.slice(0, sampleSize) });

/** Returns the clusters on which a revision failed, with the message of the first. */
function causeOfHalt(view: ChangeView, scopeState: ScopeState, revision: number): Partial<AttentionItem> {
  const { count, first = [] } = failedClustersOf(view, scopeState, revision) ?? {};
  return first[0] ? { count, clusters: first.map(({ cluster }) => cluster), message: first[0].message } : {};
}

/**
 * Returns the passed stages that stay without the revision: a cluster waits for an approval that the stage never got,
 * or every cluster is switched off. A few clusters that are switched off need no attention.
 */
function itemsOfPassedStages(inScope: RolloutInScope, now: number): AttentionItem[] {
  const { scopeState, rollout } = inScope;
  const { change, revision, scope } = rollout.spec;
  const disabled = scopeState.edit
    ? []
    : rolloutReportOf(inScope, now, []).stages.filter(({ state }) => state === 'Disabled');
  const unapproved = scopeState.scope.stages.flatMap((stage): AttentionItem[] => {
    const isOwed =
      scopeState.history.unapproved(stage) === rollout && missingIn(scopeState, rollout, [stage]).behind.size > 0;
    const { message } = (isOwed && approvalOwed(scopeState, stage)) || {};
    return message ? [{ need: 'AwaitingApproval', change, revision, scope, stage: stage.name, message }] : [];
  });
  return [
    ...unapproved,
    ...disabled.map(
      ({ name, message = '' }): AttentionItem => ({ need: 'Disabled', change, revision, scope, stage: name, message }),
    ),
  ];
}

/** Returns the clusters that a cancel has left halfway, such as with a pool partly drained. */
function interruptedByCancel({ scopeState, rollout }: RolloutInScope): AttentionItem[] {
  const { change, revision, scope, cancelled } = rollout.spec;
  if (!cancelled || scopeState.history.rollbackOf(revision)) return [];
  const halfway = scopeState
    .targetedClusters(revision)
    .where(({ wanted, progress, slot }) => wanted?.revision === revision && progress === 'Underway' && !slot);
  const message = `The rollout was cancelled with work on these clusters half done. Apply a new revision, or finish it: ${scopeState.command('retry')}`;
  return halfway.size > 0
    ? [
        {
          need: 'Interrupted',
          change,
          revision,
          scope,
          count: halfway.size,
          clusters: halfway.first(sampleSize),
          message,
        },
      ]
    : [];
}

function driftOf({ id, deliveries }: ChangeView): AttentionItem[] {
  const drifted: string[] = [];
  // Drift that breaks the addon, such as a deleted Deployment, is listed as ill health.
  for (const [cluster, { status }] of deliveries)
    if (hasDrift(status) && status?.work?.health !== 'Unhealthy') drifted.push(cluster);
  const first = deliveries.get(drifted.sort()[0] ?? '')?.status;
  const message = first?.note?.message ?? first?.message;
  return message === undefined ? [] : [{ need: 'Drifted', change: id, ...countAndSample(drifted), message }];
}

function problemOf({ state, facts }: Cohort & { state: ClusterState }, { status }: Rollout): string {
  const isUnfit = facts.precheck?.state === 'Unfit' && !status?.aside;
  if (isUnfit || (facts.blocksFinalize && facts.health === 'Healthy')) return 'Blocked';
  const isAtRest = ['Done', 'RolledBack'].includes(state) || (state === 'Waiting' && facts.progress === 'Finished');
  return isAtRest ? facts.health : state;
}

function itemsOfScope(view: ChangeView, scopeState: ScopeState, now: number): AttentionItem[] {
  const rollout = scopeState.history.current;
  if (!rollout || (scopeState.edit && stateOf(rollout) === 'Done' && !rollout.spec.rollback)) return [];
  const { change, revision, scope, paused } = rollout.spec;
  const inScope = { change, revision, scope };
  const { state, message = '', stages, halt } = statusForReaders(scopeState, rollout, now);
  const whole: AttentionItem[] = state === 'Paused' && paused ? [{ need: state, ...inScope, message }] : [];
  // With RollBackAll, a halted rollout moves on to other states but still needs a fix.
  if (state === 'Halted' || (halt && !halt.calledOff && !rollout.spec.rollback && state.startsWith('Roll')))
    whole.push({ need: 'Halted', ...inScope, stage: halt?.stage, message, ...causeOfHalt(view, scopeState, revision) });
  // The item of a halt already names the clusters that caused it. One whose rollback has failed too is a new problem.
  const isCauseOfHalt = ({ facts: { failure, wanted } }: Cohort): boolean =>
    whole.some(({ need }) => need === 'Halted') && failure?.revision === revision && wanted?.intent !== 'Restore';
  const waiting = (state === 'Pending' || state === 'Progressing' ? stages : []).flatMap((stage): AttentionItem[] =>
    stage.state === 'AwaitingApproval' || stage.state === 'Blocked'
      ? [{ need: stage.state, ...inScope, stage: stage.name, message: stage.message ?? '' }]
      : [],
  );
  const clusterItems = scopeState.steps.slice(-scopeState.scope.stages.length).flatMap((step) => {
    const cohorts = cohortsInStep({ view, scopeState, rollout }, step, now).filter((each) => !isCauseOfHalt(each));
    return (['Failed', 'Stalled', 'Unhealthy', 'Blocked'] as const).flatMap((problem): AttentionItem[] => {
      const group = new ClusterSet(cohorts.filter((cohort) => problemOf(cohort, rollout) === problem));
      const clusters = group.first(sampleSize);
      const first = view.deliveryContext(clusters[0] ?? '', now);
      if (!first) return [];
      const { message = '' } = withHealth(clusterReportOf(view, first, now), first);
      return [{ need: problem, ...inScope, stage: step.stage.name, count: group.size, clusters, message }];
    });
  });
  return [
    ...whole,
    ...waiting,
    ...clusterItems,
    ...interruptedByCancel({ view, scopeState, rollout }),
    ...itemsOfPassedStages({ view, scopeState, rollout }, now),
  ];
}

function itemsOfChange(view: ChangeView, now: number): AttentionItem[] {
  const held = heldRemovals(view);
  const message = `Withdrawal from ${counted(held.length, 'cluster')} needs approval, because too many clusters have stopped matching ${view.id} within a day. Correct their labels, or approve the withdrawals: sluice approve ${view.id} --removals`;
  return [
    ...blockerFindings(view).map(({ message }): AttentionItem => ({ need: 'Blocked', change: view.id, message })),
    ...(held.length > 0
      ? [{ need: 'RemovalAwaitingApproval', change: view.id, ...countAndSample(held), message } as const]
      : []),
    ...view.allScopeStates().flatMap((scopeState) => itemsOfScope(view, scopeState, now)),
    ...driftOf(view),
    ...rollbackFindings(view).map(
      ({ message }): AttentionItem => ({ need: 'DiffersFromGit', change: view.id, message }),
    ),
  ];
}

function itemsOfClusters(cache: Cache, now: number): AttentionItem[] {
  const names = cache.clusters.names();
  const unreachable = names.flatMap((cluster) => {
    const { resource, problem, plannedOutage } = cache.clusters.get(cluster) ?? {};
    const { message } = resource?.status?.unreachable ?? problem ?? {};
    return message === undefined || plannedOutage ? [] : [{ cluster, message }];
  });
  const accounts = names.flatMap((cluster) => {
    const { findings = [] } = cache.clusters.get(cluster)?.resource.status?.credential ?? {};
    const { message } = findings.find(({ severity }) => severity !== 'Info') ?? {};
    return message === undefined ? [] : [{ cluster, message }];
  });
  const unowned = names.flatMap((cluster) => {
    const why = whyUnowned(cache.clusters.get(cluster)?.resource.status);
    return why ? [{ cluster, message: why.message }] : [];
  });
  const groups = [
    ['NoOwner', unowned],
    ['Unreachable', unreachable],
    ['AccountProblem', accounts],
    ['LongPause', longPauses(cache, cache.views(), now)],
  ] as const;
  return groups.flatMap(([need, found]): AttentionItem[] =>
    found[0]
      ? [{ need, ...countAndSample(found.flatMap(({ cluster }) => cluster ?? [])), message: found[0].message }]
      : [],
  );
}

const itemsOfSource = (source: Source): AttentionItem[] =>
  findingsOfSource(source).map(({ message }) => ({ need: 'SourceFailing', source: source.metadata.name, message }));

/** Returns what will not move or recover until a person acts. Clusters with the same problem share one item. */
export async function attention(runtime: Runtime): Promise<z.infer<typeof attentionReport>> {
  const isDriven = (await runtime.store.lockHolder()) !== undefined;
  const cache = await readCache(runtime);
  const now = runtime.clock.now();
  const pause = cache.pauseAll();
  const items: AttentionItem[] = [
    ...cache.views().flatMap((view) => (view.change ? itemsOfChange(view, now) : [])),
    ...itemsOfClusters(cache, now),
    ...cache.sources().flatMap(itemsOfSource),
    ...(pause ? [{ need: 'AllPaused', message: pause.message } as const] : []),
    ...(isDriven
      ? []
      : [
          {
            need: 'NotDriven',
            message: 'No controller is running, so no rollout advances. To start one: sluice serve',
          } as const,
        ]),
  ].sort((a, b) => need.options.indexOf(a.need) - need.options.indexOf(b.need));
  return { items: items.slice(0, maxItems), total: items.length };
}
