// Waits that may never end by themselves. Each stalls at some point, so that a person is told.

import { isReady } from '../../../model/kubernetes/conditions.ts';
import { keyOf, type Node } from '../../../model/kubernetes/schemas.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { byUnreadySince, unreadySince } from './health.ts';
import type { UpgradeContext, UpgradeStep } from './step.ts';

export const waitThenStall = (deadline: number, why: Reason, { now }: UpgradeContext): UpgradeStep =>
  now < deadline ? { do: 'wait', why, wakeAt: deadline } : { do: 'stall', why };

/** Nothing new is begun while a workload is short of pods. That fails the work in the end, unless the work is held. */
export function awaitHealth(scene: UpgradeContext): UpgradeStep | undefined {
  const { request, ailments } = scene;
  const [oldest] = ailments;
  if (!oldest) return undefined;
  const why = because('AwaitingHealth', `${oldest.message}.`);
  return request.held ? waitThenStall(oldest.since + timeoutOf(request), why, scene) : { do: 'wait', why };
}

/** For nodes that the provider has finished with. One bad machine does not prove a version bad, so nothing fails. */
export function awaitNodes(nodes: readonly Node[], scene: UpgradeContext): UpgradeStep | undefined {
  const [oldest] = nodes.filter((node) => !isReady(node)).sort(byUnreadySince);
  if (!oldest) return undefined;
  const why = because('AwaitingHealth', `Node ${keyOf(oldest)} is not Ready.`);
  return waitThenStall(unreadySince(oldest) + timeoutOf(scene.request), why, scene);
}
