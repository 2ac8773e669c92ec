// Checks one cluster against what was rendered for the first of its group.
import pLimit from 'p-limit';
import type { KubeSession } from '../../../../kube/connections.ts';
import { type Definition, definitionPath } from '../../../../kube/crds/definition.ts';
import type { Finding } from '../../../../model/reporting/reason.ts';
import { isHook, type RenderedObject } from '../../../manifest.ts';
import { asDeclared, within } from '../../../objects/diff/live.ts';
import { rollsPods } from '../../../objects/diff/workloads.ts';
import { locateObject, readObject } from '../../../objects/read.ts';
import { type ObjectName, objectNameOf } from '../../../objects/spec/manifest.ts';
import { refersTo } from '../../../objects/spec/names.ts';
import { isInstalledWithoutRelease } from '../../decide/takeover.ts';
import { obstaclesTo } from '../../observe/obstacles.ts';
import type { ClusterServices } from '../../services.ts';
import { declarationsOf } from '../../takeover/compare.ts';
import { digestWithoutName } from '../group-key.ts';
import type { ComparisonServices, ReleaseComparison, RenderedRelease } from '../request.ts';
import type { ReleaseTransition } from '../transitions.ts';
import { appliedDigestOf, CheckingClient } from './checking-client.ts';
import { chartDataFindings, releaseDataFindings } from './data-loss.ts';
import { obstacleFindings, undoneEditFindings } from './findings.ts';

export interface ClusterCheck {
  readonly findings: readonly Finding[];
  /** Identifies the live objects that the release would write over without having a record of them. */
  readonly variant?: string;
}

export async function checkCluster(
  comparison: ReleaseComparison,
  transition: ReleaseTransition,
  rendered: RenderedRelease | undefined,
  shared: ClusterServices & ComparisonServices,
): Promise<ClusterCheck> {
  const services = {
    ...shared,
    kube: { ...shared.kube, client: new CheckingClient(shared.kube.client.transport, shared.cache.definitions) },
  };
  const ofRelease = await releaseDataFindings(comparison, transition, services);
  if (!rendered) return { findings: ofRelease };
  const { pairs, definitions } = rendered;
  const added = pairs.flatMap(({ before, after }) => (after && !before && !isHook(after) ? after : []));
  const workloads = pairs.flatMap(({ before, after }) => (before && after && rollsPods(before) ? before : []));
  const obstacles = await obstaclesTo(transition, added, services);
  const findings = [
    ...(await obstacleFindings(comparison, obstacles, services)),
    ...ofRelease,
    ...(await chartDataFindings(comparison, transition, rendered, services)),
    ...(await undoneEditFindings(comparison, transition, workloads, services)),
  ];
  const declaredFor = (object: ObjectName) =>
    added.find((each) => refersTo({ namespace: transition.namespace, ...objectNameOf(each) }, object));
  const live = await Promise.all([
    pLimit(8).map(obstacles, ({ object }) => liveFieldsOf(object, declaredFor(object), services)),
    pLimit(8).map(definitions, (definition) => identifyDefinition(definition, services)),
    // Whether an upgrade follows the adoption depends on all that the other tool has declared.
    !transition.live && isInstalledWithoutRelease(obstacles) ? declarationsOf(obstacles, services) : [],
  ]);
  return { findings, variant: digestWithoutName(live, comparison.cluster.name) };
}

/** Returns what the cluster has of an object, as far as a diff against `declared` would show it. */
export async function liveFieldsOf(object: ObjectName, declared: unknown, session: KubeSession): Promise<unknown> {
  // A Secret's values are not shown, so clusters whose passwords differ are still alike.
  if (object.kind === 'Secret') return object;
  const live = (await readObject(await locateObject(object, session), session)) as RenderedObject | undefined;
  return live && within(declared, asDeclared(live));
}

async function identifyDefinition(definition: RenderedObject, { kube, signal }: ClusterServices): Promise<unknown> {
  const live = await kube.client.find<Definition>(definitionPath(definition), { signal });
  return live && (appliedDigestOf(live) ?? live.spec.versions);
}
