import type { OperationStatus, WriteOptions } from './operations.ts';

export interface ControlPlaneStatus extends OperationStatus {
  /** The oldest version that any member of the control plane runs. */
  readonly version: string;
}

/** The writes to a cluster's control plane. */
export interface ControlPlaneProvider {
  /** Upgrades the control plane, and leaves every pool as it is. */
  upgradeControlPlane(version: string, options: WriteOptions): Promise<void>;
}
