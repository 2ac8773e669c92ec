import { type ProjectionTo, project } from '../../calendar/projections/index.ts';
import { defaultBudget } from '../../calendar/projections/karpenter.ts';
import type { Projection } from '../../calendar/projections/projection.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { type Cluster, clusterType, type FleetMember, type Projected } from '../../model/resources/cluster.ts';
import { type MaintenancePolicySpec, maintenancePolicyType } from '../../model/resources/maintenance-policy.ts';
import { deregisterAnnotation } from '../../model/resources/switches.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { ProjectionResult, ProjectionWrite, Worker } from '../../worker/contract.ts';
import type { CachedClient } from '../runtime/cached-client.ts';

export interface ProjectionReconcilerOptions {
  readonly cachedClient: CachedClient;
  readonly clock: Clock;
  ownerOf(cluster: string): Pick<Worker, 'project'>;
}

/** Returns whether a cluster's calendar may be written. The cluster's owner asks just before each write. */
export function mayProject(cache: Cache, name: string): boolean {
  const member = cache.clusters.get(name)?.member;
  return member !== undefined && !member.paused && !member.observeOnly && !cache.pauseAll();
}

/** Has a cluster's owner make the writes of one reconciliation, and keeps their results. */
interface Writer {
  readonly results: readonly ProjectionResult[];
  /** Returns whether the objects are now as wanted. */
  write(write: ProjectionWrite): Promise<boolean>;
}

/** The projections that a policy asks for. */
interface WantedProjections {
  readonly karpenter?: ProjectionTo<'karpenter'>;
  readonly sveltos?: ProjectionTo<'sveltos'>;
  /** The policy itself is kept here, since its form for a provider depends on the cluster. */
  readonly provider?: MaintenancePolicySpec;
  readonly validUntil: number;
}

const nothingWanted: WantedProjections = { validUntil: Infinity };

/** How often projections are checked for drift. It is also the longest that a new NodePool goes without budgets. */
const driftCheckMs = 5 * 60_000;

/** These findings are about forms that Sluice renews by itself, so there is nothing for a person to do about them. */
const renewals = ['OffsetChanges', 'ExclusionRepeats', 'ExclusionDeferred'];

const unnamedSveltosCluster: Finding = {
  severity: 'Warning',
  code: 'NoSveltosCluster',
  message:
    'The maintenance policy has sveltos in projectTo, but this Cluster names no SveltosCluster. Set spec.sveltos on the Cluster.',
};

/**
 * Returns when a projection must be made again. A policy without a form may get one later, as when its startDate comes.
 */
const validUntilOf = (projection: Projection | undefined, now: number): number =>
  projection && !projection.form ? now + driftCheckMs : (projection?.validUntil ?? Infinity);

/** Keeps the provider, NodePools and SveltosCluster of each cluster on its calendar, as far as `projectTo` asks. */
export class ProjectionReconciler {
  readonly #options: ProjectionReconcilerOptions;
  readonly #wanted = new WeakMap<MaintenancePolicySpec, WantedProjections>();

  constructor(options: ProjectionReconcilerOptions) {
    this.#options = options;
  }

  /** Returns when to reconcile again. It does no I/O for a cluster that has no projection and needs none. */
  async reconcile(name: string): Promise<number | undefined> {
    const { cachedClient, clock } = this.#options;
    const known = cachedClient.cache.clusters.get(name);
    const isLeaving = known?.resource.metadata.annotations?.[deregisterAnnotation] === 'true';
    const wanted = known && this.#wantedBy(isLeaving ? undefined : known.member.maintenancePolicy);
    if (!known || !wanted) return undefined;
    const { resource, member, reachability } = known;
    if (!wanted.karpenter && !wanted.sveltos && !wanted.provider && !resource.status?.projected) return undefined;
    const writer = this.#writerFor(member);
    if (reachability === 'Reachable') await this.#sync(writer, resource, wanted);
    const ends = writer.results.map(({ validUntil = Infinity }) => validUntil);
    return Math.min(wanted.validUntil, ...ends, clock.now() + driftCheckMs);
  }

