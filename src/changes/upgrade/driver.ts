import type { Finding } from '../../model/reporting/reason.ts';
import { listNames } from '../../model/reporting/wording.ts';
import type { Member } from '../../model/resources/cluster.ts';
import type { Driver, DriverContext, Usage } from '../driver.ts';
import { Observers } from '../observers.ts';
import { actOnUpgrade } from './act.ts';
import { compareUpgrade } from './compare.ts';
import { decide } from './decide.ts';
import { freezeUpgrade } from './freeze.ts';
import { UpgradeObserver } from './observer.ts';
import { upgradeRules } from './permissions.ts';
import type { UpgradeSpec } from './schema.ts';
import type {
  UpgradeAction,
  UpgradeCase,
  UpgradeCheckpoint,
  UpgradeContent,
  UpgradeJob,
  UpgradeObservation,
} from './types.ts';

/** Upgrades control planes and node pools through each cluster's provider. */
export class UpgradeDriver
  implements Driver<UpgradeSpec, UpgradeContent, UpgradeObservation, UpgradeAction, UpgradeCheckpoint>
{
  readonly decide = decide;
  readonly #context: DriverContext;
  readonly #observers = new Observers((id) => new UpgradeObserver(id, this.#context));

  constructor(context: DriverContext) {
    this.#context = context;
  }

  freeze(spec: UpgradeSpec, signal: AbortSignal, clusters: readonly Member[]) {
    return freezeUpgrade(spec, clusters, { context: this.#context, signal });
  }

  /** What is wrong with one cluster stops that cluster, and not the revision. `compare` and `decide` find it. */
  async preflight({ unread = [] }: UpgradeContent): Promise<Finding[]> {
    const message = `The offer of ${listNames(unread, unread.length)} could not be read. Clusters there get only what the revision has for others.`;
    return unread.length > 0 ? [{ severity: 'Warning', code: 'OfferUnread', message }] : [];
  }

  compare(cases: readonly UpgradeCase[], signal: AbortSignal) {
    return compareUpgrade(cases, { context: this.#context, signal });
  }

  async permissions(usage: Usage<UpgradeSpec>) {
    return upgradeRules(usage);
  }

  observe(job: UpgradeJob, wake: () => void, signal: AbortSignal) {
    return this.#observers.of(job.id).observe(job, wake, signal);
  }

  act(job: UpgradeJob, action: UpgradeAction, signal: AbortSignal) {
    return actOnUpgrade(job, action, { context: this.#context, signal }).finally(
      () => 'ask' in action && this.#observers.of(job.id).distrust(),
    );
  }

  forget(jobId: string): void {
    this.#observers.forget(jobId);
  }
}
