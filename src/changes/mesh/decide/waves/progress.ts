// How far the workloads of a wave have come, judged by their pods.

import { conditionOf, isReady } from '../../../../model/kubernetes/conditions.ts';
import { because, type Reason } from '../../../../model/reporting/reason.ts';
import type { Pod } from '../../spec/objects.ts';
import { restartsOf } from '../../spec/schema.ts';
import type { Run, Wave } from '../../spec/types.ts';
import { proxyRevisionOf } from '../istio/injection.ts';
import { isRunByIstiod, sizeOf, type Workload } from '../istio/workloads.ts';
import type { Scene } from '../step.ts';
import { stampOf } from './planner.ts';

export interface Progress {
  readonly workload: Workload;
  /** Ready, and with a proxy of the goal. */
  readonly movedPods: number;
  /** Unset once it has arrived. */
  readonly lack?: string;
  readonly creationFailure?: string;
}

/** Not merely in the middle of a rollout of its own. */
function isDown(workload: Workload): boolean {
  if (sizeOf(workload) === 0) return false;
  return workload.kind === 'Deployment'
    ? conditionOf(workload.controller ?? {}, 'Available')?.status === 'False'
    : !workload.pods.some(isReady);
}

function lackOf(workload: Workload, { goal, downBefore }: Run, scene: Scene): string | undefined {
  const { message } = scene.healthOf(workload);
  const others = workload.pods.map(proxyRevisionOf).filter((revision) => revision !== goal);
  if (message && (others.length > 0 || !downBefore.includes(workload.object))) return message;
  if (others.length === 0) return undefined;
  return others[0] === undefined ? 'it has pods without a proxy' : `it has pods on revision ${others[0]}`;
}

export function progressOf(wave: Wave, run: Run, scene: Scene): Progress[] {
  const members = new Set([...wave.restarts, ...wave.rolls]);
  return scene.workloads
    .filter(({ object, controller }) => controller && members.has(object))
    .map((workload) => {
      const lack = lackOf(workload, run, scene);
      const refusal = conditionOf(workload.controller ?? {}, 'ReplicaFailure');
      const creationFailure = refusal?.status === 'True' ? refusal.message : scene.creationFailureOf(workload, wave.at);
      const movedPods = workload.pods.filter((pod) => isReady(pod) && proxyRevisionOf(pod) === run.goal).length;
      return { workload, movedPods, lack, creationFailure: lack && creationFailure };
    });
}

const isRestarted = (workload: Workload, { waves }: Run): boolean => waves.some(({ at }) => at === stampOf(workload));

/** Once its namespace is switched, any pod that is replaced gets the new proxy, without waiting for a wave. */
function hasStrayedAhead({ controller, pods }: Workload, { waves: [first], goal }: Run, { route }: Scene): boolean {
  if (!controller || !first || goal !== route.to) return false;
  const isNewer = Date.parse(controller.metadata.creationTimestamp ?? '') > Date.parse(first.at);
  return !isNewer && pods.some((pod) => proxyRevisionOf(pod) === goal);
}

function hasMoved(workload: Workload, run: Run, scene: Scene): boolean {
  const hasRolled = isRunByIstiod(workload) && proxyRevisionOf(workload.template) === scene.route.to;
  return hasRolled || isRestarted(workload, run) || hasStrayedAhead(workload, run, scene);
}

/** `downBefore` as a wave begins. What has yet to move is judged anew each time, since it may move at any moment. */
export function downBeforeWave(members: ReadonlySet<string>, run: Run, scene: Scene): string[] {
  const isMeshed = ({ object, pods }: Workload): boolean => members.has(object) || pods.some(proxyRevisionOf);
  const isExcused = (each: Workload): boolean =>
    (run.downBefore.includes(each.object) && hasMoved(each, run, scene)) ||
    (isMeshed(each) && isDown(each) && !run.again?.includes(each.object));
  return scene.workloads.filter((each) => each.controller && isExcused(each)).map(({ object }) => object);
}

/** The workloads that have a pod of the goal which is not ready, and that are Sluice's to restart. */
export function ailing(run: Run, scene: Scene): Workload[] {
  const { goal, downBefore } = run;
  const mayRestart = ({ kind }: Workload): boolean => restartsOf(scene.request.spec).some((each) => each === kind);
  const isAhead = (each: Workload): boolean =>
    mayRestart(each) && !isRunByIstiod(each) && hasStrayedAhead(each, run, scene);
  return scene.workloads.filter(
    (each) =>
      each.controller &&
      (isRestarted(each, run) || isAhead(each)) &&
      !downBefore.includes(each.object) &&
      each.pods.some((pod) => proxyRevisionOf(pod) === goal && !isReady(pod)),
  );
}

/**
 * Unready pods that a rollout would wait on for ever. A StatefulSet replaces none while one is unready, not even that
 * one, and a Deployment that was down keeps its old pods until a new one is up.
 */
export function blockingPods(workload: Workload, { at }: Wave, { goal, downBefore }: Run, scene: Scene): Pod[] {
  const { kind, controller, namespace, object, pods } = workload;
  if (controller?.status?.observedGeneration !== controller?.metadata.generation) return [];
  const wasDown = downBefore.includes(object);
  const blocks = (pod: Pod): boolean =>
    kind === 'StatefulSet'
      ? wasDown || proxyRevisionOf(pod) === scene.route.to
      : wasDown && proxyRevisionOf(pod) !== goal && scene.injection.ofPod(namespace, pod)?.revision === goal;
  const isOutdated = (pod: Pod): boolean =>
    stampOf({ template: pod }) !== at && Date.parse(pod.metadata.creationTimestamp ?? '') <= Date.parse(at);
  return pods.filter((pod) => !pod.metadata.deletionTimestamp && !isReady(pod) && isOutdated(pod) && blocks(pod));
}

/** A workload that has moved, and has gone down since. */
export function relapseIn(run: Run, scene: Scene): Reason | undefined {
  const excused = new Set([...run.downBefore, ...(run.again ?? [])]);
  const down = scene.workloads.find((each) => isDown(each) && !excused.has(each.object) && hasMoved(each, run, scene));
  return down && because('Unhealthy', `${down.object} is down since it moved: ${scene.healthOf(down).message}.`);
}
