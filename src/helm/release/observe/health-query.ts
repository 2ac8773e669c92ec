import type { AddonRequest } from '../../../changes/addon/spec/types.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import type { HealthQuery } from '../../../kube/health/watch.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { isOwnWebhook } from '../act/retries.ts';
import { healthMemoryOf } from '../decide/evidence.ts';

/** The part of a question about health that is the same for all of an addon's objects. */
export const healthCriteriaOf = (request: AddonRequest, reach: KubeSession) =>
  ({
    settled: request.finished,
    rules: request.spec.health ?? [],
    cluster: request.cluster,
    memory: healthMemoryOf(request),
    isOwnWebhook: (webhook) => isOwnWebhook(request, webhook, reach),
    timeoutMs: timeoutOf(request),
    now: request.now,
  }) satisfies Partial<HealthQuery>;
