import type { DriverFor } from '../changes/drivers.ts';
import type { ChangeKind } from '../changes/kind.ts';
import type { AuditEvent } from '../model/reporting/report.ts';
import type { Onboarder } from '../onboarding/onboarder.ts';
import type { HeldLock, Membership, Store } from '../store/contract.ts';
import type { Clock } from '../system/time/clock.ts';
import type { NotificationReconcilerOptions } from './notifications/reconciler.ts';

export interface ControllerOptions {
  readonly store: Store;
  readonly clock: Clock;
  readonly kinds: readonly ChangeKind[];
  /** The drivers that resolve revisions. Those that deliver are the workers'. */
  readonly driverFor: DriverFor;
  /** Closes the connections that those drivers have opened. It is called when no revision is being resolved. */
  readonly disconnectDrivers?: () => Promise<void>;
  /** The leader's lock, which is checked before each write. */
  readonly lock?: HeldLock;
  readonly membership?: Membership;
  readonly onboarder?: Onboarder;
  readonly sender: NotificationReconcilerOptions['sender'];
  /** When this is set, the controller works on this cluster alone, and no rollout advances. */
  readonly only?: string;
  /** How long the objects of one commit may take to arrive. The default is no time at all. */
  readonly settleMs?: number;
  onEvent?(event: AuditEvent): void;
  /** This is called with each error after which the work is tried again. */
  onError(subject: string, error: unknown): void;
}
