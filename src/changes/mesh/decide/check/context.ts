import { groupBy } from '../../../../model/values/maps.ts';
import type { ConfigObject, Mesh } from '../../spec/objects.ts';
import { type CheckedKind, isSameKind, istioKinds, kindOf } from '../../spec/rules/kinds.ts';
import type { MeshCheckOptions } from '../../spec/rules/schema.ts';
import {
  defaultName,
  Injection,
  proxyRevisionOf,
  type RevisionChoice,
  revisionLabelOf,
  tagOf,
} from '../istio/injection.ts';
import { isRunByIstiod, type MeshWorkload, sizeOf, workloadsOf } from '../istio/workloads.ts';

export class CheckContext {
  readonly mesh: Mesh;
  readonly checkOptions: MeshCheckOptions;
  readonly injection: Injection;
  /** The revisions that are installed, including one whose own webhooks a tag has replaced. */
  readonly revisions: ReadonlySet<string>;
  readonly workloads: readonly MeshWorkload[];
  readonly #namespaces: ReadonlySet<string>;
  readonly #byNamespace: ReadonlyMap<string, MeshWorkload[]>;
  readonly #byKind: ReadonlyMap<string, ConfigObject[]>;

  constructor(mesh: Mesh, checkOptions: MeshCheckOptions) {
    this.mesh = mesh;
    this.checkOptions = checkOptions;
    this.injection = new Injection(mesh);
    const own = mesh.injectors.filter(
      (each) => !tagOf(each) && each.webhooks?.some(({ name }) => name.endsWith('sidecar-injector.istio.io')),
    );
    this.revisions = new Set(own.flatMap((each) => revisionLabelOf(each) ?? []));
    this.workloads = workloadsOf(mesh);
    this.#namespaces = new Set(mesh.namespaces.map(({ metadata }) => metadata.name));
    this.#byNamespace = groupBy(this.workloads, ({ namespace }) => namespace);
    this.#byKind = groupBy(mesh.configuration, ({ kind }) => kind);
  }

  /** Manifests from Git seldom hold the webhooks, without which a tag cannot be told from a revision. */
  get knowsRevisions(): boolean {
    return this.revisions.size + this.injection.tags.size > 0;
  }

  workloadsIn(namespace = ''): readonly MeshWorkload[] {
    return this.#byNamespace.get(namespace) ?? [];
  }

  objectsOf(kind: Pick<CheckedKind, 'group' | 'kind'>): ConfigObject[] {
    const named = this.#byKind.get(kind.kind) ?? [];
    return named.filter((each) => isSameKind(kind, kindOf(each)));
  }

  /** Returns Istio's resources, without those that an istiod's own chart installs and removes. */
  usersConfiguration(): ConfigObject[] {
    const all = istioKinds.flatMap((kind) => this.objectsOf(kind));
    return all.filter(({ metadata }) => metadata.labels?.['operator.istio.io/component'] !== 'Pilot');
  }

  /**
   * Returns whether the migration moves away from the revision of that name. Whatever names a tag moves with the tag.
   */
  migratesAwayFrom(name: string | undefined): boolean {
    const { from, to } = this.checkOptions;
    if (name === undefined || name === to) return false;
    if (from !== undefined) return name === from;
    return this.knowsRevisions ? this.revisions.has(name) : name !== defaultName;
  }

  choiceOf({ namespace, template }: MeshWorkload): RevisionChoice | undefined {
    return this.injection.ofPod(namespace, template);
  }

  /**
   * Returns whether a workload has proxies, or asks for them. In a namespace that the files lack, any workload that
   * does not opt out counts.
   */
  isMeshed(workload: MeshWorkload): boolean {
    const { namespace, template, pods } = workload;
    if ([template, ...pods].some(proxyRevisionOf)) return true;
    if (this.#namespaces.has(namespace)) return this.choiceOf(workload) !== undefined;
    const namespaces = [{ metadata: { name: namespace, labels: { 'istio-injection': 'enabled' } } }];
    return (
      new Injection({ injectors: [], validators: [], namespaces, configuration: [] }).ofPod(namespace, template) !==
      undefined
    );
  }

  /**
   * Returns whether a workload's pods must still be replaced for the migration to end. If it has no pods to go by, its
   * labels decide.
   */
  mustRestart(workload: MeshWorkload): boolean {
    if (isRunByIstiod(workload) || !this.isMeshed(workload)) return false;
    const { pods } = workload;
    if (pods.some(({ status }) => status?.phase))
      return pods.some((pod) => this.migratesAwayFrom(proxyRevisionOf(pod)));
    const choice = this.choiceOf(workload);
    if (sizeOf(workload) === 0 && workload.kind !== 'DaemonSet') return false;
    return this.knowsRevisions && choice
      ? this.migratesAwayFrom(choice.revision)
      : !choice || choice.name !== this.checkOptions.to;
  }
}
