import type { Comparison, ComparisonRequest, Driver, NewRevision, Resolved } from '../../changes/driver.ts';
import type { ChangeKind } from '../../changes/kind.ts';
import { type ResolvedRevision, readResolved } from '../../changes/resolved-revision.ts';
import { claimantsOf } from '../../controller/deliveries/claimants.ts';
import { renderedFrom } from '../../controller/revisions/inputs/rendered-from.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { DeliveryContext } from '../../engine/delivery/context.ts';
import { editsOn } from '../../engine/edits/inputs.ts';
import { hasReached } from '../../engine/state/delivery-facts.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { selects } from '../../model/expressions/selector.ts';
import type { Difference } from '../../model/reporting/difference.ts';
import { InvalidInput, Refused, Withheld } from '../../model/reporting/errors.ts';
import { withAcknowledgements } from '../../model/reporting/reason.ts';
import type { ChangeSpec } from '../../model/resources/change.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import type { SecretReader } from '../../model/resources/secret.ts';
import type { ContentStore } from '../../store/contract.ts';
import { pinnedReader } from '../../worker/pinned-reader.ts';
import { revisionsBeforePlan } from './revisions.ts';

/** What a plan knows from judging its changes together. */
export interface OtherChanges {
  /** Returns what a revision that the plan has opened resolves to. */
  resolved(change: string): Promise<Resolved> | undefined;
  requestFields(change: string, cluster: string): Pick<ComparisonRequest, 'kubeVersion' | 'orderedLimits' | 'plan'>;
}

export interface CompareOptions {
  readonly together?: OtherChanges;
  readonly cache: Cache;
  readonly kinds: readonly ChangeKind[];
  readonly driver: Driver;
  readonly content: ContentStore;
  /** The Secrets that the driver may read. */
  readonly secrets: SecretReader;
  /** These clusters did not answer, and are not compared. */
  readonly unreachable: ReadonlySet<string>;
  /** If this is set, no other cluster is compared. */
  readonly among?: ReadonlySet<string>;
  readonly offline: boolean;
  readonly now: number;
  readonly signal: AbortSignal;
}

export interface ChangeComparison {
  readonly differences: (Comparison['differences'][number] & Pick<Difference, 'change'>)[];
  readonly findings: Comparison['findings'];
  /** What the revision delivers, if that could be found out. */
  readonly summary?: string;
}

/** Leaves out what a driver says only for the forecast. */
export function reportedDifference(compared: ChangeComparison['differences'][number]): Difference {
  const { change, clusters, summary, diff, objects, irreversible } = compared;
  return { change, clusters, summary, diff, objects, irreversible };
}

/** A ComparisonRequest whose contents have not been read yet. `applied` is a digest. */
type TargetCluster = Omit<ComparisonRequest, 'wanted' | 'applied' | 'claimants' | 'releaseClaimants'> & {
  readonly isWanted: boolean;
  readonly applied?: string;
  /** Returns what the cluster will be rendered from, once the edits that are under way have reached it. */
  inputs(secrets: SecretReader): Pick<ComparisonRequest, 'cluster' | 'secrets'>;
};

/** Returns `rollout`, by default the scope's newest, unless it is halted, cancelled or rolled back. */
function activeRollout({ history }: ScopeState, rollout = history.newest): Rollout | undefined {
  const hasStopped =
    rollout?.status?.halt || rollout?.spec.cancelled || history.rollbackOf(rollout?.spec.revision ?? 0);
  return hasStopped ? undefined : rollout;
}

const activeEdits = ({ edits }: ScopeState): Rollout[] =>
  edits.flatMap((scopeState) => (scopeState.history.current && activeRollout(scopeState, scopeState.edit)) ?? []);

/** Returns the clusters that the change's newest revision goes to, or none if that revision has stopped. */
export function targetClustersOf(view: ChangeView, now: number, among?: ReadonlySet<string>): TargetCluster[] {
  return view.scopeStates().flatMap((scopeState) => {
    const newest = activeRollout(scopeState);
    if (!newest) return [];
    const { revision } = newest.spec;
    const names = [...scopeState.targetedClusters(revision)].filter((name) => among?.has(name) ?? true).sort();
    const deliveryContexts = names.flatMap((name) => view.deliveryContext(name, now) ?? []);
    return deliveryContexts.map((context) => targetClusterOf(view, context, revision));
  });
}

