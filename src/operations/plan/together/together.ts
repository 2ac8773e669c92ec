import type { ComparisonRequest, Resolved } from '../../../changes/driver.ts';
import { parseChangeId } from '../../../changes/kind.ts';
import type { ComingChange, RenderedContent } from '../../../changes/other-changes.ts';
import { readResolved } from '../../../changes/resolved-revision.ts';
import type { Cache } from '../../../engine/cache/cache.ts';
import { clusterOrderOf, participantOf } from '../../../engine/cache/facts.ts';
import type { AssumedWait } from '../../../engine/forecast/assumed-waits.ts';
import type { Assumptions } from '../../../engine/forecast/assumptions.ts';
import { comingRollouts } from '../../../engine/ordering/kubernetes/participant.ts';
import type { KnownCluster } from '../../../engine/state/clusters.ts';
import type { ChangeId } from '../../../model/resources/change.ts';
import type { DryRun } from '../../runtime/dry-run.ts';
import type { OtherChanges } from '../comparison.ts';
import { waitOf } from './order-findings.ts';
import { type FleetAccess, readVersions, resolveNewRevisions } from './revisions.ts';

/** Judges the changes of one plan together. Prepare it before any change is compared, and read its results after all. */
export class ChangesTogether implements OtherChanges {
  readonly #dryRun: DryRun;
  readonly #cache: Cache;
  readonly #access: FleetAccess;
  readonly #resolved: ReadonlyMap<ChangeId, Promise<Resolved>>;
  readonly #contents = new Map<ChangeId, Promise<Resolved>>();
  readonly #waits: AssumedWait[] = [];
  readonly #soaks = new Map<string, number>();

  private constructor(dryRun: DryRun, access: FleetAccess, resolved: ReadonlyMap<ChangeId, Promise<Resolved>>) {
    this.#dryRun = dryRun;
    this.#cache = dryRun.store.cache;
    this.#access = access;
    this.#resolved = resolved;
  }

  static async prepare(
    dryRun: DryRun,
    access: FleetAccess,
    unreachable: ReadonlySet<string>,
  ): Promise<ChangesTogether> {
    const resolved = await resolveNewRevisions(dryRun, access, unreachable);
    await readVersions(dryRun, access);
    return new ChangesTogether(dryRun, access, resolved);
  }

  resolved(change: ChangeId): Promise<Resolved> | undefined {
    return this.#resolved.get(change);
  }

  requestFields(change: ChangeId, name: string): Pick<ComparisonRequest, 'kubeVersion' | 'orderedLimits' | 'plan'> {
    const cluster = this.#cache.clusters.get(name);
    if (!cluster || !this.#access.reachable.has(name)) return {};
    const { limited, upgrades } = this.#cache.kubernetesRoles();
    const wait = limited.includes(change) ? waitOf(this.#cache, change, cluster) : undefined;
    return {
      kubeVersion: wait?.for === 'Upgrade' ? wait.allowed : undefined,
      orderedLimits: upgrades.includes(change) ? this.#orderOn(change, cluster).installedLimits() : undefined,
      plan: {
        comingChanges: () => this.#render(this.#othersFor(change, cluster), change, cluster),
        waitFor: (awaited) => void this.#waits.push({ change, cluster: name, awaited }),
        soakFor: (ms) => void this.#soaks.set(`${change} ${name}`, ms),
      },
    };
  }

  /** Returns what the comparisons have found out for the timetable. */
  assumptions(): Pick<Assumptions, 'waits' | 'plannedSoaksOf'> {
    return { waits: this.#waits, plannedSoaksOf: (change, cluster) => this.#soaks.get(`${change} ${cluster}`) };
  }

  /** Lists the changes that this one waits for on any cluster, beside those that its spec names. */
  awaitedBy(change: ChangeId): ChangeId[] {
    const clusters = [...this.#access.reachable].flatMap((name) => this.#cache.clusters.get(name) ?? []);
    const forKubernetes = clusters.flatMap((cluster) => {
      const wait = waitOf(this.#cache, change, cluster);
      return wait?.for === 'Upgrade' ? wait.upgrade : wait?.for === 'Change' ? wait.installed.change : [];
    });
    return [...forKubernetes, ...this.#waits.flatMap((each) => (each.change === change ? each.awaited : []))];
  }

  #orderOn(change: ChangeId, cluster: KnownCluster) {
    return clusterOrderOf(this.#cache.view(change).environment, cluster);
  }

  /** Lists the changes whose newest revision is on its way to the cluster. */
  #comingTo(cluster: KnownCluster): ChangeId[] {
    return this.#cache.views().flatMap((view) => {
      const own = participantOf(view, cluster);
      const revision = own && comingRollouts(own).at(-1)?.spec.revision;
      const isComing = revision !== undefined && revision === view.newest()?.spec.revision;
      return isComing && own?.facts.selectedBy.includes(revision) ? view.id : [];
    });
  }

  /** Lists the coming changes that can reach the cluster before `change` does. */
  #othersFor(change: ChangeId, cluster: KnownCluster): ChangeId[] {
    const order = this.#orderOn(change, cluster);
    const mustWait = (id: ChangeId): boolean => {
      if (id === change) return true;
      const wait = waitOf(this.#cache, id, cluster);
      return wait !== undefined && wait.for !== 'Change' && (wait.for !== 'Upgrade' || wait.upgrade === change);
    };
    return this.#comingTo(cluster).filter((id) => ![id, ...order.prerequisitesOf(id)].some(mustWait));
  }

  async #render(others: readonly ChangeId[], own: ChangeId, cluster: KnownCluster): Promise<ComingChange[]> {
    if (others.length === 0) return [];
    const order = this.#orderOn(own, cluster);
    const mustPrecede = order.orders().flatMap(({ upgrade, before }) => (upgrade === own ? before : []));
    const first = [...order.prerequisitesOf(own), ...mustPrecede.map(({ change }) => change)];
    const rendered = others.map(async (change) => {
      const content = await this.#renderOne(change, cluster);
      return content ? { change, goesFirst: first.includes(change), ...content } : [];
    });
    return (await Promise.all(rendered)).flat();
  }

  /** Returns undefined if the change cannot be rendered, which its own comparison reports. */
  async #renderOne(change: ChangeId, { member }: KnownCluster): Promise<RenderedContent | undefined> {
    const { kinds, store, signal } = this.#dryRun;
    const driver = await this.#access.driverFor(parseChangeId(kinds, change).kind);
    const digest = this.#cache.view(change).newest()?.spec.content;
    if (!driver.render || !digest) return undefined;
    const reading = this.#resolved.get(change) ?? this.#contents.get(change) ?? readResolved(store.content, digest);
    this.#contents.set(change, reading);
    try {
      return await driver.render((await reading).content, member, signal);
    } catch {
      signal.throwIfAborted();
      return undefined;
    }
  }
}
