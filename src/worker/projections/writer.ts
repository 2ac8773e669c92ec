import type { KarpenterBudget } from '../../calendar/projections/karpenter.ts';
import type { ActiveWindow } from '../../calendar/projections/sveltos.ts';
import { hasStatus, type KubeClient } from '../../kube/client/client.ts';
import type { Connections } from '../../kube/connections.ts';
import { objectKey, pathOf } from '../../model/kubernetes/objects.ts';
import { messageOf, Unreachable } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { FleetMember, SveltosReference } from '../../model/resources/cluster.ts';
import type { MaintenancePolicySpec } from '../../model/resources/maintenance-policy.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import { earliest } from '../../model/values/duration.ts';
import { ProviderBusy } from '../../providers/contract/operations.ts';
import { cloudOf } from '../../providers/index.ts';
import { type NodePool, nodePools } from '../../providers/karpenter/objects.ts';
import { Conflict } from '../../store/contract.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { Leader, ProjectionResult, ProjectionWrite } from '../contract.ts';
import { nodePoolPatch } from './node-pool-patch.ts';
import {
  isWithoutWindow,
  type ProjectionPatch,
  type SveltosCluster,
  sveltosClusterPatch,
  sveltosClusters,
} from './patches.ts';
import { awaitedProvisioning, readSveltosAddons } from './sveltos-provisioning.ts';

export interface ProjectionWriterOptions {
  readonly connections: Pick<Connections, 'of' | 'probe'>;
  /** The environment from which the clouds' SDKs read their credentials. */
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly leader: Pick<Leader, 'mayProject' | 'record'>;
  readonly signal: AbortSignal;
}

interface ProjectedObject {
  readonly object: string;
  /** This is false if the calendar is being taken off the object. */
  readonly isProjecting: boolean;
}

const provisioningCheckMs = 60_000;

const noProviderCalendar: Finding = {
  severity: 'Info',
  code: 'NoProviderCalendar',
  message:
    'The maintenance policy has provider in projectTo, which does nothing for this cluster: only GKE and AKS have maintenance windows.',
};

/** Writes one form of a cluster's calendar to the objects that carry it. */
export async function writeProjection(
  cluster: FleetMember,
  write: ProjectionWrite,
  options: ProjectionWriterOptions,
): Promise<ProjectionResult> {
  const writer = new ProjectionWriter(cluster, options);
  const isInSync = await writer.write(write);
  return { isInSync, findings: writer.findings, validUntil: writer.validUntil };
}

/** Each method returns whether the objects are now as wanted. */
class ProjectionWriter {
  readonly findings: Finding[] = [];
  validUntil: number | undefined;
  readonly #member: FleetMember;
  readonly #options: ProjectionWriterOptions;

  constructor(member: FleetMember, options: ProjectionWriterOptions) {
    this.#member = member;
    this.#options = options;
  }

  write(write: ProjectionWrite): Promise<boolean> {
    switch (write.to) {
      case 'karpenter':
        return this.#setBudgets(write.budgets);
      case 'sveltos':
        return this.#setActiveWindow(write.reference, write.window);
      case 'provider':
        return this.#setProviderCalendar(write.policy, write.now);
    }
  }

