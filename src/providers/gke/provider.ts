import pLimit from 'p-limit';
import { project as projectPolicy } from '../../calendar/projections/index.ts';
import type { Access } from '../../kube/auth/kubeconfig.ts';
import type { Connection } from '../../model/resources/connection.ts';
import type { MaintenancePolicySpec } from '../../model/resources/maintenance-policy.ts';
import type { GkeSpec } from '../../model/resources/provider.ts';
import { sameJson } from '../../model/values/digest.ts';
import { isOlder } from '../../model/values/version.ts';
import { requirePlainNames } from '../cloud/clients.ts';
import { gone, refusal, requireCloneOf } from '../cloud/pools.ts';
import {
  type Autoscaling,
  Busy,
  type CalendarCheck,
  type Inventory,
  type NativeBlueGreen,
  type NodeTarget,
  type Offer,
  type Pace,
  type Pool,
  type Provider,
  type Request,
} from '../contract.ts';
import { type Cluster, type GoogleCloud, googleCloudOf, type NodePool, type UpgradeSettings } from './account.ts';
import { isInStep, windowOf } from './calendar.ts';
import { autoscalingFor, blueGreenSettings, cloneOf, perZone, surgeSettings } from './edits.ts';
import { labelsWith, recordOf } from './frozen.ts';
import {
  autoscalingOf,
  autoUpgradeFindings,
  controlPlaneOf,
  poolOf,
  poolProgressOf,
  swapOf,
  versionsFor,
} from './inventory.ts';
import { isRunning, Operations } from './operations.ts';
import { routeTo, throughGateway } from './route.ts';

const mostReadsAtOnce = 8;

const poolIn = ({ nodePools }: Cluster, name: string): NodePool | undefined =>
  nodePools?.find((each) => each.name === name);

/** A cluster of Google Kubernetes Engine. Its API takes no idempotency token, so each write first looks for its effect. */
export class Gke implements Provider {
  /** What is offered depends on the cluster's release channel, which its spec does not tell. */
  readonly location: string;
  readonly pollMs: number;
  readonly #spec: GkeSpec;
  readonly #env: NodeJS.ProcessEnv;
  readonly #cloud: GoogleCloud;
  readonly #parent: string;
  readonly #name: string;

  constructor(spec: GkeSpec, env: NodeJS.ProcessEnv) {
    const { project, location, name } = spec;
    requirePlainNames(spec);
    this.location = `gke/${project}/${location}/${name}`;
    this.#spec = spec;
    this.#env = env;
    this.#cloud = googleCloudOf(env);
    this.#parent = `projects/${project}/locations/${location}`;
    this.#name = `${this.#parent}/clusters/${name}`;
    this.pollMs = this.#cloud.pollMs;
  }

  /** A node's image follows from its version, so none is offered by itself. */
  async offer(signal: AbortSignal): Promise<Offer> {
    const [cluster, config] = await Promise.all([
      this.#cluster(signal),
      this.#cloud.call(signal, (client, options) => client.getServerConfig({ name: this.#parent }, options)),
    ]);
    return { versions: versionsFor(cluster, config), images: {} };
  }