function targetClusterOf(view: ChangeView, context: DeliveryContext, revision: number): TargetCluster {
  const { cluster, placement, facts, status } = context;
  const { history, scope } = placement.scopeState;
  const { wanted, checkpoint } = status;
  const isInstalled = wanted !== undefined && wanted.intent !== 'Withdraw';
  const isWanted = !facts.disabled && facts.selectedBy.includes(revision);
  return {
    change: view.id,
    spec: view.change?.spec,
    cluster: cluster.member,
    checkpoint,
    isWanted,
    withheld: scope.withheld !== undefined && !isInstalled,
    finished:
      isWanted && isInstalled && wanted.revision === revision && hasReached(facts, revision, scope.phases.length - 1),
    applied: isInstalled ? history.rollout(wanted.revision)?.spec.content : undefined,
    inputs(secrets) {
      const rollout = history.rollout(revision);
      // A revision with the placeholder has pinned nothing, and is rendered from the current Secrets and labels.
      if (!rollout?.spec.uses) return { cluster: cluster.member, secrets };
      const all = placement.scopeState.editRollouts();
      const coming = new Set([...editsOn(status, all), ...activeEdits(placement.scopeState)]);
      const edits = all.filter((edit) => coming.has(edit));
      const rendered = renderedFrom(view, cluster.member, { revision: rollout, edits });
      return { cluster: rendered.cluster, secrets: pinnedReader(secrets, rendered.pins) };
    },
  };
}

/**
 * Compares the clusters that an edit affects and that `compareChange` skips: those on an older or a stopped revision.
 */
export async function compareEdits(view: ChangeView, compareOptions: CompareOptions): Promise<ChangeComparison> {
  const { content, unreachable, among, offline, now } = compareOptions;
  const all: RevisionComparison = { differences: [], findings: [] };
  for (const scopeState of view.scopeStates()) {
    const active = activeEdits(scopeState).map(({ spec }) => spec.revision);
    const affected = scopeState
      .clustersIn(...scopeState.scope.stages)
      .where(({ edits = [] }) => edits.some((edit) => edit.affected && active.includes(edit.revision)));
    for (const { spec } of scopeState.history.rollouts.filter((each) => each !== activeRollout(scopeState))) {
      const names = [...affected.where(({ wanted }) => wanted?.revision === spec.revision)].filter(
        (name) => !unreachable.has(name) && (among?.has(name) ?? true),
      );
      if (names.length === 0 || !spec.content) continue;
      const targets = view.deliveryContexts(names, now).map((context) => targetClusterOf(view, context, spec.revision));
      const found = await compareRevision(
        view,
        await readResolved(content, spec.content),
        targets,
        compareOptions,
      ).catch((error) => comparisonOfError(error, offline));
      all.differences.push(...found.differences);
      all.findings.push(...found.findings);
    }
  }
  return withChangeId(view, all);
}

/** Compares one cluster with a resolved revision: `revision` if it is given, or else the one that the cluster has. */
export async function compareCluster(
  view: ChangeView,
  { cluster, revision }: { cluster: string; revision?: number },
  compareOptions: CompareOptions,
): Promise<ChangeComparison> {
  const context = view.deliveryContext(cluster, compareOptions.now);
  const number = revision ?? context?.facts.wanted?.revision;
  const rollout = number === undefined ? undefined : context?.placement.scopeState.history.rollout(number);
  if (!context || !rollout) return { differences: [], findings: [] };
  const { content } = rollout.spec;
  const targets = targetClusterOf(view, context, rollout.spec.revision);
  const wanted = content === undefined ? undefined : await readResolved(compareOptions.content, content);
  return withChangeId(
    view,
    await compareRevision(view, wanted, [targets], compareOptions).catch((error) => comparisonOfError(error, true)),
  );
}

/**
 * Runs a change's preflight, and compares what it would deliver with what its clusters have. If `resolvedDigest` is
 * undefined, the change is resolved first.
 */
