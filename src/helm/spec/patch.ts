import { z } from 'zod';

const pattern = (what: string) => z.string().optional().describe(`A regular expression for the whole ${what}.`);

/** Selects objects as the `target` of a Kustomize patch does. */
export const patchTarget = z.strictObject({
  group: pattern('API group'),
  version: pattern('API version'),
  kind: pattern('kind'),
  name: pattern('name'),
  namespace: pattern('namespace, as the chart writes it'),
  labelSelector: z.string().optional().describe('Labels, as in kubectl: a=b,c!=d,e in (f,g)'),
  annotationSelector: z.string().optional().describe('Annotations, in the same form.'),
});

/** A patch that has been parsed, so that a placeholder in it can never become structure. */
export interface Patch {
  readonly target?: z.infer<typeof patchTarget>;
  /** A strategic merge patch, or the operations of a JSON patch. */
  readonly patch: Record<string, unknown> | readonly Record<string, unknown>[];
}
