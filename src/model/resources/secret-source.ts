// A Secret that a change is rendered from may differ by cluster, and may be optional.
import { z } from 'zod';
import type { Labelled } from '../expressions/expression.ts';
import {
  hasPlaceholders,
  hasValidPlaceholders,
  SubstitutionError,
  substituteInText,
  textAroundPlaceholders,
} from '../expressions/substitution.ts';
import { type FieldPath, type Reference, resourceName } from './resource.ts';
import { secretKey, secretReference } from './secret.ts';

const nameProblem = (name: string): string | undefined => resourceName.safeParse(name).error?.issues[0]?.message;

function isNameWithPlaceholders(name: string, context: z.RefinementCtx): void {
  hasValidPlaceholders(name, context);
  const message = nameProblem(textAroundPlaceholders(name).join('x'));
  if (message) context.addIssue({ code: 'custom', message });
}

export const secretSource = z.strictObject({
  name: z.string().superRefine(isNameWithPlaceholders).describe('It may have placeholders.'),
  key: secretKey,
  optional: z
    .boolean()
    .optional()
    .describe('A cluster for which the Secret or its key does not exist goes without it.'),
});
export type SecretSource = z.infer<typeof secretSource>;

/** Fills in the name of a Secret for one cluster. Throws SubstitutionError if that gives no valid name. */
function secretNameFor(name: string, cluster: Labelled): string {
  if (!hasPlaceholders(name)) return name;
  const filled = substituteInText(name, cluster);
  const problem = nameProblem(filled);
  if (!problem) return filled;
  throw new SubstitutionError(`${name} gives "${filled}" for cluster ${cluster.name}, but a Secret's name ${problem}`);
}

export const secretSourceFor = (source: SecretSource, cluster: Labelled): SecretSource => ({
  ...source,
  name: secretNameFor(source.name, cluster),
});

/** Returns the reference that validation checks. A name with placeholders is checked by the revision's preflight. */
export const secretSourceReference = (source: SecretSource | undefined, path: FieldPath): Reference[] =>
  source && !source.optional && !hasPlaceholders(source.name) ? secretReference(source, path) : [];
