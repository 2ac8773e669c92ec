import type { Budget } from '../../calendar/projections/karpenter.ts';
import type { ActiveWindow } from '../../calendar/projections/sveltos.ts';
import { hasStatus, type KubeClient } from '../../kube/client/client.ts';
import type { Connections } from '../../kube/connections.ts';
import { objectKey, pathOf } from '../../model/kubernetes/objects.ts';
import { messageOf, Unreachable } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { Member, SveltosReference } from '../../model/resources/cluster.ts';
import type { MaintenancePolicySpec } from '../../model/resources/maintenance-policy.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import { ProviderBusy } from '../../providers/contract/operations.ts';
import { cloudOf } from '../../providers/index.ts';
import { Conflict } from '../../store/contract.ts';
import type { EventRecorder } from '../runtime/event-recorder.ts';
import {
  type Edit,
  editNodePool,
  editSveltosCluster,
  type NodePool,
  nodePools,
  type SveltosCluster,
  sveltosClusters,
} from './edits.ts';

export interface TurnTools {
  readonly connections: Pick<Connections, 'of' | 'probe'>;
  /** For reaching clouds. */
  readonly env: NodeJS.ProcessEnv;
  readonly recorder: EventRecorder;
  readonly signal: AbortSignal;
  /** Asked just before each write. */
  mayWrite(): boolean;
}

interface Carrier {
  readonly object: string;
  /** False if the calendar is being taken off it. */
  readonly carries: boolean;
}

const noProviderCalendar: Finding = {
  severity: 'Info',
  code: 'NoProviderCalendar',
  message: 'Its policy is projected to its provider, but only GKE and AKS have maintenance windows.',
};

/** One pass over the objects that carry a cluster's calendar. Each method says whether they are now as wanted. */
export class ProjectionTurn {
  readonly findings: Finding[] = [];
  /** When the provider's form has to be made anew. */
  validUntil = Infinity;
  readonly #member: Member;
  readonly #tools: TurnTools;

  constructor(member: Member, tools: TurnTools) {
    this.#member = member;
    this.#tools = tools;
  }

  setBudgets(wanted: readonly Budget[]): Promise<boolean> {
    return this.#attempt('NodePools', async () => {
      const { connections, signal } = this.#tools;
      const { client } = await connections.of(this.#member);
      const listed = await client.list<NodePool>(pathOf(nodePools), { signal }).catch((error) => {
        if (!hasStatus(error, 404)) throw error;
        if (wanted.length > 0) throw new Error(`the cluster does not serve ${nodePools.apiVersion}`);
      });
      let inStep = true;
      for (const pool of listed?.items ?? []) {
        const object = `NodePool/${pool.metadata.name}`;
        const path = pathOf(nodePools, pool.metadata);
        if (
          !(await this.#attempt(object, () =>
            this.#write(client, { object, path, carries: wanted.length > 0 }, editNodePool(pool, wanted)),
          ))
        ) {
          inStep = false;
        }
      }
      return inStep;
    });
  }

  setActiveWindow(reference: SveltosReference, wanted: ActiveWindow | undefined): Promise<boolean> {
    const { connections, signal } = this.#tools;
    const { connection, namespace, name = this.#member.name } = reference;
    const object = `SveltosCluster/${objectKey({ namespace, name })}`;
    const path = pathOf(sveltosClusters, { namespace, name });
    // Named for its connection, so that all the clusters under one management cluster share a link to it.
    const management = { ...this.#member, name: digestOfJson(connection), connection };
    return this.#attempt(object, async () => {
      const { client } = await connections.of(management);
      const found = await client.find<SveltosCluster>(path, { signal }).catch(async (error) => {
        // A probe reads the kubeconfig again, which may have been renewed.
        if (error instanceof Unreachable) await connections.probe(management, signal);
        throw error;
      });
      if (!found && wanted) throw new Error('it does not exist');
      return this.#write(
        client,
        { object, path, carries: wanted !== undefined },
        found && editSveltosCluster(found, wanted),
      );
    });
  }

  setProviderCalendar(policy: MaintenancePolicySpec, now: number): Promise<boolean> {
    const { env, signal } = this.#tools;
    const { provider } = this.#member;
    const object = "Its provider's calendar";
    return this.#attempt(object, async () => {
      const check = await (await cloudOf(provider, env))?.checkCalendar?.(policy, now, signal);
      this.findings.push(...(check?.findings ?? [noProviderCalendar]));
      this.validUntil = check?.validUntil ?? Infinity;
      return !check?.repair || this.#repair({ object, carries: true }, check.repair);
    });
  }

  async #write(client: KubeClient, { path, ...carrier }: Carrier & { path: string }, edit: Edit | undefined) {
    const options = { body: edit, contentType: 'application/merge-patch+json', signal: this.#tools.signal };
    return !edit || this.#repair(carrier, () => client.call('PATCH', path, options));
  }

  async #repair({ object, carries }: Carrier, write: () => Promise<unknown>): Promise<boolean> {
    const { recorder, mayWrite } = this.#tools;
    if (!mayWrite()) {
      const message = 'It differs from the policy, and stays so while the cluster is paused or only observed.';
      this.findings.push({ severity: 'Info', code: 'ProjectionWithheld', object, message });
      return false;
    }
    await write();
    const reason = carries
      ? `${object} now follows the policy ${this.#member.maintenancePolicy}.`
      : `${object} is no longer limited by a policy.`;
    await recorder.record({ action: 'CalendarProjected', object: `cluster/${this.#member.name}`, reason });
    return true;
  }

  /** A failure becomes a finding, so that one object does not hold back the others. */
  async #attempt(object: string, work: () => Promise<boolean>): Promise<boolean> {
    try {
      return await work();
    } catch (error) {
      this.#tools.signal.throwIfAborted();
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
