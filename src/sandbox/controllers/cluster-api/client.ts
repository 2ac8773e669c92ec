import { hasStatus, type KubeClient } from '../../../kube/client/client.ts';
import { applyDefinitions } from '../../../kube/crds/apply.ts';
import {
  type ApiResource,
  customResourceDefinitions,
  type KubeObject,
  pathOf,
} from '../../../model/kubernetes/objects.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { type ApiVersion, capiGroup } from '../../../providers/cluster-api/objects.ts';

export const kinds = {
  Cluster: { group: capiGroup, plural: 'clusters' },
  ClusterClass: { group: capiGroup, plural: 'clusterclasses' },
  MachineDeployment: { group: capiGroup, plural: 'machinedeployments' },
  Machine: { group: capiGroup, plural: 'machines' },
  KubeadmControlPlane: { group: `controlplane.${capiGroup}`, plural: 'kubeadmcontrolplanes' },
  SandboxMachineTemplate: { group: `infrastructure.${capiGroup}`, plural: 'sandboxmachinetemplates' },
} as const;
export type Kind = keyof typeof kinds;

const mergePatch = 'application/merge-patch+json';

/** Cluster API's objects in one namespace of a management cluster, at one version of that API. */
export class Api {
  readonly client: KubeClient;
  readonly version: ApiVersion;
  readonly namespace: string;

  constructor(client: KubeClient, version: ApiVersion, namespace: string) {
    this.client = client;
    this.version = version;
    this.namespace = namespace;
  }

  resourceOf(kind: Kind): ApiResource {
    return { apiVersion: `${kinds[kind].group}/${this.version}`, plural: kinds[kind].plural };
  }

  path(kind: Kind, name?: string): string {
    return pathOf(this.resourceOf(kind), { namespace: this.namespace, name });
  }

  reference(kind: Kind, name: string) {
    const where =
      this.version === 'v1beta1' ? { apiVersion: this.resourceOf(kind).apiVersion } : { apiGroup: kinds[kind].group };
    return { ...where, kind, name };
  }

  /** Outlines that take any fields. Cluster API's own definitions can be applied over them. */
  async define(): Promise<void> {
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: this.version, served: true, storage: true, schema, subresources: { status: {} } }];
    const definitions = Object.entries(kinds).map(([kind, { group: own, plural }]) => ({
      apiVersion: customResourceDefinitions.apiVersion,
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${own}` },
      spec: { group: own, scope: 'Namespaced', names: { kind, plural }, versions },
    }));
    await applyDefinitions(this.client, definitions, new AbortController().signal);
  }

  async list<Item>(kind: Kind, labelSelector?: string): Promise<Item[]> {
    return (await this.client.list<Item>(this.path(kind), { query: { labelSelector } })).items;
  }

  async create(kind: Kind, metadata: object, spec: object): Promise<void> {
    const body = { apiVersion: this.resourceOf(kind).apiVersion, kind, metadata, spec };
    await this.client.call('POST', this.path(kind), { body });
  }

  async patch(kind: Kind, { metadata }: KubeObject, body: object): Promise<void> {
    await this.client.call('PATCH', this.path(kind, metadata.name), { body, contentType: mergePatch });
  }

  async setStatus(kind: Kind, { metadata, status: before }: KubeObject, status: object): Promise<void> {
    if (sameJson(before, { ...Object(before), ...status })) return;
    await this.client.call('PATCH', `${this.path(kind, metadata.name)}/status`, {
      body: { status },
      contentType: mergePatch,
    });
  }

  async delete(kind: Kind, { metadata }: KubeObject, propagationPolicy?: 'Foreground'): Promise<void> {
    if (metadata.deletionTimestamp) return;
    await this.client
      .call('DELETE', this.path(kind, metadata.name), { body: { propagationPolicy } })
      .catch((error) => hasStatus(error, 404) || Promise.reject(error));
  }

  /** The status of something with replicas, in this version's words. */
  replicas({ metadata }: KubeObject, counts: { replicas: number; readyReplicas: number; upToDate: number }) {
    const { upToDate, ...others } = counts;
    return {
      ...others,
      observedGeneration: metadata.generation,
      [this.version === 'v1beta1' ? 'updatedReplicas' : 'upToDateReplicas']: upToDate,
    };
  }
}