export async function compareChange(
  view: ChangeView,
  resolvedDigest: string | undefined,
  compareOptions: CompareOptions,
): Promise<ChangeComparison> {
  const { driver, content, unreachable, among, offline, now, signal } = compareOptions;
  const targets = targetClustersOf(view, now, among).filter(({ cluster }) => !unreachable.has(cluster.name));
  const { change } = view;
  if (!change || (targets.length === 0 && resolvedDigest !== undefined)) return { differences: [], findings: [] };
  const compare = async (): Promise<RevisionComparison> => {
    if (change.metadata.deletionTimestamp) return compareRevision(view, undefined, targets, compareOptions);
    if (resolvedDigest)
      return compareRevision(view, await readResolved(content, resolvedDigest), targets, compareOptions);
    const earlier = await revisionsBeforePlan(view, content);
    const reachable = targets.flatMap(({ isWanted, cluster }) => (isWanted ? cluster : []));
    const resolved = await (compareOptions.together?.resolved(view.id) ??
      driver.resolve(change.spec, signal, reachable, earlier));
    const selected = view.environment.clusters.members().filter((each) => selects(change.spec.clusterSelector, each));
    const asNew = { selected, before: earlier?.kept };
    return compareRevision(view, { ...resolved, asNew }, targets, compareOptions);
  };
  return withChangeId(view, await compare().catch((error) => comparisonOfError(error, offline)));
}

function withChangeId(view: ChangeView, { differences, findings, summary }: RevisionComparison): ChangeComparison {
  return {
    summary,
    differences: differences.map((each) => ({ change: view.id, ...each })),
    findings: findings.map((each) => ({ ...each, object: [view.id, each.object].filter(Boolean).join(' ') })),
  };
}

type RevisionComparison = Comparison & { summary?: string };

async function compareRevision(
  view: ChangeView,
  wanted: (Omit<ResolvedRevision, 'fingerprint'> & { asNew?: NewRevision }) | undefined,
  targets: readonly TargetCluster[],
  { cache, kinds, driver, content, secrets, offline, signal, together }: CompareOptions,
): Promise<RevisionComparison> {
  const summary = wanted?.summary;
  const spec = view.change?.spec ?? {};
  const selected = targets.filter(({ isWanted, finished }) => isWanted && !finished).map(({ cluster }) => cluster);
  const preflight =
    wanted && !offline
      ? withAcknowledgements(await driver.preflight(wanted.content, selected, signal, wanted.asNew), spec)
      : [];
  if (preflight.some(({ severity }) => severity === 'Blocker'))
    return { summary, differences: [], findings: preflight };
  const contents = new Map<string | undefined, unknown>();
  for (const digest of new Set(targets.flatMap(({ applied }) => applied ?? [])))
    contents.set(digest, (await readResolved(content, digest)).content);
  const requests = targets.map(({ isWanted, applied, inputs, ...each }) => ({
    ...each,
    ...withoutUpcoming(claimantsOf(view, each.cluster, { cache, kinds })),
    ...inputs(secrets),
    ...together?.requestFields(view.id, each.cluster.name),
    wanted: isWanted ? wanted?.content : undefined,
    applied: contents.get(applied),
  }));
  const [{ differences, findings }, mistakes = []] = await Promise.all([
    driver.compare(requests as ComparisonRequest<ChangeSpec>[], signal),
    wanted?.asNew && driver.lint?.(wanted.content, selected, signal, wanted.asNew.before),
  ]);
  return { summary, differences, findings: [...preflight, ...mistakes, ...withAcknowledgements(findings, spec)] };
}

/**
 * Turns a driver's refusal into findings. Offline, every cluster is taken to pass its preflight, so none is a Blocker.
 */
function comparisonOfError(error: unknown, offline: boolean): RevisionComparison {
  if (!(error instanceof InvalidInput || error instanceof Refused)) throw error;
  const problems = error instanceof InvalidInput ? error.problems : [{ field: undefined, message: error.message }];
  const kind =
    offline || error instanceof Withheld
      ? ({ severity: offline ? 'Info' : 'Warning', code: 'NotCompared' } as const)
      : ({ severity: 'Blocker', code: 'RevisionRefused' } as const);
  return { differences: [], findings: problems.map(({ field, message }) => ({ ...kind, object: field, message })) };
}

/** A comparison deletes nothing, and so need not know what other changes are about to install. */
const withoutUpcoming = ({ claimants, releaseClaimants }: ReturnType<typeof claimantsOf>) => ({
  claimants: claimants.map((each) => ({ ...each, upcoming: async () => undefined })),
  releaseClaimants: releaseClaimants.map((each) => ({ ...each, upcomingReleases: async () => [] })),
});
