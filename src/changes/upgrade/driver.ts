import { snapshotRules } from '../../kube/snapshot.ts';
import type { Member } from '../../model/cluster.ts';
import { allow, type Rule } from '../../model/rbac.ts';
import type { Finding } from '../../model/reason.ts';
import { listNames } from '../../model/wording.ts';
import type { Driver, DriverContext, Usage } from '../driver.ts';
import { perform } from './actions.ts';
import { compareUpgrade } from './compare.ts';
import { decide } from './decide.ts';
import { freezeUpgrade } from './freeze.ts';
import { UpgradeObserver } from './observer.ts';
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
  readonly #observers = new Map<string, UpgradeObserver>();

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

  async permissions({ spec }: Usage<UpgradeSpec>): Promise<Rule[]> {
    const mayRollBack = spec.nodePools?.some(({ strategy }) => strategy === 'BlueGreen');
    return [
      ...snapshotRules,
      allow(['patch'], 'nodes'),
      allow(['create'], 'pods/eviction'),
      ...(mayRollBack ? [allow(['delete'], 'pods')] : []),
      // Helm's release records.
      allow(['get', 'list'], 'secrets'),
      { nonResourceURLs: ['/metrics'], verbs: ['get'] },
    ];
  }

  compare(cases: readonly UpgradeCase[], signal: AbortSignal) {
    return compareUpgrade(cases, this.#context, signal);
  }

  observe(job: UpgradeJob, wake: () => void, signal: AbortSignal): Promise<UpgradeObservation> {
    const observer = this.#observers.get(job.id) ?? new UpgradeObserver(job.id, this.#context);
    this.#observers.set(job.id, observer);
    return observer.observe(job, wake, signal);
  }

  act(job: UpgradeJob, action: UpgradeAction, signal: AbortSignal): Promise<UpgradeCheckpoint | undefined> {
    return perform(job, action, this.#context, signal).finally(
      () => 'ask' in action && this.#observers.get(job.id)?.doubt(),
    );
  }

  forget(jobId: string): void {
    this.#observers.get(jobId)?.stop();
    this.#observers.delete(jobId);
  }
}
