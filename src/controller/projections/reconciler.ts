import { type ProjectionTo, project } from '../../calendar/projections/index.ts';
import { defaultBudget } from '../../calendar/projections/karpenter.ts';
import type { Projection } from '../../calendar/projections/projection.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { type Cluster, clusterType, deregisterAnnotation, type Projected } from '../../model/resources/cluster.ts';
import { type MaintenancePolicySpec, maintenancePolicyType } from '../../model/resources/maintenance-policy.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { Clock } from '../../system/clock.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import { ProjectionTurn, type TurnTools } from './sync.ts';

export interface ProjectionWork extends Omit<TurnTools, 'mayWrite'> {
  readonly cachedClient: CachedClient;
  readonly clock: Clock;
}

/** The projections that a policy asks for. */
interface Wanted {
  readonly karpenter?: ProjectionTo<'karpenter'>;
  readonly sveltos?: ProjectionTo<'sveltos'>;
  /** Its form depends on the cluster. */
  readonly provider?: MaintenancePolicySpec;
  readonly validUntil: number;
}

const nothingWanted: Wanted = { validUntil: Infinity };

/** Also the longest that a new NodePool goes without budgets. */
const driftCheckMs = 5 * 60_000;

/** Sluice renews these forms itself, so there is nothing for a person to do about them. */
const renewals = ['OffsetChanges', 'ExclusionRepeats', 'ExclusionDeferred'];

const unnamedSveltosCluster: Finding = {
  severity: 'Warning',
  code: 'NoSveltosCluster',
  message: 'Its policy is projected to Sveltos, but spec.sveltos names no SveltosCluster.',
};

/** A policy without a form may have one later, as when its startDate comes. */
const lastingOf = (projection: Projection | undefined, now: number): number =>
  projection && !projection.form ? now + driftCheckMs : (projection?.validUntil ?? Infinity);

/** Keeps the provider, NodePools and SveltosCluster of each cluster on its calendar, as far as `projectTo` asks. */
export class ProjectionReconciler {
  readonly #work: ProjectionWork;
  readonly #wanted = new WeakMap<MaintenancePolicySpec, Wanted>();

  constructor(work: ProjectionWork) {
    this.#work = work;
  }

  /** Resolves to the time to come back. It does no I/O for a cluster that has no projection and needs none. */
  async reconcile(name: string): Promise<number | undefined> {
    const { cachedClient, clock } = this.#work;
    const known = cachedClient.cache.clusters.get(name);
    const isLeaving = known?.resource.metadata.annotations?.[deregisterAnnotation] === 'true';
    const wanted = known && this.#wantedBy(isLeaving ? undefined : known.member.maintenancePolicy);
    if (!known || !wanted) return undefined;
    const { resource, member, reachability } = known;
    if (!wanted.karpenter && !wanted.sveltos && !wanted.provider && !resource.status?.projected) return undefined;
    const turn = new ProjectionTurn(member, { ...this.#work, mayWrite: () => this.#mayWrite(name) });
    if (reachability === 'Reachable') await this.#take(turn, resource, wanted);
    return Math.min(wanted.validUntil, turn.validUntil, clock.now() + driftCheckMs);
  }

  /** Where Sluice is about to write is stored first, so that it always knows what it has to clean up. */
  async #take(turn: ProjectionTurn, cluster: Cluster, wanted: Wanted): Promise<void> {
    const before = cluster.status?.projected ?? {};
    const named = wanted.sveltos && cluster.spec.sveltos;
    const mustLeave = before.sveltos && !sameJson(before.sveltos, named) ? before.sveltos : undefined;
    const isStuck = mustLeave && !(await turn.setActiveWindow(mustLeave, undefined));
    const sveltos = isStuck ? mustLeave : named;
    const intent = { ...before, karpenter: wanted.karpenter ? true : before.karpenter, sveltos };
    await this.#record(cluster, intent);

    if (sveltos && !isStuck && wanted.sveltos?.form)
      await turn.setActiveWindow(sveltos, wanted.sveltos.form.activeWindow);
    const karpenter = intent.karpenter && (await this.#tendNodePools(turn, wanted));
    if (wanted.provider) await turn.setProviderCalendar(wanted.provider, this.#work.clock.now());
    const findings = [
      ...turn.findings,
      ...(wanted.sveltos && !named ? [unnamedSveltosCluster] : []),
      ...[wanted.karpenter, wanted.sveltos].flatMap((projection) => projection?.findings ?? []),
    ].filter(({ code }) => !renewals.includes(code));
    await this.#record(cluster, {
      karpenter,
      sveltos,
      findings: findings.length > 0 ? findings.slice(0, 20) : undefined,
    });
  }

  /** Gives true while NodePools may hold budgets of Sluice's. Without a form, they keep the last one. */
  async #tendNodePools(turn: ProjectionTurn, { karpenter }: Wanted): Promise<true | undefined> {
    if (!karpenter) return (await turn.setBudgets([])) ? undefined : true;
    if (karpenter.form) await turn.setBudgets(karpenter.form.budgets.filter((budget) => budget !== defaultBudget));
    return true;
  }

  async #record({ metadata }: Cluster, projected: Projected): Promise<void> {
    const { cachedClient } = this.#work;
    const current = cachedClient.cache.get(clusterType, metadata.name);
    if (!current) return;
    const status = { ...current.status, projected: sameJson(projected, {}) ? undefined : projected };
    await cachedClient.setStatus(clusterType, current, status);
  }

  #mayWrite(name: string): boolean {
    const { cache } = this.#work.cachedClient;
    const member = cache.clusters.get(name)?.member;
    return member !== undefined && !member.paused && !member.observeOnly && !cache.pauseAll();
  }

  /** Undefined for a policy that is named but not there, which is no reason to open a cluster up. */
  #wantedBy(policy: string | undefined): Wanted | undefined {
    if (policy === undefined) return nothingWanted;
    const spec = this.#work.cachedClient.cache.get(maintenancePolicyType, policy)?.spec;
    if (!spec) return undefined;
    const now = this.#work.clock.now();
    const known = this.#wanted.get(spec);
    if (known && now < known.validUntil) return known;
    const karpenter = spec.projectTo?.includes('karpenter') ? project(spec, 'karpenter', now) : undefined;
    const sveltos = spec.projectTo?.includes('sveltos') ? project(spec, 'sveltos', now) : undefined;
    const validUntil = Math.min(...[karpenter, sveltos].map((each) => lastingOf(each, now)));
    const provider = spec.projectTo?.includes('provider') ? spec : undefined;
    const wanted = { karpenter, sveltos, provider, validUntil };
    this.#wanted.set(spec, wanted);
    return wanted;
  }
}
