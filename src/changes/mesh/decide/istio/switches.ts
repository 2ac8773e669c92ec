// Which labels and tags have to change for a cluster to leave a revision, by Istio's precedence.
import type { Labels } from '../../../../model/resources/resource.ts';
import type { Gateway, Mesh, Named, Template } from '../../spec/objects.ts';
import type { LabelValues, Route, Switch } from '../../spec/types.ts';
import { defaultName, Injection, injectionLabel, revisionLabel, revisionOf, tagOf } from './injection.ts';
import { isRunByIstiod, nameOf, type Workload, workloadsOf } from './workloads.ts';

export interface Terrain {
  readonly mesh: Mesh;
  readonly workloads: readonly Workload[];
  readonly injection: Injection;
}

export const terrainOf = (mesh: Mesh): Terrain => ({
  mesh,
  workloads: workloadsOf(mesh),
  injection: new Injection(mesh),
});

export const keyOfSwitch = ({ kind, name, namespace }: Pick<Switch, 'kind' | 'name' | 'namespace'>): string =>
  nameOf(kind, { metadata: { name, namespace } });

export const isIstios = ({ spec }: Gateway): boolean => spec.gatewayClassName.startsWith('istio');

function switchOf(kind: Switch['kind'], { metadata }: Named, after: LabelValues, labels = metadata.labels): Switch {
  const before = Object.fromEntries(Object.keys(after).map((key) => [key, labels?.[key] ?? null]));
  return { kind, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid, before, after };
}

/** The default tag stays until the end, so what follows it is given the new revision by name. */
const asksFor = (name: string | undefined, from: string, injection: Injection): boolean =>
  name === from || (name === defaultName && injection.resolve(defaultName) === from);

function ofNamespaces({ mesh, injection }: Terrain, { from, to }: Route): Switch[] {
  return mesh.namespaces.flatMap((namespace) => {
    if (namespace.metadata.deletionTimestamp) return [];
    // That label outranks istio.io/rev, and so has to go.
    if (namespace.metadata.labels?.[injectionLabel] === 'enabled' && injection.resolve(defaultName) === from)
      return switchOf('Namespace', namespace, { [revisionLabel]: to, [injectionLabel]: null });
    return asksFor(revisionOf(namespace), from, injection)
      ? switchOf('Namespace', namespace, { [revisionLabel]: to })
      : [];
  });
}

function ofGateways({ mesh, injection }: Terrain, { from, to }: Route, namespaces: readonly Switch[]): Switch[] {
  return mesh.gateways.filter(isIstios).flatMap((gateway) => {
    const { by, name, revision } = injection.ofGateway(gateway);
    const needsLabel =
      by === 'Nothing'
        ? revision === from && !namespaces.some((each) => each.name === gateway.metadata.namespace)
        : by === 'Own' && asksFor(name, from, injection);
    return needsLabel ? switchOf('Gateway', gateway, { [revisionLabel]: to }) : [];
  });
}

const templated = ['Deployment', 'StatefulSet', 'DaemonSet', 'CronJob'] as const;

/** A label that its namespace overrides is switched too: it would count again if the namespace's were removed. */
function ofWorkloads({ workloads, injection }: Terrain, { from, to }: Route): Switch[] {
  return workloads.flatMap((workload) => {
    const { namespace, name, uid, template, path } = workload;
    const kind = templated.find((each) => each === workload.kind);
    const choice = kind && path.length > 0 && !isRunByIstiod(workload) && injection.ofPod(namespace, template);
    if (!choice) return [];
    const labels = template.metadata?.labels ?? {};
    const isOld =
      labels[revisionLabel] === from || (choice.by !== 'Namespace' && asksFor(choice.name, from, injection));
    return isOld ? switchOf(kind, { metadata: { namespace, name, uid } }, { [revisionLabel]: to }, labels) : [];
  });
}

function ofTags({ injection }: Terrain, { from, to }: Route, isMeant: (tag: string) => boolean): Switch[] {
  return [...injection.tags].flatMap(([tag, configuration]) =>
    isMeant(tag) && revisionOf(configuration) === from ? switchOf('Tag', configuration, { [revisionLabel]: to }) : [],
  );
}

