import { ExecPlugins } from '../../kube/auth/exec-plugin.ts';
import type { Access } from '../../kube/auth/kubeconfig.ts';
import { KubeClient } from '../../kube/client/client.ts';
import { Transport } from '../../kube/client/transport.ts';
import type { Resource, ResourceType, Stored } from '../../model/resources/resource.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { Labels } from '../../model/values/labels.ts';
import { type Clock, steadyClock, systemClock } from '../../system/time/clock.ts';
import {
  Conflict,
  createdAnnotation,
  type FieldManager,
  type HeldLock,
  type Membership,
  type Store,
  type StoreEvent,
} from '../contract.ts';
import { HubAudit } from './audit/log.ts';
import { Collection, labelSelectorOf, type PatchOperation } from './collection.ts';
import { HubContent } from './content.ts';
import { unobservedStatus } from './definitions.ts';
import { checkFormat, hasHadLeader, installedNamespace, recordLeader } from './installation.ts';
import { becomeLeader, presentLeader } from './leases/election.ts';
import type { LeaseOptions } from './leases/lease.ts';
import { LeaseMembership, type MembershipOptions } from './leases/membership.ts';
import { HubSecrets } from './secrets.ts';

export interface HubOptions {
  readonly clock: Clock;
  readonly env: NodeJS.ProcessEnv;
  /** Every kind that will be written. */
  readonly types: readonly ResourceType[];
  /** If false, opening the hub writes nothing to it. */
  readonly writes: boolean;
  /** How long a Lease outlives a process that has gone silent. */
  readonly leaseMs?: number;
}

/** The store for a team: custom resources in a management cluster, in which the chart has been installed. */
export class KubernetesStore implements Store {
  readonly isHub = true;
  readonly client: KubeClient;
  /** The namespace of the Secrets and the Leases. */
  readonly namespace: string;
  readonly content: HubContent;
  readonly secrets: HubSecrets;
  readonly audit: HubAudit;
  readonly #types: readonly ResourceType[];
  readonly #leases: LeaseOptions;

  static async open(access: Access, options: HubOptions): Promise<KubernetesStore> {
    const client = new KubeClient(new Transport(access, new ExecPlugins(options.env)));
    try {
      const namespace = await installedNamespace(client);
      await checkFormat(client, namespace, options);
      return new KubernetesStore(client, namespace, options);
    } catch (error) {
      await client.transport.close();
      throw error;
    }
  }

