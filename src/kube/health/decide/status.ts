// These functions read the parts of an object that many kinds have in common.

import { type Conditioned, conditionOf } from '../../../model/kubernetes/conditions.ts';
import { progressing } from '../../../model/kubernetes/health.ts';
import type { KubeCondition, KubeObject } from '../../../model/kubernetes/objects.ts';

/** Some operators write `true` in place of `True`. */
export const isTrue = (condition: KubeCondition | undefined): boolean =>
  String(condition?.status).toLowerCase() === 'true';

export const reasonAndMessage = ({ reason, message }: { reason?: string; message?: string }): string =>
  [reason, message].filter(Boolean).join(': ');

export const withCause = (sentence: string, cause: string | undefined): string =>
  cause ? `${sentence} (${cause})` : sentence;

/** Returns text such as `Programmed is False (Invalid: no such certificate)`. */
export const describeCondition = (condition: KubeCondition): string =>
  withCause(`${condition.type} is ${condition.status}`, reasonAndMessage(condition));

export const notYetObserved = progressing('its controller has not seen the change yet');

/** Returns when a field of the object's spec was last written, by the API server's clock. */
export function writtenAt({ metadata: { managedFields } }: KubeObject, field: string): string | undefined {
  const writes: { time?: string; fieldsV1?: { 'f:spec'?: object } }[] = Array.isArray(managedFields)
    ? managedFields
    : [];
  return writes
    .flatMap(({ time, fieldsV1 }) => (time && `f:${field}` in (fieldsV1?.['f:spec'] ?? {}) ? time : []))
    .sort()
    .at(-1);
}

/** Watches drop `managedFields` to save memory, except from the objects that `writtenAt` is asked about. */
export const needsManagedFields = (object: KubeObject): boolean =>
  Object(object.spec).jobTemplate !== undefined ||
  conditionOf(object as { status?: Conditioned }, 'Progressing')?.reason === 'ProgressDeadlineExceeded';
