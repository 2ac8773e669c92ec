// A path in `valuesFiles` may have placeholders. Every file that it could name is stored with the revision, and each
// cluster picks its own when it is rendered. So a cluster that joins later needs no access to the files.
import { z } from 'zod';
import type { Labelled } from '../../../model/expressions/expression.ts';
import {
  hasValidPlaceholders,
  SubstitutionError,
  substituteInText,
  textAroundPlaceholders,
} from '../../../model/expressions/substitution.ts';
import type { Mapping } from '../../../model/values/merge.ts';

const path = z.string().min(1).superRefine(hasValidPlaceholders).describe('It may have placeholders.');
const optional = z.boolean().optional().describe('A cluster for which the file does not exist goes without it.');

export const authoredValuesFile = z.union([path, z.strictObject({ path, optional })], {
  error: 'must be a path, or a mapping with path and with optional set to true or false',
});
export type AuthoredValuesFile = z.infer<typeof authoredValuesFile>;

/** One entry of `valuesFiles`, with the values of each file that its path matches. */
export const storedValuesFile = z.strictObject({
  path,
  optional,
  files: z.record(z.string(), z.record(z.string(), z.unknown()).superRefine(hasValidPlaceholders)),
});
export type StoredValuesFile = z.infer<typeof storedValuesFile>;

const depthOf = (text: string): number => text.split('/').length;

/** Returns the values of the entry's file for one cluster. Throws if that is missing and not optional. */
export function valuesOfFile({ path, optional, files }: StoredValuesFile, cluster: Labelled): Mapping | undefined {
  const filled = substituteInText(path, cluster);
  if (depthOf(filled) !== depthOf(textAroundPlaceholders(path).join('')))
    throw new SubstitutionError(
      `${path} gives ${filled} for cluster ${cluster.name}, but a placeholder in a path must not give a "/"`,
    );
  if (Object.hasOwn(files, filled)) return files[filled];
  if (optional) return undefined;
  throw new Error(
    `this revision has no values file ${filled} for cluster ${cluster.name}; add the file and apply again, or set optional on ${path}`,
  );
}
