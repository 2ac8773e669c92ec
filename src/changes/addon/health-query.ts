import type { Reach } from '../../kube/connections.ts';
import type { HealthQuery } from '../../kube/health/watch.ts';
import { timeoutOf } from '../../model/resources/change.ts';
import { healthMemoryOf } from './plan-health.ts';
import { isOwnWebhook } from './retries.ts';
import type { AddonJob } from './types.ts';

/** The part of a question about health that is the same for all of an addon's objects. */
export const healthCriteriaOf = (job: AddonJob, reach: Reach) =>
  ({
    settled: job.finished,
    rules: job.spec.health ?? [],
    cluster: job.cluster,
    memory: healthMemoryOf(job),
    isOwnWebhook: (webhook) => isOwnWebhook(job, webhook, reach),
    timeoutMs: timeoutOf(job),
    now: job.now,
  }) satisfies Partial<HealthQuery>;