/** All that is left to switch before finalizing. */
export function switchesAway(terrain: Terrain, route: Route): Switch[] {
  const namespaces = ofNamespaces(terrain, route);
  const tags = ofTags(terrain, route, (tag) => tag !== defaultName);
  return [...namespaces, ...tags, ...ofGateways(terrain, route, namespaces), ...ofWorkloads(terrain, route)];
}

/** What finalizing switches. The validator goes last, since without a default tag gateways follow it. */
export function switchesOfDefaults(terrain: Terrain, route: Route): Switch[] {
  const { defaultValidator } = terrain.injection;
  const isOld = defaultValidator && revisionOf(defaultValidator) === route.from;
  return [
    ...ofTags(terrain, route, (tag) => tag === defaultName),
    ...(isOld ? [switchOf('Validator', defaultValidator, { [revisionLabel]: route.to })] : []),
  ];
}

/** Gives the labels that a switch is about, as they are now. Undefined if its object is gone, or is another by now. */
function labelReader({ mesh, workloads }: Terrain): (subject: Switch) => Labels | undefined {
  const own = { Namespace: mesh.namespaces, Gateway: mesh.gateways, Tag: mesh.injectors, Validator: mesh.validators };
  const known = new Map<string, { uid?: string; labels?: Labels }>([
    ...Object.entries(own).flatMap(([kind, all]) => all.map((each) => [nameOf(kind, each), each.metadata] as const)),
    ...workloads.map(({ object, uid, template }) => [object, { uid, labels: template.metadata?.labels }] as const),
  ]);
  return (subject) => {
    const found = known.get(keyOfSwitch(subject));
    return found && found.uid === subject.uid ? (found.labels ?? {}) : undefined;
  };
}

export const has = (labels: Labels | undefined, values: LabelValues): boolean =>
  labels !== undefined && Object.entries(values).every(([key, value]) => (labels[key] ?? null) === value);

/** Undoes the recorded switches, except where someone has chosen a third value since. */
export function switchesBack(terrain: Terrain, records: readonly Switch[]): Switch[] {
  const labelsOf = labelReader(terrain);
  return records.flatMap(({ kind, namespace, name, uid, before, after }) => {
    const back = { kind, namespace, name, uid, before: after, after: before };
    const labels = labelsOf(back);
    const isOwn = ([key, value]: [string, string | null]) => [value, before[key]].includes(labels?.[key] ?? null);
    return labels && !has(labels, before) && Object.entries(after).every(isOwn) ? back : [];
  });
}

function relabelled<Labelled extends Pick<Template, 'metadata'>>(object: Labelled, values: LabelValues = {}): Labelled {
  const entries = Object.entries({ ...object.metadata?.labels, ...values }).filter(([, value]) => value !== null);
  return { ...object, metadata: { ...object.metadata, labels: Object.fromEntries(entries) } };
}

/** The cluster as it will be once these switches are made. */
export class Prospect {
  readonly #injection: Injection;
  readonly #values: ReadonlyMap<string, LabelValues>;

  constructor({ namespaces, injectors, validators }: Mesh, switches: readonly Switch[]) {
    this.#values = new Map(switches.map((each) => [keyOfSwitch(each), each.after]));
    this.#injection = new Injection({
      namespaces: namespaces.map((each) => this.#after('Namespace', each)),
      injectors: injectors.map((each) => (tagOf(each) ? this.#after('Tag', each) : each)),
      validators,
    });
  }

  revisionOfPods({ object, namespace, template }: Workload): string | undefined {
    return this.#injection.ofPod(namespace, relabelled(template, this.#values.get(object)))?.revision;
  }

  revisionOfGateway(gateway: Gateway): string | undefined {
    return this.#injection.ofGateway(this.#after('Gateway', gateway)).revision;
  }

  #after<Item extends Named>(kind: Switch['kind'], object: Item): Item {
    const values = this.#values.get(nameOf(kind, object));
    return values ? relabelled(object, values) : object;
  }
}
