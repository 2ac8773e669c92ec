import { hasStatus } from '../../kube/client/client.ts';
import type { Connections } from '../../kube/connections.ts';
import { type KubeObject, pathOf } from '../../model/kubernetes/objects.ts';
import type { Provider as ProviderSpec } from '../../model/resources/provider.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import { versionPattern, withoutV } from '../../model/values/version.ts';
import {
  type Autoscaling,
  type Inventory,
  type NodeTarget,
  type Offer,
  type Pace,
  type Pool,
  type Provider,
  Rejected,
  type Request,
} from '../contract.ts';
import { annotated, boundsPatch, cloneDeployment, cloneEntry, pacing } from './edits.ts';
import { autoscalingIn, familyOf, inventoryOf, isDeferred } from './inventory.ts';
import { Management, type Objects, translate } from './management.ts';
import {
  annotations,
  type CapiCluster,
  deferredBySluice,
  entriesOf,
  labels,
  type MachineDeployment,
  type MachineTemplate,
  type Reference,
  resourceOf,
  type TopologyEntry,
} from './objects.ts';

type Spec = NonNullable<ProviderSpec['clusterApi']>;

/** A pool as it is stored: an entry of the topology, or else a MachineDeployment of its own. */
interface Found {
  readonly management: Management;
  readonly objects: Objects;
  readonly entry?: TopologyEntry;
  readonly deployment?: MachineDeployment;
}

const newestFirst = (templates: readonly MachineTemplate[]): MachineTemplate[] =>
  templates.toSorted(
    ({ metadata: a }, { metadata: b }) =>
      (b.creationTimestamp ?? '').localeCompare(a.creationTimestamp ?? '') || b.name.localeCompare(a.name),
  );

/** A cluster of Cluster API. With a ClusterClass, only `Cluster.spec.topology` is ever edited. */
export class ClusterApi implements Provider {
  readonly location: string;
  readonly #spec: Spec;
  readonly #connections: Pick<Connections, 'to'>;

  constructor(spec: Spec, connections: Pick<Connections, 'to'>) {
    this.location = `clusterApi/${digestOfJson(spec.connection).slice(-8)}/${spec.namespace}`;
    this.#spec = spec;
    this.#connections = connections;
  }

