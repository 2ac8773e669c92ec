// These waits may never end by themselves. Each one stalls at some point, so that a person is told.

import { isReady } from '../../../model/kubernetes/conditions.ts';
import { keyOf, type Node } from '../../../model/kubernetes/schemas.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { byUnreadySince, unreadySince } from './health.ts';
import type { UpgradeContext, UpgradeStep } from './step.ts';

export const waitThenStall = (deadline: number, why: Reason, { now }: UpgradeContext): UpgradeStep =>
  now < deadline ? { do: 'wait', why, wakeAt: deadline } : { do: 'stall', why };

/**
 * Waits while a workload is short of pods. The health timeout fails the upgrade in the end, but held work only stalls.
 */
export function awaitHealth(context: UpgradeContext): UpgradeStep | undefined {
  const { request, unhealthyWorkloads } = context;
  const [oldest] = unhealthyWorkloads;
  if (!oldest) return undefined;
  const why = because('AwaitingHealth', `${oldest.message}.`);
  return request.held ? waitThenStall(oldest.since + timeoutOf(request), why, context) : { do: 'wait', why };
}

/**
 * Waits for nodes that the provider has finished with. One bad machine does not prove a version bad, so it stalls and
 * never fails.
 */
export function awaitNodes(nodes: readonly Node[], context: UpgradeContext): UpgradeStep | undefined {
  const [oldest] = nodes.filter((node) => !isReady(node)).sort(byUnreadySince);
  if (!oldest) return undefined;
  const why = because('AwaitingHealth', `Node ${keyOf(oldest)} is not Ready.`);
  return waitThenStall(unreadySince(oldest) + timeoutOf(context.request), why, context);
}
