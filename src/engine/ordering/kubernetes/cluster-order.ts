import type { ChangeId } from '../../../model/resources/change.ts';
import type { Rollout } from '../../../model/resources/rollout.ts';
import { newestOf } from '../../../model/values/version.ts';
import { isInFlight } from '../../state/delivery-facts.ts';
import { hasBegun } from '../../state/rollout-history.ts';
import type { DependencyGraph } from '../dependency-graph.ts';
import { changeIn, exclusionOf, isAboutRanges, type KubernetesOrder, orderOf, type VersionLimit } from './order.ts';
import { comingRollouts, lackedRollouts, limitedChangeOf, limitsOf, type Participant, stepsOf } from './participant.ts';
import type { KubernetesFacts, KubernetesWait } from './waits.ts';

/** The changes that have a revision with limits, and those that have a revision which upgrades Kubernetes. */
export interface KubernetesRoles {
  readonly limited: readonly ChangeId[];
  readonly upgrades: readonly ChangeId[];
}

export interface ClusterChanges extends KubernetesRoles {
  /** The cluster's version as it was last read. Nothing waits while it is unknown. */
  readonly lastRead: string | undefined;
  readonly dependencyGraph: DependencyGraph;
  participant(change: ChangeId): Participant | undefined;
}

/** Answers what the order with Kubernetes means for each change on one cluster, at one moment. */
export class ClusterOrder {
  readonly #changes: ClusterChanges;

  constructor(changes: ClusterChanges) {
    this.#changes = changes;
  }

  /** The version of the control plane. An upgrade under way knows of a new one before the cluster is read again. */
  get version(): string | undefined {
    const reported = this.#upgrades().flatMap(({ facts, status }) =>
      isInFlight(facts) ? (status?.work?.kubernetes?.version ?? []) : [],
    );
    return this.#changes.lastRead && newestOf([...reported, this.#changes.lastRead]);
  }

  /** Returns the order for each upgrade that is on its way to the cluster, and has a step left. */
  orders(): KubernetesOrder[] {
    return this.#upgrades().flatMap((upgrade) => {
      const [order] = comingRollouts(upgrade).flatMap((rollout) => this.#orderFor(upgrade, rollout) ?? []);
      return order ?? [];
    });
  }

  /** Returns undefined if the cluster's version has no bearing on anything that the change has yet to do there. */
  factsOf(own: Participant): KubernetesFacts | undefined {
    const isOrdered = ({ spec }: Rollout): boolean =>
      own.facts.selectedBy.includes(spec.revision) &&
      (spec.kubernetes?.upgrade ? this.#changes.limited.length > 0 : spec.kubernetes?.requires !== undefined);
    const rollouts = lackedRollouts(own).filter(isOrdered);
    if (rollouts.length === 0) return undefined;
    const waits = rollouts.flatMap((rollout) => {
      const wait = rollout.spec.kubernetes?.upgrade ? this.#waitOfUpgrade(own, rollout) : this.#waitOf(own, rollout);
      return wait ? { revision: rollout.spec.revision, wait } : [];
    });
    const path = own.status?.work?.kubernetes;
    return { waits, isAtStep: path && path.isAtStep === true };
  }

  /** Lists the limits of what Sluice has installed on the cluster, which an upgrade's driver need not check again. */
  installedLimits(): VersionLimit[] {
    return this.version ? this.#limited().flatMap(({ installed }) => installed) : [];
  }

  #waitOfUpgrade(own: Participant, rollout: Rollout): KubernetesWait | undefined {
    const order = this.#orderFor(own, rollout);
    if (!order) return undefined;
    const { ignoresKubeVersions } = own.placement.scopeState.scope;
    const conflict = order.conflicts.find((each) => !(ignoresKubeVersions && isAboutRanges(each)));
    if (conflict) return { for: 'Fix', conflict, upgrade: order.upgrade };
    const installed = order.before.find(({ version }) => version === order.versions[1]);
    return installed && { for: 'Change', installed };
  }

  #waitOf(own: Participant, rollout: Rollout): KubernetesWait | undefined {
    const { version } = this;
    const { change } = own.placement.scopeState;
    const limits = limitsOf(own, rollout);
    if (!version || limits.length === 0) return undefined;
    const coming = exclusionOf(change, limits, [version]);
    if (!coming) return this.#waitForUpgradeAtWork(change, limits, version);
    for (const { upgrade, versions, conflicts } of this.orders()) {
      const allowed = versions.find((each) => !exclusionOf(change, limits, [each]));
      const conflict = conflicts.find((each) => changeIn(each) === change && !isAboutRanges(each));
      if (allowed) return conflict ? { for: 'Fix', conflict, upgrade } : { for: 'Upgrade', coming, upgrade, allowed };
    }
    return { for: 'AnotherVersion', coming };
  }

  /**
   * A revision that needed an upgrade lets that upgrade go on to the nodes, for as long as the upgrade holds a slot and
   * so waits for nobody. No revision starts while the control plane is on its way to a version that it excludes.
   */
  #waitForUpgradeAtWork(change: ChangeId, limits: VersionLimit[], version: string): KubernetesWait | undefined {
    for (const { placement, facts, status } of this.#upgrades()) {
      const { kubernetes, restartsApiServer } = status?.work ?? {};
      if (!kubernetes || !isInFlight(facts)) continue;
      const leaving =
        restartsApiServer && !facts.safePoint && exclusionOf(change, limits, kubernetes.steps.slice(0, 1));
      if (leaving) return { for: 'AnotherVersion', coming: leaving };
      const coming = facts.slot && facts.progress === 'Underway' && exclusionOf(change, limits, [kubernetes.from]);
      if (coming) return { for: 'Upgrade', coming, upgrade: placement.scopeState.change, allowed: version };
    }
    return undefined;
  }

  #orderFor(upgrade: Participant, rollout: Rollout): KubernetesOrder | undefined {
    const { version } = this;
    const steps = version ? stepsOf(upgrade, rollout, version) : [];
    if (!version || steps.length === 0) return undefined;
    return orderOf({
      upgrade: upgrade.placement.scopeState.change,
      versions: [version, ...steps],
      changes: this.#limited(),
      prerequisitesOf: (change) => this.prerequisitesOf(change),
    });
  }

  /** Lists the coming changes that a change waits for under `dependsOn` and `after`, directly or not. */
  prerequisitesOf(change: ChangeId): ChangeId[] {
    const { dependencyGraph, participant } = this.#changes;
    const comingOf = (id: ChangeId): Rollout | undefined => {
      const found = participant(id);
      return found && comingRollouts(found).at(-1);
    };
    const found = new Set([change]);
    for (const id of found) {
      const rollout = comingOf(id);
      const after = rollout && !hasBegun(rollout) ? dependencyGraph.after(id) : [];
      // `dependsOn` holds a cluster only until that is admitted.
      const isAdmitted = participant(id)?.facts.wanted?.revision === rollout?.spec.revision;
      for (const other of [...after, ...(isAdmitted ? [] : dependencyGraph.dependencies(id))])
        if (comingOf(other)) found.add(other);
    }
    return [...found].slice(1);
  }

  #upgrades(): Participant[] {
    return this.#changes.upgrades.flatMap((change) => this.#changes.participant(change) ?? []);
  }

  #limited() {
    return this.#changes.limited.flatMap((change) => this.#changes.participant(change) ?? []).map(limitedChangeOf);
  }
}
