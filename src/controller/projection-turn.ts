import type { Budget } from '../calendar/projections/karpenter.ts';
import type { ActiveWindow } from '../calendar/projections/sveltos.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import type { Connections } from '../kube/connections.ts';
import { objectKey, pathOf } from '../kube/objects.ts';
import type { Member, SveltosReference } from '../model/cluster.ts';
import { digestOfJson } from '../model/digest.ts';
import { messageOf, Unreachable } from '../model/errors.ts';
import type { Finding } from '../model/reason.ts';
import { Conflict } from '../store/contract.ts';
import type { Journal } from './journal.ts';
import {
  type Edit,
  editNodePool,
  editSveltosCluster,
  type NodePool,
  nodePools,
  type SveltosCluster,
  sveltosClusters,
} from './projection-edits.ts';

export interface TurnTools {
  readonly connections: Pick<Connections, 'of' | 'probe'>;
  readonly journal: Journal;
  readonly signal: AbortSignal;
  /** Asked just before each write. */
  mayWrite(): boolean;
}

/** One pass over the objects that carry a cluster's calendar. Each method says whether they are now as wanted. */
export class ProjectionTurn {
  readonly findings: Finding[] = [];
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
        if (!(await this.#attempt(object, () => this.#write(client, { object, path }, editNodePool(pool, wanted))))) {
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
      return this.#write(client, { object, path }, found && editSveltosCluster(found, wanted));
    });
  }

  async #write(client: KubeClient, { object, path }: { object: string; path: string }, edit: Edit | undefined) {
    const { journal, signal, mayWrite } = this.#tools;
    if (!edit) return true;
    if (!mayWrite()) {
      const message = 'It differs from the policy, and stays so while the cluster is paused or only observed.';
      this.findings.push({ severity: 'Info', code: 'ProjectionWithheld', object, message });
      return false;
    }
    await client.call('PATCH', path, { body: edit, contentType: 'application/merge-patch+json', signal });
    const reason = `${object} now has ${JSON.stringify(edit.spec)}`;
    await journal.note({ action: 'CalendarProjected', object: `cluster/${this.#member.name}`, reason });
    return true;
  }

  /** A failure becomes a finding, so that one object does not hold back the others. */
  async #attempt(object: string, work: () => Promise<boolean>): Promise<boolean> {
    try {
      return await work();
    } catch (error) {
      this.#tools.signal.throwIfAborted();
      if (error instanceof Conflict || hasStatus(error, 409)) throw new Conflict(messageOf(error));
      this.findings.push({ severity: 'Blocker', code: 'ProjectionFailed', object, message: messageOf(error) });
      return false;
    }
  }
}
