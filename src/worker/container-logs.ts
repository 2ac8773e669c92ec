// Keeps the logs of failed containers, which a rollback or helm itself is about to delete.

import type { DeliveryRequest, Driver } from '../changes/driver.ts';
import { crashedFirst } from '../engine/records/failed-containers.ts';
import {
  crashKeyOf,
  type FailedContainer,
  type FailedContainerRecord,
  logSecretName,
} from '../model/kubernetes/failed-container.ts';
import { messageOf } from '../model/reporting/errors.ts';
import type { ChangeSpec } from '../model/resources/change.ts';
import type { FleetMember } from '../model/resources/cluster.ts';
import { toTimestamp } from '../model/resources/resource.ts';
import { markerOf } from '../model/secrets/inline-secret.ts';
import type { Store } from '../store/contract.ts';
import type { Clock } from '../system/time/clock.ts';
import { withDeadline } from '../system/time/deadline.ts';

/** Returns the end of a container's log, in which `secrets` are masked. The error says why there is none. */
export type ReadLog = (
  container: FailedContainer,
  where: { cluster: FleetMember; secrets: readonly string[]; signal: AbortSignal },
) => Promise<string>;

export interface ContainerLogOptions {
  readonly readLog: ReadLog;
  readonly store: Pick<Store, 'content' | 'secrets'>;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** A rollback waits for the logs, so a node that does not answer must not hold it for long. */
const timeoutMs = 20_000;

/** Reads and stores the logs of a few of the containers. It throws only on an abort: a record says why it has no log. */
export function storeLogs(
  containers: readonly FailedContainer[],
  { driver, request }: { driver: Driver; request: DeliveryRequest<ChangeSpec> },
  { readLog, store, clock, signal }: ContainerLogOptions,
): Promise<FailedContainerRecord[]> {
  let secrets: Promise<string[]> | undefined;
  const storeOne = async (container: FailedContainer): Promise<FailedContainerRecord> => {
    const record = { ...container, time: toTimestamp(clock.now()) };
    try {
      const log = await withDeadline(timeoutMs, signal, async (bounded) => {
        secrets ??= driver.secretsOf?.(request, bounded);
        return readLog(container, { cluster: request.cluster, secrets: (await secrets) ?? [], signal: bounded });
      });
      const name = logSecretName([request.id, request.target, request.edit, crashKeyOf(container)]);
      // Housekeeping spares a Secret with a recent marker, so it cannot remove this one before the Delivery names it.
      await store.content.put(markerOf(name));
      await store.secrets.put({ name, data: { log } });
      return { ...record, logSecret: name };
    } catch (error) {
      signal.throwIfAborted();
      return { ...record, whyNoLog: messageOf(error).slice(0, 300) };
    }
  };
  return Promise.all(crashedFirst(containers).map(storeOne));
}
