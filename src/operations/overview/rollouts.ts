import { z } from 'zod';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { RolloutStep } from '../../engine/kind/scope.ts';
import { statusForReaders } from '../../engine/rollout/advance.ts';
import type { Cohort } from '../../engine/state/cohorts.ts';
import { lacksApproval } from '../../engine/state/rollout-history.ts';
import { NotFound } from '../../model/reporting/errors.ts';
import {
  type ClusterState,
  clusterReport,
  clusterState,
  hasStagePassed,
  rolloutReport,
  type StageReport,
  stageReport,
} from '../../model/reporting/report.ts';
import { suggest } from '../../model/reporting/wording.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { gateRecord } from '../../model/resources/delivery.ts';
import { timestamp } from '../../model/resources/resource.ts';
import { soak } from '../../model/resources/rollout.ts';
import { forecastOf } from '../forecast/forecast.ts';
import {
  type ForecastRollout,
  type RolloutInScope,
  withClusterForecast,
  withForecast,
} from '../forecast/report-times.ts';
import { type PageRequest, pageSchemaOf, paginate, paginateNames } from '../runtime/paging.ts';
import { type Runtime, readCache, viewOf } from '../runtime/runtime.ts';
import { type ClusterSelection, clustersMatching } from '../runtime/selection.ts';
import { clusterInStep, liveRollouts, rolloutReportOf, targetsAnyOf } from '../status/rollout-report.ts';
import { earlierRolloutOf, isEarlier, recordedFailuresIn } from './earlier-rollout.ts';

const counts = z.partialRecord(clusterState, z.int());

const stageSummary = stageReport.omit({ clusters: true }).extend({
  count: z.int().describe('Its clusters.'),
  counts: counts.describe('Its clusters, by state.'),
  unaffected: z.int().optional().describe('The other clusters of the stage, which the revision does not concern.'),
  approval: z.enum(['Needed', 'Given']).optional().describe('Absent if the rollout needs none for the stage.'),
  soak: z.object({ businessDays: z.int(), ms: z.number(), progress: soak.optional() }),
  gates: z.array(z.string()),
  gating: z
    .partialRecord(z.enum(['Holding', 'Passing', 'Proven']), z.int())
    .describe('Its clusters, by what their gates add up to.'),
});

const rolloutSummary = rolloutReport.omit({ stages: true }).extend({
  created: timestamp,
  current: z.boolean().describe('It is the one of its scope that controls go to.'),
  earlier: z
    .enum(['Recorded', 'NotRecorded'])
    .optional()
    .describe('It is over and replaced. Its counts are those at its end, or are empty if those were not recorded.'),
  aside: z.boolean().optional().describe('Nothing is asked of it: it is not to start, or has no cluster.'),
  stages: z.array(stageSummary),
});
export type RolloutSummary = z.infer<typeof rolloutSummary>;
export const rolloutPage = pageSchemaOf(rolloutSummary);

export const stageClusterPage = pageSchemaOf(clusterReport.extend({ gates: z.array(gateRecord) }));

export interface RolloutQuery {
  readonly change?: ChangeId;
  /** The default is the rollouts that `status` shows. */
  readonly revision?: number;
  readonly scope?: string;
}

export function rolloutsOf(views: readonly ChangeView[], { revision, scope }: RolloutQuery): RolloutInScope[] {
  return views.flatMap((view) =>
    view
      .allScopeStates()
      .filter((scopeState) => (scope ?? scopeState.scope.name) === scopeState.scope.name)
      .flatMap((scopeState) =>
        (revision === undefined ? liveRollouts(scopeState) : [scopeState.history.rollout(revision) ?? []].flat()).map(
          (rollout) => ({ view, scopeState, rollout }),
        ),
      ),
  );
}

/**
 * Returns the cohorts of a step with their states. All clusters of a cohort have one state, so only the first is asked.
 */
export function cohortsInStep(
  inScope: RolloutInScope,
  step: RolloutStep,
  now: number,
): (Cohort & { state: ClusterState })[] {
  const { view, scopeState, rollout } = inScope;
  const { cohorts } = scopeState.targetedClusters(rollout.spec.revision, [step.stage]);
  return cohorts.flatMap((cohort) => {
    const [first = ''] = cohort.clusters;
    const context = view.deliveryContext(first, now);
    return context ? [{ ...cohort, state: clusterInStep(inScope, step, context, now).state }] : [];
  });
}

export function tally<Key extends string>(entries: readonly (readonly [Key | undefined, number])[]) {
  const sums: Partial<Record<Key, number>> = {};
  for (const [key, count] of entries) if (key && count > 0) sums[key] = (sums[key] ?? 0) + count;
  return sums;
}

function approvalOf(
  { scopeState, rollout }: RolloutInScope,
  { stage }: RolloutStep,
  shown: Pick<StageReport, 'state'>,
) {
  if (!stage.approval) return undefined;
  if (!lacksApproval(rollout, stage)) return 'Given';
  const hasClusters = scopeState.targetedClusters(rollout.spec.revision, [stage]).size > 0;
  // A stage that passed while it was empty asks for its approval once a cluster is there to get the revision.
  if (hasStagePassed(shown)) return hasClusters && shown.state !== 'Disabled' ? 'Needed' : undefined;
  const isOver = ['NotStarted', 'RollingBack', 'RolledBack'].includes(shown.state);
  return isOver || (scopeState.edit && !hasClusters) ? undefined : 'Needed';
}