  async read(signal: AbortSignal): Promise<Inventory> {
    const { cluster, operations } = await this.#look(signal);
    const own = cluster.autopilot?.enabled ? [] : (cluster.nodePools ?? []);
    const pools = await pLimit(mostReadsAtOnce).map(own, async (pool) => {
      const size = (await this.#sizesOf(pool, signal)).reduce((sum, each) => sum + each, 0);
      return poolOf(pool, size, cluster, operations);
    });
    const flags = `--project ${this.#spec.project} --location ${this.#spec.location}`;
    const findings = autoUpgradeFindings(cluster, flags, Date.now());
    return { controlPlane: controlPlaneOf(cluster, operations), pools, maxSkew: 2, findings };
  }

  async upgradeControlPlane(masterVersion: string, { signal }: Request): Promise<void> {
    const { cluster, operations } = await this.#look(signal);
    const { state, version } = controlPlaneOf(cluster, operations);
    if (state === 'Ready' && !isOlder(version, masterVersion)) return;
    if (state === 'Changing') throw new Busy('the control plane has an operation under way', this.pollMs);
    await this.#cloud.call(signal, (client, options) =>
      client.updateMaster({ name: this.#name, masterVersion }, options),
    );
  }

  upgradePool(pool: Pool, to: NodeTarget & Pace, { signal }: Request): Promise<void> {
    return this.#upgrade(pool, to.version, (found) => surgeSettings(found, to, pool.size), signal);
  }

  async clonePool(blue: Pool, as: NodeTarget & { name: string; size: number }, { signal }: Request): Promise<void> {
    const cluster = await this.#cluster(signal);
    const [source, twin] = [poolIn(cluster, blue.name), poolIn(cluster, as.name)];
    if (twin) return requireCloneOf(blue, as.name, twin.config?.resourceLabels);
    if (!source) throw gone(blue);
    const nodePool = cloneOf(source, blue, {
      ...as,
      count: perZone(as.size, source, await this.#sizesOf(source, signal)),
    });
    await this.#cloud.call(signal, (client, options) =>
      client.createNodePool({ parent: this.#name, nodePool }, options),
    );
  }

  /** The record and the bounds are two operations, and GKE runs one at a time. */
  async setAutoscaling(pool: Pool, bounds: Autoscaling | undefined, { signal }: Request): Promise<void> {
    const { cluster, found, name } = await this.#idlePool(pool, signal);
    const present = autoscalingOf(found);
    if (sameJson([present?.min, present?.max], [bounds?.min, bounds?.max])) {
      if (bounds) await this.#record(pool, undefined, cluster, signal);
      return;
    }
    if (!bounds && (await this.#record(pool, recordOf(found), cluster, signal)))
      throw new Busy(`the bounds of pool ${pool.name} are first recorded`, this.pollMs);
    const autoscaling = autoscalingFor(bounds);
    await this.#cloud.call(signal, (client, options) => client.setNodePoolAutoscaling({ name, autoscaling }, options));
  }

  async resizePool(pool: Pool, size: number, { signal }: Request): Promise<void> {
    const { found, name } = await this.#idlePool(pool, signal);
    const sizes = await this.#sizesOf(found, signal);
    if (sizes.reduce((sum, each) => sum + each, 0) >= size) return;
    const nodeCount = perZone(size, found, sizes);
    await this.#cloud.call(signal, (client, options) => client.setNodePoolSize({ name, nodeCount }, options));
  }

  async deletePool(pool: Pool, { signal }: Request): Promise<void> {
    const { cluster, operations } = await this.#look(signal);
    const found = poolIn(cluster, pool.name);
    if (!found || poolProgressOf(found, operations).state === 'Deleting') return;
    if (await this.#record(pool, undefined, cluster, signal))
      throw new Busy(`the record of the bounds of pool ${pool.name} is first removed`, this.pollMs);
    const name = this.#nameOf(pool);
    await this.#cloud.call(signal, (client, options) => client.deleteNodePool({ name }, options));
  }

  readonly nativeBlueGreen: NativeBlueGreen = {
    start: (pool, to, { signal }) => this.#upgrade(pool, to.version, () => blueGreenSettings(to), signal),

    complete: async (pool, { signal }) => {
      const { found, operations, name } = await this.#pool(pool, signal);
      if (swapOf(found, operations)?.phase !== 'Soaking') return;
      await this.#cloud.call(signal, (client, options) => client.completeNodePoolUpgrade({ name }, options));
    },

    rollBack: async (pool, { signal }) => {
      const { found, operations, name } = await this.#pool(pool, signal);
      const swap = swapOf(found, operations);
      if (!swap || (swap.phase === 'RollingBack' && !swap.isStopped)) return;
      if (swap.phase === 'Deleting') throw refusal(`GKE has begun to delete the old nodes of pool ${pool.name}`);
      // GKE rolls back only what has stopped.
      const operation = operations.ofPool(pool.name);
      if (operation?.status === 'RUNNING' || operation?.status === 'PENDING') {
        const running = { name: `${this.#parent}/operations/${operation.name}` };
        await this.#cloud.call(signal, (client, options) => client.cancelOperation(running, options));
      }
      if (isRunning(operation)) throw new Busy(`the upgrade of pool ${pool.name} is being cancelled`, this.pollMs);
      await this.#cloud.call(signal, (client, options) =>
        client.rollbackNodePoolUpgrade({ name, respectPdb: true }, options),
      );
    },
  };

  async access(connection: Connection, signal: AbortSignal): Promise<Access> {
    const cluster = await this.#cluster(signal);
    const route = connection.connectGateway
      ? await throughGateway(cluster, (project) => this.#cloud.numberOfProject(project, signal), this.#env)
      : routeTo(cluster, connection);
    return { ...route, user: {}, tokens: this.#cloud.clusterTokens };
  }

  async checkCalendar(policy: MaintenancePolicySpec, now: number, signal: AbortSignal): Promise<CalendarCheck> {
    const { form, ...rest } = projectPolicy(policy, 'gke', now);
    if (!form) return rest;
    const { maintenancePolicy: present } = await this.#cluster(signal);
    const window = windowOf(form, present?.window ?? {});
    // With its resourceVersion, so that an exclusion which someone adds meanwhile is not lost.
    const request = { name: this.#name, maintenancePolicy: { ...present, window } };
    const write = async () => {
      await this.#cloud.call(signal, (client, options) => client.setMaintenancePolicy(request, options));
    };
    return { ...rest, repair: isInStep(present?.window ?? {}, window) ? undefined : write };
  }

  /** The same request takes up an upgrade that has failed or was cancelled. */
  async #upgrade(
    pool: Pool,
    nodeVersion: string,
    settingsFor: (found: NodePool) => UpgradeSettings,
    signal: AbortSignal,
  ) {
    const { found, operations, name } = await this.#idlePool(pool, signal);
    const isWhole = poolProgressOf(found, operations).state === 'Ready' && !swapOf(found, operations);
    if (isWhole && !isOlder(found.version ?? '', nodeVersion)) return;
    const { etag, config } = found;
    const request = { name, nodeVersion, imageType: config?.imageType, upgradeSettings: settingsFor(found), etag };
    await this.#cloud.call(signal, (client, options) => client.updateNodePool(request, options));
  }

  /** Sets or removes the record of a frozen pool's bounds. Returns whether that began an operation. */
  async #record({ name }: Pool, record: string | undefined, cluster: Cluster, signal: AbortSignal): Promise<boolean> {
    const resourceLabels = labelsWith(name, record, cluster);
    if (!resourceLabels) return false;
    const request = { name: this.#name, resourceLabels, labelFingerprint: cluster.labelFingerprint };
    await this.#cloud.call(signal, (client, options) => client.setLabels(request, options));
    return true;
  }

  #cluster(signal: AbortSignal): Promise<Cluster> {
    return this.#cloud.call(signal, (client, options) => client.getCluster({ name: this.#name }, options));
  }

  /** Operations first: one that ends in between then shows as running, and not as done without its effect. */
  async #look(signal: AbortSignal): Promise<{ cluster: Cluster; operations: Operations }> {
    const { operations, missingZones } = await this.#cloud.call(signal, (client, options) =>
      client.listOperations({ parent: this.#parent }, options),
    );
    if (missingZones?.length) throw new Error(`GKE could not list the operations in ${missingZones.join(', ')}`);
    return { operations: new Operations(operations ?? [], this.#spec.name), cluster: await this.#cluster(signal) };
  }

  #nameOf({ name }: Pool): string {
    return `${this.#name}/nodePools/${name}`;
  }

  async #pool(pool: Pool, signal: AbortSignal) {
    const { cluster, operations } = await this.#look(signal);
    const found = poolIn(cluster, pool.name);
    if (!found) throw gone(pool);
    return { cluster, found, operations, name: this.#nameOf(pool) };
  }

  async #idlePool(pool: Pool, signal: AbortSignal) {
    const seen = await this.#pool(pool, signal);
    const { state } = poolProgressOf(seen.found, seen.operations);
    if (state === 'Changing' || state === 'Deleting')
      throw new Busy(`pool ${pool.name} has an operation under way`, this.pollMs);
    return seen;
  }

  /** By zone. During GKE's own blue-green a pool lists the groups of both sides, and only blue's count. */
  #sizesOf({ instanceGroupUrls, updateInfo }: NodePool, signal: AbortSignal): Promise<number[]> {
    const { blueInstanceGroupUrls: blue } = updateInfo?.blueGreenInfo ?? {};
    const urls = (instanceGroupUrls ?? []).filter((url) => blue?.includes(url));
    return Promise.all(
      (urls.length > 0 ? urls : (instanceGroupUrls ?? [])).map((url) => this.#cloud.sizeOfGroup(url, signal)),
    );
  }
}