  async offer(signal: AbortSignal): Promise<Offer> {
    const management = await this.#management(signal);
    const objects = await management.objects(signal);
    const listed = objects.cluster.metadata.annotations?.[annotations.versions]?.split(/[\s,]+/).filter(Boolean);
    const versions = listed ?? (await this.#versionsOfClass(management, objects.cluster, signal));
    const wrong = versions.find((version) => !versionPattern.test(version));
    if (wrong) throw new Error(`"${wrong}" in ${annotations.versions} of Cluster ${this.#spec.name} is not a version`);
    const templates = newestFirst(await this.#templates(management, objects, signal)).reverse();
    return {
      versions: versions.map(withoutV),
      images: Object.fromEntries(templates.map((each) => [familyOf(each), each.metadata.name])),
    };
  }

  async read(signal: AbortSignal): Promise<Inventory> {
    const management = await this.#management(signal);
    const objects = await management.objects(signal);
    return inventoryOf(objects, await this.#templates(management, objects, signal));
  }

  async watch(follower: string, wake: () => void): Promise<{ stop(): void }> {
    const management = await this.#management();
    const { name } = this.#spec;
    const concerns = ({ metadata }: KubeObject) => (metadata.labels?.[labels.cluster] ?? metadata.name) === name;
    const { watches } = management.link;
    await watches.follow(
      follower,
      (await management.sources()).map((source) => ({ source, concerns })),
      wake,
    );
    return { stop: () => watches.unfollow(follower) };
  }

  async upgradeControlPlane(version: string, { signal }: Request): Promise<void> {
    const management = await this.#management(signal);
    const { cluster, controlPlane, controlPlanePath } = await management.objects(signal);
    if (cluster.spec?.topology) {
      // In one write with the version, or the workers would follow it at once.
      const held = entriesOf(cluster).map((entry) =>
        isDeferred(entry) ? entry : annotated(entry, { [annotations.defer]: deferredBySluice }),
      );
      if (cluster.spec.topology.version !== `v${version}`)
        await this.#setTopology(management, cluster, { version, entries: held }, signal);
      return;
    }
    const { infrastructureRef: old, spec: nested } = controlPlane.spec?.machineTemplate ?? {};
    const infrastructureRef = await this.#templateFor(
      management,
      old ?? nested?.infrastructureRef,
      { version },
      signal,
    );
    const machineTemplate = infrastructureRef && (old ? { infrastructureRef } : { spec: { infrastructureRef } });
    await management.patch(
      controlPlanePath,
      controlPlane,
      { spec: { version: `v${version}`, machineTemplate } },
      signal,
    );
  }

  async upgradePool(pool: Pool, to: NodeTarget & Pace, { signal }: Request): Promise<void> {
    const { management, objects, entry, deployment } = await this.#find(pool, signal);
    if (entry) {
      requireTopologyVersion(objects.cluster, to);
      const released = { ...annotated(entry, { [annotations.defer]: null }), ...pacing(management.version, entry, to) };
      return this.#replaceEntry({ management, objects, entry }, [released], signal);
    }
    if (!deployment?.spec) throw gone(pool);
    const machine = await this.#machineFor(management, deployment, to, signal);
    const spec = { ...pacing(management.version, deployment.spec, to), template: { spec: machine } };
    await management.patch(management.path('machinedeployments', pool.name), deployment, { spec }, signal);
  }

  async clonePool(blue: Pool, as: NodeTarget & { name: string; size: number }, { signal }: Request): Promise<void> {
    const { management, objects, entry, deployment } = await this.#find(blue, signal);
    const twin = inventoryOf(objects, []).pools.find(({ name }) => name === as.name);
    if (twin && twin.replaces !== blue.name)
      throw new Rejected({ kind: 'Other', message: `another pool is named ${as.name}` });
    if (twin) return;
    if (entry) {
      requireTopologyVersion(objects.cluster, as);
      return this.#replaceEntry({ management, objects, entry }, [entry, cloneEntry(entry, blue, as)], signal);
    }
    if (!deployment) throw gone(blue);
    const clone = cloneDeployment(deployment, blue, {
      ...as,
      machine: await this.#machineFor(management, deployment, as, signal),
    });
    const body = { ...clone, apiVersion: objects.cluster.apiVersion, kind: 'MachineDeployment' };
    const options = { body, query: { fieldManager: 'sluice' }, signal };
    await management.link.client.call('POST', management.path('machinedeployments'), options).catch(translate);
  }

  async setAutoscaling(pool: Pool, bounds: Autoscaling | undefined, { signal }: Request): Promise<void> {
    const { management, objects, entry, deployment } = await this.#find(pool, signal);
    if (entry) {
      // A topology that sets replicas would undo whatever the autoscaler does.
      const replicas = bounds ? undefined : (deployment?.spec?.replicas ?? entry.replicas);
      return this.#replaceEntry(
        { management, objects, entry },
        [{ ...annotated(entry, boundsPatch(bounds, autoscalingIn(entry.metadata))), replicas }],
        signal,
      );
    }
    if (!deployment) throw gone(pool);
    const edit = { metadata: { annotations: boundsPatch(bounds, autoscalingIn(deployment.metadata)) } };
    await management.patch(management.path('machinedeployments', pool.name), deployment, edit, signal);
  }

  async resizePool(pool: Pool, replicas: number, { signal }: Request): Promise<void> {
    const { management, objects, entry, deployment } = await this.#find(pool, signal);
    if (entry) return this.#replaceEntry({ management, objects, entry }, [{ ...entry, replicas }], signal);
    if (!deployment) throw gone(pool);
    await management.patch(
      management.path('machinedeployments', pool.name),
      deployment,
      { spec: { replicas } },
      signal,
    );
  }

  async deletePool(pool: Pool, { signal }: Request): Promise<void> {
    const { management, objects, entry, deployment } = await this.#find(pool, signal);
    if (entry) return this.#replaceEntry({ management, objects, entry }, [], signal);
    if (!deployment || deployment.metadata.labels?.[labels.topologyEntry] !== undefined) return;
    // In the foreground, so that the pool is seen for as long as it has machines.
    const body = { propagationPolicy: 'Foreground', preconditions: { uid: deployment.metadata.uid } };
    await management.link.client
      .call('DELETE', management.path('machinedeployments', pool.name), { body, signal })
      .catch((error) => hasStatus(error, 404) || translate(error));
  }

  async #management(signal?: AbortSignal): Promise<Management> {
    return Management.open(await this.#connections.to(this.#spec.connection), this.#spec, signal);
  }

  async #find({ name }: Pool, signal: AbortSignal): Promise<Found> {
    const management = await this.#management(signal);
    const objects = await management.objects(signal);
    const entry = entriesOf(objects.cluster).find((each) => each.name === name);
    const deployment = objects.deployments.find(
      ({ metadata }) => (metadata.labels?.[labels.topologyEntry] ?? metadata.name) === name,
    );
    return { management, objects, entry, deployment };
  }

