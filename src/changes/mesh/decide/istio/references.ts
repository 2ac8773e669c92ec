// What still refers to a revision. No control plane is removed while anything does.

import { isReady } from '../../../../model/kubernetes/conditions.ts';
import { because, type Reason } from '../../../../model/reporting/reason.ts';
import type { Route, Switch } from '../../spec/types.ts';
import { proxyRevisionOf, revisionLabel } from './injection.ts';
import { keyOfSwitch, switchesAway, switchesOfDefaults, type Terrain } from './switches.ts';
import { isRunByIstiod, nameOf, type Workload } from './workloads.ts';

export interface Reference {
  readonly object: string;
  /** A command, where there is one. */
  readonly remedy: string;
}

export const runsOn = ({ pods }: Workload, revision: string): boolean =>
  pods.some((pod) => proxyRevisionOf(pod) === revision);

function remedyFor(workload: Workload, own: Switch | undefined, { to }: Route): string {
  const { kind, namespace, name } = workload;
  const [kubectl, target] = [`kubectl -n ${namespace}`, `${kind.toLowerCase()}/${name}`];
  if (isRunByIstiod(workload)) return 'istiod rolls it once its Gateway names the other revision';
  if (kind === 'CronJob') return 'its next run moves by itself';
  if (kind === 'Job') return `let it end, or: ${kubectl} delete ${target}`;
  if (kind === 'Pod') return `${kubectl} delete ${target}, and create it again`;
  const isStuck = kind === 'StatefulSet' && !own && !workload.pods.every(isReady);
  if (!workload.controller || isStuck)
    return `${kubectl} delete pod ${workload.pods.flatMap((pod) => (isStuck && isReady(pod) ? [] : pod.metadata.name)).join(' ')}`;
  const patch = { spec: { template: { metadata: { labels: { [revisionLabel]: to } } } } };
  return own ? `${kubectl} patch ${target} -p '${JSON.stringify(patch)}'` : `${kubectl} rollout restart ${target}`;
}

export const proxyReference = (workload: Workload, own: Switch | undefined, route: Route): Reference => ({
  object: nameOf(workload.kind, { metadata: workload }),
  remedy: remedyFor(workload, own, route),
});

/** The proxies and labels that keep a cluster on `route.from`. */
export function workloadReferences(terrain: Terrain, route: Route): Reference[] {
  const switches = new Map(switchesAway(terrain, route).map((each) => [keyOfSwitch(each), each]));
  const workloads = terrain.workloads.filter((each) => runsOn(each, route.from) || switches.has(each.object));
  const ofWorkloads = workloads.map((each) => proxyReference(each, switches.get(each.object), route));
  for (const { object } of workloads) switches.delete(object);
  return [...ofWorkloads, ...[...switches.values()].map((each) => labelReference(each, route))];
}

const labelReference = (subject: Switch, { to }: Route): Reference => ({
  object: keyOfSwitch(subject),
  remedy: `point it to revision ${to}`,
});

/** Those, the default tag and the default validator. */
export const allReferences = (terrain: Terrain, route: Route): Reference[] => [
  ...workloadReferences(terrain, route),
  ...switchesOfDefaults(terrain, route).map((each) => labelReference(each, route)),
];

const mostNamed = 4;

export function stillInUse(revision: string, references: readonly Reference[]): Reason | undefined {
  if (references.length === 0) return undefined;
  const named = references.slice(0, mostNamed).map(({ object, remedy }) => `${object} (${remedy})`);
  const more = references.length > mostNamed ? `, and ${references.length - mostNamed} more` : '';
  return because('RevisionInUse', `Revision ${revision} is still used by ${named.join(', ')}${more}.`);
}
