import { defaultHelmLimits, helmLimitsWithin } from '../helm/program/limits.ts';
import type { Driver, DriverContext } from './driver.ts';
import type { ChangeKind } from './kind.ts';

export type DriverFor = (kind: ChangeKind) => Promise<Driver>;

/** Loads each kind's driver once, when it is first needed. */
export function lazyDrivers(context: DriverContext, helmMebibytes?: number): DriverFor {
  const helmLimits = context.helmLimits ?? (helmMebibytes ? helmLimitsWithin(helmMebibytes) : defaultHelmLimits());
  const drivers = new Map<ChangeKind, Promise<Driver>>();
  return (kind) => {
    const driver = drivers.get(kind) ?? kind.loadDriver({ ...context, helmLimits });
    drivers.set(kind, driver);
    return driver;
  };
}