  private constructor(client: KubeClient, namespace: string, { clock, types, leaseMs = 15_000 }: HubOptions) {
    this.client = client;
    this.namespace = namespace;
    this.content = new HubContent(client, clock);
    this.secrets = new HubSecrets(client, namespace);
    this.audit = new HubAudit(client, clock);
    this.#types = types;
    this.#leases = {
      leases: new Collection(client, { apiVersion: 'coordination.k8s.io/v1', plural: 'leases' }, namespace),
      durationMs: leaseMs,
      steadyClock,
      clock: systemClock,
    };
  }

  async get<Spec, Status>(type: ResourceType<Spec, Status>, name: string): Promise<Stored<Spec, Status> | undefined> {
    const found = await this.#collection<Spec, Status>(type).find(name);
    return found && decode(found);
  }

  async fieldManagersOf(resource: Stored): Promise<FieldManager[]> {
    const found = await this.#collection(resource).find(resource.metadata.name);
    return Object(found?.metadata).managedFields ?? [];
  }

  async list<Spec, Status>(type: ResourceType<Spec, Status>, labels: Labels = {}): Promise<Stored<Spec, Status>[]> {
    const query = { labelSelector: labelSelectorOf(labels) };
    return (await this.#collection<Spec, Status>(type).list({ query })).map(decode);
  }

  async create<Spec, Status>(
    type: ResourceType<Spec, Status>,
    { apiVersion, kind, metadata: { name, labels, annotations, finalizers }, spec }: Resource<Spec>,
  ): Promise<Stored<Spec, Status>> {
    const resource = { apiVersion, kind, metadata: { name, labels, annotations, finalizers }, spec };
    return decode(await this.#collection<Spec, Status>(type).create(resource));
  }

  /**
   * Sends only the parts that differ, so that adding a finalizer does not make Sluice the field manager of what Git
   * wrote.
   */
  async update<Spec, Status>(resource: Stored<Spec, Status>): Promise<Stored<Spec, Status>> {
    const collection = this.#collection<Spec, Status>(resource);
    const { name, resourceVersion } = resource.metadata;
    const found = await collection.find(name);
    if (found?.metadata.resourceVersion !== resourceVersion) {
      throw new Conflict(`${resource.kind}/${name} has changed since it was read`);
    }
    const current = decode(found);
    const edits = [
      ...editOf('/spec', current.spec, resource.spec),
      ...(['labels', 'annotations', 'finalizers'] as const).flatMap((part) =>
        editOf(`/metadata/${part}`, current.metadata[part], resource.metadata[part]),
      ),
    ];
    return edits.length === 0 ? current : decode(await collection.patch(resource, edits));
  }

  async updateStatus<Spec, Status>(resource: Stored<Spec, Status>, status: Status): Promise<Stored<Spec, Status>> {
    const edit = { op: 'add', path: '/status', value: status } as const;
    return decode(await this.#collection<Spec, Status>(resource).patch(resource, [edit], { subresource: 'status' }));
  }

  delete(resource: Stored): Promise<void> {
    return this.#collection(resource).delete(resource);
  }

  async watch(
    types: readonly ResourceType[],
    listener: (event: StoreEvent) => void,
    signal: AbortSignal,
  ): Promise<void> {
    await Promise.all([
      this.secrets.watch((name) => listener({ type: 'secret', name }), signal),
      this.content.watch(() => listener({ type: 'content' }), signal),
      ...types.map((each) =>
        this.#collection(each).watch({}, (type, item) => listener({ type, resource: decode(item) }), signal),
      ),
    ]);
  }

  async lock(holder: string, options?: Parameters<Store['lock']>[1]): Promise<HeldLock> {
    const candidacy = { ...options, hasHadLeader: () => hasHadLeader(this.client, this.namespace) };
    const lock = await becomeLeader(this.#leases, holder, candidacy);
    await recordLeader(this.client, this.namespace).catch(async (error) => {
      await lock.release();
      throw error;
    });
    return lock;
  }

  lockHolder(): Promise<string | undefined> {
    return presentLeader(this.#leases);
  }

  membership(options: Pick<MembershipOptions, 'signal' | 'onError'>): Membership {
    return new LeaseMembership({ ...this.#leases, ...options });
  }

  close(): Promise<void> {
    return this.audit.close().finally(() => this.client.transport.close());
  }

  #collection<Spec, Status>({ kind }: { kind: string }): Collection<Stored<Spec, Status>> {
    const type = this.#types.find((each) => each.kind === kind);
    if (!type) throw new Error(`the hub was not opened for the kind ${kind}`);
    return Collection.of(this.client, type);
  }
}

function editOf(path: string, before: unknown, after: unknown): PatchOperation[] {
  if (sameJson(before, after)) return [];
  return [after === undefined ? { op: 'remove', path } : { op: 'add', path, value: after }];
}

/**
 * Removes the fields that only an API server adds. A resource whose fields are all optional may come without a spec.
 */
function decode<Spec, Status>({
  apiVersion,
  kind,
  metadata,
  spec,
  status,
}: Stored<Spec, Status>): Stored<Spec, Status> {
  const { name, labels, annotations, finalizers, uid, resourceVersion, generation, deletionTimestamp } = metadata;
  const creationTimestamp = annotations?.[createdAnnotation] ?? metadata.creationTimestamp;
  const assigned = {
    uid,
    resourceVersion,
    generation,
    creationTimestamp,
    ...(deletionTimestamp && { deletionTimestamp }),
  };
  return {
    apiVersion,
    kind,
    metadata: { name, labels, annotations, finalizers, ...assigned },
    spec: spec ?? ({} as Spec),
    status: sameJson(status, unobservedStatus) ? undefined : status,
  };
}