function summaryOf(forecastRollout: ForecastRollout, among: ReadonlySet<string> | undefined): RolloutSummary {
  const { scopeState, rollout, now } = forecastRollout;
  if (isEarlier(forecastRollout)) return earlierRolloutOf(rollout, { withCounts: !among });
  const { stages, ...report } = withForecast(rolloutReportOf(forecastRollout, now, []), forecastRollout);
  const records = statusForReaders(scopeState, rollout, now).stages;
  const sizeOf = ({ clusters }: Cohort): number =>
    among ? [...clusters].filter((name) => among.has(name)).length : clusters.size;
  const unaffectedIn = ({ stage }: RolloutStep): number =>
    (scopeState.base ?? scopeState).clustersIn(stage).cohorts.reduce((sum, cohort) => sum + sizeOf(cohort), 0) -
    scopeState
      .targetedClusters(rollout.spec.revision, [stage])
      .cohorts.reduce((sum, cohort) => sum + sizeOf(cohort), 0);
  return {
    ...report,
    created: rollout.metadata.creationTimestamp,
    current: rollout === scopeState.history.current,
    aside: rollout.status?.aside,
    stages: scopeState.steps.flatMap((step, index) => {
      const cohorts = cohortsInStep(forecastRollout, step, now).map((cohort) => ({ ...cohort, size: sizeOf(cohort) }));
      const record = records.find(({ name, pass }) => name === step.stage.name && pass === step.phase.name);
      return stages.slice(index, index + 1).map(({ clusters: _, ...stage }) => ({
        ...stage,
        count: cohorts.reduce((sum, { size }) => sum + size, 0),
        counts: tally(cohorts.map(({ state, size }) => [state, size])),
        unaffected: unaffectedIn(step) || undefined,
        approval: approvalOf(forecastRollout, step, stage),
        soak: { ...step.stage.soak, progress: record?.soak },
        gates: step.stage.gates.map(({ name }) => name),
        gating: tally(cohorts.map(({ facts, size }) => [facts.gating, size])),
      }));
    }),
  };
}

/** This key sorts rollouts by change and scope, and then the newest first. */
export const rolloutKey = ({ rollout: { spec } }: RolloutInScope): string =>
  [spec.change, spec.scope, 2e9 - spec.revision].join(' ');

/**
 * Returns rollouts with the number of clusters in each stage and state. A fleet narrows those numbers, as in `status`.
 */
export async function listRollouts(
  runtime: Runtime,
  request: RolloutQuery & PageRequest & Pick<ClusterSelection, 'fleet'>,
): Promise<z.infer<typeof rolloutPage>> {
  const cache = await readCache(runtime);
  const forecast = await forecastOf(runtime, cache);
  const now = runtime.clock.now();
  const { change, fleet } = request;
  const among = fleet === undefined ? undefined : clustersMatching(cache, { fleet });
  const isInFleet = ({ view, rollout }: RolloutInScope): boolean =>
    !among || targetsAnyOf(view, rollout.spec, among, now);
  const views = change === undefined ? cache.views() : [viewOf(runtime, cache, change)];
  const page = paginate(rolloutsOf(views, request).filter(isInFleet), request, rolloutKey);
  const members = among && new Set(among);
  return { ...page, items: page.items.map((each) => summaryOf({ ...each, forecast, now }, members)) };
}

export interface StageQuery extends RolloutQuery, ClusterSelection, PageRequest {
  readonly change: ChangeId;
  readonly stage: string;
  /** The name of the phase. The default is the first. */
  readonly pass?: string;
  readonly state?: ClusterState;
}

/** Returns one page of the clusters in one stage of a rollout. Of an earlier rollout, only failed clusters are known. */
export async function listStageClusters(
  runtime: Runtime,
  request: StageQuery,
): Promise<z.infer<typeof stageClusterPage>> {
  const cache = await readCache(runtime);
  const forecast = await forecastOf(runtime, cache);
  const now = runtime.clock.now();
  const view = viewOf(runtime, cache, request.change);
  const [inScope] = rolloutsOf([view], request);
  if (!inScope) throw new NotFound(`${view.id} has no such rollout; see sluice history ${view.id}`);
  if (isEarlier(inScope)) {
    const failed = recordedFailuresIn(inScope.rollout, request).filter(
      ({ state }) => (request.state ?? state) === state,
    );
    const isNarrowed = (request.fleet ?? request.selector ?? request.search) !== undefined;
    const names = isNarrowed ? clustersMatching(cache, request) : failed.map(({ name }) => name);
    const page = paginateNames(
      names.filter((name) => failed.some((each) => each.name === name)),
      request,
    );
    return { ...page, items: failed.filter(({ name }) => page.items.includes(name)) };
  }
  const { steps } = inScope.scopeState;
  const step = steps.find(
    ({ stage, phase }) => stage.name === request.stage && (request.pass ?? phase.name) === phase.name,
  );
  if (!step) {
    const known = steps.map(({ stage, phase }) => `${stage.name} in phase ${phase.name}`);
    throw new NotFound(
      `${view.id} has no stage "${request.stage}"${request.pass ? ` in phase ${request.pass}` : ''}; ${suggest(request.stage, known)}`,
    );
  }
  const cohorts = cohortsInStep(inScope, step, now).filter(({ state }) => (request.state ?? state) === state);
  const members = new Set(cohorts.flatMap(({ clusters }) => [...clusters]));
  const page = paginateNames(
    clustersMatching(cache, request).filter((name) => members.has(name)),
    request,
  );
  const items = page.items
    .flatMap((name) => view.deliveryContext(name, now) ?? [])
    .map((context) => ({
      ...withClusterForecast(clusterInStep(inScope, step, context, now), step.phaseIndex, {
        ...inScope,
        forecast,
        now,
      }),
      gates: context.status.work?.gates ?? [],
    }));
  return { ...page, items };
}