  #writerFor(cluster: FleetMember): Writer {
    const results: ProjectionResult[] = [];
    const write = async (each: ProjectionWrite): Promise<boolean> => {
      const result = await this.#options.ownerOf(cluster.name).project({ cluster, ...each });
      results.push(result);
      return result.isInSync;
    };
    return { results, write };
  }

  /**
   * Writes the projections. Where it is about to write is stored first, so that Sluice always knows what to clean up.
   */
  async #sync(writer: Writer, cluster: Cluster, wanted: WantedProjections): Promise<void> {
    const before = cluster.status?.projected ?? {};
    const named = wanted.sveltos && cluster.spec.sveltos;
    const mustLeave = before.sveltos && !sameJson(before.sveltos, named) ? before.sveltos : undefined;
    const isStuck = mustLeave && !(await writer.write({ to: 'sveltos', reference: mustLeave, window: undefined }));
    const sveltos = isStuck ? mustLeave : named;
    const intent = { ...before, karpenter: wanted.karpenter ? true : before.karpenter, sveltos };
    await this.#record(cluster, intent);

    if (sveltos && !isStuck && wanted.sveltos?.form)
      await writer.write({ to: 'sveltos', reference: sveltos, window: wanted.sveltos.form.activeWindow });
    const karpenter = intent.karpenter && (await this.#syncNodePools(writer, wanted));
    if (wanted.provider)
      await writer.write({ to: 'provider', policy: wanted.provider, now: this.#options.clock.now() });
    const findings = [
      ...writer.results.flatMap((result) => result.findings),
      ...(wanted.sveltos && !named ? [unnamedSveltosCluster] : []),
      ...[wanted.karpenter, wanted.sveltos].flatMap((projection) => projection?.findings ?? []),
    ].filter(({ code }) => !renewals.includes(code));
    await this.#record(cluster, {
      karpenter,
      sveltos,
      findings: findings.length > 0 ? findings.slice(0, 20) : undefined,
    });
  }

  /** Returns true while NodePools may hold Sluice's budgets. While the policy has no form, they keep the last one. */
  async #syncNodePools(writer: Writer, { karpenter }: WantedProjections): Promise<true | undefined> {
    if (!karpenter) return (await writer.write({ to: 'karpenter', budgets: [] })) ? undefined : true;
    const budgets = karpenter.form?.budgets.filter((budget) => budget !== defaultBudget);
    if (budgets) await writer.write({ to: 'karpenter', budgets });
    return true;
  }

  async #record({ metadata }: Cluster, projected: Projected): Promise<void> {
    const { cachedClient } = this.#options;
    const current = cachedClient.cache.get(clusterType, metadata.name);
    if (!current) return;
    const status = { ...current.status, projected: sameJson(projected, {}) ? undefined : projected };
    await cachedClient.setStatus(clusterType, current, status);
  }

  /** Returns undefined for a policy that is named but missing, since that is no reason to lift a cluster's limits. */
  #wantedBy(policy: string | undefined): WantedProjections | undefined {
    if (policy === undefined) return nothingWanted;
    const spec = this.#options.cachedClient.cache.get(maintenancePolicyType, policy)?.spec;
    if (!spec) return undefined;
    const now = this.#options.clock.now();
    const known = this.#wanted.get(spec);
    if (known && now < known.validUntil) return known;
    const karpenter = spec.projectTo?.includes('karpenter') ? project(spec, 'karpenter', now) : undefined;
    const sveltos = spec.projectTo?.includes('sveltos') ? project(spec, 'sveltos', now) : undefined;
    const validUntil = Math.min(...[karpenter, sveltos].map((each) => validUntilOf(each, now)));
    const provider = spec.projectTo?.includes('provider') ? spec : undefined;
    const wanted = { karpenter, sveltos, provider, validUntil };
    this.#wanted.set(spec, wanted);
    return wanted;
  }
}