  #setBudgets(wanted: readonly KarpenterBudget[]): Promise<boolean> {
    return this.#attempt('NodePools', async () => {
      const { connections, signal } = this.#options;
      const { client } = await connections.of(this.#member);
      const listed = await client.list<NodePool>(pathOf(nodePools), { signal }).catch((error) => {
        if (!hasStatus(error, 404)) throw error;
        if (wanted.length > 0) throw new Error(`the cluster does not serve ${nodePools.apiVersion}`);
      });
      let isInSync = true;
      for (const pool of listed?.items ?? []) {
        const object = `NodePool/${pool.metadata.name}`;
        const path = pathOf(nodePools, pool.metadata);
        if (
          !(await this.#attempt(object, () =>
            this.#patch(client, { object, path, isProjecting: wanted.length > 0 }, nodePoolPatch(pool, wanted)),
          ))
        ) {
          isInSync = false;
        }
      }
      return isInSync;
    });
  }

  #setActiveWindow(reference: SveltosReference, wanted: ActiveWindow | undefined): Promise<boolean> {
    const { connections, signal } = this.#options;
    const { connection, namespace, name = this.#member.name } = reference;
    const object = `SveltosCluster/${objectKey({ namespace, name })}`;
    const path = pathOf(sveltosClusters, { namespace, name });
    // The management cluster is named after its connection, so that all the clusters under it share that connection.
    const management = { ...this.#member, name: digestOfJson(connection), connection };
    return this.#attempt(object, async () => {
      const { client } = await connections.of(management);
      const found = await client.find<SveltosCluster>(path, { signal }).catch(async (error) => {
        // A probe reads the kubeconfig again, which may have been renewed.
        if (error instanceof Unreachable) await connections.probe(management, signal);
        throw error;
      });
      if (!found && wanted) throw new Error(`${object} does not exist`);
      if (found && wanted && isWithoutWindow(found) && (await this.#awaitsAddons(client, found, object))) return false;
      return this.#patch(
        client,
        { object, path, isProjecting: wanted !== undefined },
        found && sveltosClusterPatch(found, wanted),
      );
    });
  }

  #setProviderCalendar(policy: MaintenancePolicySpec, now: number): Promise<boolean> {
    const { env, signal } = this.#options;
    const { provider } = this.#member;
    const object = "The provider's maintenance window";
    return this.#attempt(object, async () => {
      const check = await (await cloudOf(provider, env))?.checkCalendar?.(policy, now, signal);
      this.findings.push(...(check?.findings ?? [noProviderCalendar]));
      this.validUntil = earliest(check?.validUntil);
      return !check?.repair || this.#repair({ object, isProjecting: true }, check.repair);
    });
  }

  async #awaitsAddons(client: KubeClient, cluster: SveltosCluster, object: string): Promise<boolean> {
    const { clock, signal } = this.#options;
    const awaited = awaitedProvisioning(cluster, await readSveltosAddons(client, cluster, signal), clock.now());
    if (!awaited) return false;
    const message = `${object} gets no maintenance window until ${awaited}. A window would pause the new cluster without its addons. Until then Sveltos may deploy to it at any time.`;
    this.findings.push({ severity: 'Warning', code: 'AwaitingSveltosAddons', object, message });
    this.validUntil = clock.now() + provisioningCheckMs;
    return true;
  }

  async #patch(
    client: KubeClient,
    { path, ...carrier }: ProjectedObject & { path: string },
    edit: ProjectionPatch | undefined,
  ) {
    const options = { body: edit, contentType: 'application/merge-patch+json', signal: this.#options.signal };
    return !edit || this.#repair(carrier, () => client.call('PATCH', path, options));
  }

  async #repair({ object, isProjecting }: ProjectedObject, write: () => Promise<unknown>): Promise<boolean> {
    const { leader } = this.#options;
    if (!(await leader.mayProject(this.#member.name))) {
      const message = `${object} differs from the maintenance policy, and is not updated while the cluster is paused or in Observe mode.`;
      this.findings.push({ severity: 'Info', code: 'ProjectionWithheld', object, message });
      return false;
    }
    await write();
    const reason = isProjecting
      ? `${object} now follows maintenance policy ${this.#member.maintenancePolicy}.`
      : `${object} is no longer limited by a maintenance policy.`;
    await leader.record({ action: 'CalendarProjected', object: `cluster/${this.#member.name}`, reason });
    return true;
  }

  /** Turns a failure into a finding, so that one object does not hold back the others. */
  async #attempt(object: string, attempt: () => Promise<boolean>): Promise<boolean> {
    try {
      return await attempt();
    } catch (error) {
      this.#options.signal.throwIfAborted();
      if (error instanceof Conflict || hasStatus(error, 409)) throw new Conflict(messageOf(error));
      const [severity, code] =
        error instanceof ProviderBusy
          ? (['Info', 'ProviderBusy'] as const)
          : (['Blocker', 'ProjectionFailed'] as const);
      this.findings.push({ severity, code, object, message: messageOf(error) });
      return false;
    }
  }
}