  #replaceEntry(
    { management, objects: { cluster }, entry }: Found,
    by: TopologyEntry[],
    signal: AbortSignal,
  ): Promise<void> {
    return this.#setTopology(
      management,
      cluster,
      { entries: entriesOf(cluster).flatMap((each) => (each === entry ? by : each)) },
      signal,
    );
  }

  #setTopology(
    management: Management,
    cluster: CapiCluster,
    { version, entries }: { version?: string; entries: TopologyEntry[] },
    signal: AbortSignal,
  ) {
    const workers = entries.length > 0 ? { machineDeployments: entries } : undefined;
    const topology = { version: version && `v${version}`, workers };
    return management.patch(management.path('clusters', this.#spec.name), cluster, { spec: { topology } }, signal);
  }

  async #versionsOfClass(management: Management, { spec }: CapiCluster, signal: AbortSignal): Promise<string[]> {
    const { classRef, class: name = classRef?.name, classNamespace = classRef?.namespace } = spec?.topology ?? {};
    if (!name) return [];
    const path = pathOf(resourceOf(management.version, 'clusterclasses'), {
      namespace: classNamespace ?? this.#spec.namespace,
      name,
    });
    const found = await management.link.client.find<KubeObject<{ kubernetesVersions?: string[] }>>(path, { signal });
    return found?.spec?.kubernetesVersions ?? [];
  }

  async #templates(
    management: Management,
    { cluster, deployments }: Objects,
    signal: AbortSignal,
  ): Promise<MachineTemplate[]> {
    const references = cluster.spec?.topology
      ? []
      : deployments.flatMap(({ spec }) => spec?.template.spec.infrastructureRef ?? []);
    const kinds = new Map(references.map((reference) => [reference.kind, reference]));
    return (await Promise.all([...kinds.values()].map((each) => management.templatesLike(each, signal)))).flat();
  }

  async #machineFor(management: Management, { spec }: MachineDeployment, to: NodeTarget, signal: AbortSignal) {
    const infrastructureRef = await this.#templateFor(management, spec?.template.spec.infrastructureRef, to, signal);
    return { version: `v${to.version}`, ...(infrastructureRef && { infrastructureRef }) };
  }

  /** The machine template that takes the place of `reference`, if that one is of a family. */
  async #templateFor(
    management: Management,
    reference: Reference | undefined,
    { version, image }: NodeTarget,
    signal: AbortSignal,
  ) {
    if (!reference || image) return reference && image ? { ...reference, name: image } : undefined;
    const templates = await management.templatesLike(reference, signal);
    const own = templates.find(({ metadata }) => metadata.name === reference.name)?.metadata.labels;
    if (own?.[labels.imageVersion] === undefined) return undefined;
    const [next] = newestFirst(templates).filter((each) => familyOf(each) === `${own[labels.imageFamily]}/${version}`);
    if (next) return { ...reference, name: next.metadata.name };
    const wanted = `${labels.imageFamily}=${own[labels.imageFamily]} and ${labels.imageVersion}=v${version}`;
    throw new Rejected({ kind: 'Other', message: `no ${reference.kind} has the labels ${wanted}` });
  }
}

const gone = ({ name }: Pool): Rejected =>
  new Rejected({ kind: 'Other', message: `there is no pool ${name} any more` });

function requireTopologyVersion({ spec }: CapiCluster, { version }: NodeTarget): void {
  if (spec?.topology?.version === `v${version}`) return;
  throw new Rejected({
    kind: 'Other',
    message: `the pools of a topology can only get its own version, ${spec?.topology?.version}`,
  });
}
