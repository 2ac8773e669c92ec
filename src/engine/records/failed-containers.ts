import {
  crashKeyOf,
  distinctCrashes,
  type FailedContainer,
  type FailedContainerRecord,
  hasExited,
} from '../../model/kubernetes/failed-container.ts';
import type { DeliveryStatus } from '../../model/resources/delivery.ts';
import { statusForEdit } from '../edits/record.ts';

const isRollingBack = (status: DeliveryStatus): boolean =>
  [status, statusForEdit(status.work?.edit, status)].some(({ wanted }) => wanted?.intent === 'Restore');

/** Returns the failed containers of the present work. A rollback also has those of the failure that led to it. */
export const presentFailedContainers = (status: DeliveryStatus): FailedContainerRecord[] =>
  (status.failedContainers ?? []).filter(({ duringRollback = false }) => duringRollback === isRollingBack(status));

/** Replaces the failed containers of the present work. */
export function withFailedContainers(
  status: DeliveryStatus,
  records: readonly FailedContainerRecord[],
): DeliveryStatus {
  const present = presentFailedContainers(status);
  const all = [
    ...(status.failedContainers ?? []).filter((each) => !present.includes(each)),
    ...records.map((each) => ({
      ...each,
      revision: status.wanted?.revision,
      duringRollback: isRollingBack(status) || undefined,
    })),
  ];
  return { ...status, failedContainers: all.length > 0 ? all : undefined };
}

const maxContainers = 5;

/** Returns the few containers whose logs are worth keeping. */
export const crashedFirst = (containers: readonly FailedContainer[]): FailedContainer[] =>
  distinctCrashes([...containers.filter(hasExited), ...containers]).slice(0, maxContainers);

/** Returns whether a container has crashed in a way that the status does not record yet. */
export function hasNewCrash(containers: readonly FailedContainer[], status: DeliveryStatus): boolean {
  const known = presentFailedContainers(status).map(crashKeyOf);
  return crashedFirst(containers).some((each) => hasExited(each) && !known.includes(crashKeyOf(each)));
}

const isCrashOf = (crash: FailedContainer, { object, container }: FailedContainer): boolean =>
  hasExited(crash) && crash.object === object && crash.container === container;

/**
 * Returns the new records, with an earlier one wherever that says more. The kubelet may by now have removed the
 * container that crashed, and with it the exit code and the log. A container's first crash is kept too, since a later
 * one with another exit code is often only its consequence.
 */
export function bestRecords(
  records: readonly FailedContainerRecord[],
  status: DeliveryStatus,
): FailedContainerRecord[] {
  const earlier = presentFailedContainers(status);
  const saysMore = (old: FailedContainerRecord, record: FailedContainerRecord): boolean =>
    hasExited(record)
      ? crashKeyOf(old) === crashKeyOf(record) && !record.logSecret && old.logSecret !== undefined
      : isCrashOf(old, record);
  const best = records.map((record) => earlier.find((old) => saysMore(old, record)) ?? record);
  const firstCrashes = records.flatMap((record) => earlier.find((old) => isCrashOf(old, record)) ?? []);
  return distinctCrashes([...firstCrashes, ...best]);
}
