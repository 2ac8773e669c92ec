import { z } from 'zod';
import { suggest } from '../reporting/wording.ts';
import { labelKey, labels } from '../values/labels.ts';
import { convertedAnnotation, resolvedAnnotation } from './change.ts';
import { type Metadata, resourceName, rfc3339 } from './resource.ts';
import { pollRequestAnnotation, syncRequestAnnotation } from './source.ts';
import {
  deregisterAnnotation,
  isReturnAnnotation,
  killSwitch,
  pauseAnnotation,
  pauseReasonAnnotation,
  pauseUntilAnnotation,
  setByCommandAnnotation,
  switchedAddon,
} from './switches.ts';

/** This annotation holds the name given to `apply --set`, within which `--prune` works. */
export const setAnnotation = 'sluice.dev/set';

/** This annotation holds the controls that have been audited, and the events on their way to the audit log. */
export const auditAnnotation = 'sluice.dev/audit';

/** Sluice writes these annotations. In a file they are ignored, so that what `get` prints can be applied again. */
const ownAnnotations = [
  auditAnnotation,
  resolvedAnnotation,
  setAnnotation,
  setByCommandAnnotation,
  syncRequestAnnotation,
  pollRequestAnnotation,
];

const isOwnAnnotation = (key: string): boolean => ownAnnotations.includes(key) || isReturnAnnotation(key);

function annotationProblem(key: string, value: string): string | undefined {
  if (key === pauseReasonAnnotation || key === convertedAnnotation) return undefined;
  if (key === pauseUntilAnnotation)
    return rfc3339.safeParse(value).success ? undefined : 'must be a time such as 2027-01-31T18:00:00Z';
  if (key === pauseAnnotation || key === deregisterAnnotation || switchedAddon(key) !== undefined)
    return value === 'true' || value === 'false' ? undefined : 'must be "true" or "false"';
  const isOurs = /^([^/]+\.)?sluice\.dev\//.test(key);
  // An unknown annotation of ours would do nothing. It is refused, since its author would count on it.
  return isOurs && !isOwnAnnotation(key)
    ? `unknown annotation; ${suggest(key, [pauseAnnotation, pauseUntilAnnotation, pauseReasonAnnotation, killSwitch('addons', 'NAME')])}`
    : undefined;
}

const annotations = z.record(labelKey, z.string()).superRefine((given, context) => {
  for (const [key, value] of Object.entries(given)) {
    const message = annotationProblem(key, value);
    if (message) context.addIssue({ code: 'custom', path: [key], message });
  }
});

const setByServer = z.unknown().optional();

export const authoredMetadata = z.strictObject({
  name: resourceName,
  labels: labels.optional(),
  annotations: annotations.optional(),
  namespace: setByServer,
  uid: setByServer,
  resourceVersion: setByServer,
  generation: setByServer,
  creationTimestamp: setByServer,
  deletionTimestamp: setByServer,
  finalizers: setByServer,
  managedFields: setByServer,
});

export function userMetadata({ name, labels, annotations = {} }: z.infer<typeof authoredMetadata>): Metadata {
  const own = Object.entries(annotations).filter(([key]) => !isOwnAnnotation(key));
  return { name, labels, annotations: Object.fromEntries(own) };
}

/** Returns whether kubectl, Flux or Argo CD has set this label or annotation, which then comes from no file. */
export const isGitOpsToolKey = (key: string): boolean =>
  /^[^/]*(kubectl\.kubernetes\.io|fluxcd\.io|argoproj\.io)\//.test(key);
