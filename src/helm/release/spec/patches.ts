import { z } from 'zod';
import { placeholderProblems } from '../../../model/expressions/substitution.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import { formatPath } from '../../../model/reporting/wording.ts';
import { refuseEncrypted } from '../../../model/secrets/sops.ts';
import { isMapping } from '../../../model/values/merge.ts';
import { parseAllYaml } from '../../../yaml/index.ts';
import { type Patch, patchTarget } from '../../spec/patch.ts';

const operations = z.array(
  z
    .strictObject({
      op: z.enum(
        ['add', 'remove', 'replace', 'move', 'copy', 'test'],
        'must be add, remove, replace, move, copy or test',
      ),
      path: z.string('is required').startsWith('/', 'must start with "/"'),
      from: z.string().optional(),
      value: z.unknown().optional(),
    })
    .refine((each) => 'value' in each || !['add', 'replace', 'test'].includes(each.op), 'needs a value')
    .refine(({ op, from }) => from || !['move', 'copy'].includes(op), 'needs from'),
);

const fields = z.strictObject({
  patch: z
    .string('must be text; write "patch: |" and the patch below it')
    .describe(
      'A strategic merge patch, or a list of JSON patch operations, as YAML text. Strings may have placeholders.',
    ),
  target: patchTarget
    .optional()
    .describe('The objects to patch. Without this, a strategic merge patch goes to the object that it names.'),
});
export type PatchSpec = z.infer<typeof fields>;

/** Returns one patch for each document of the text. Throws if Kustomize could not use one. */
export function parsePatch({ patch, target }: PatchSpec): Patch[] {
  const documents = parseAllYaml(patch, { uniqueKeys: true });
  if (documents.length === 0) throw new Error('is empty');
  return documents.map((document) => {
    refuseEncrypted('the patch', document);
    const [problem] = placeholderProblems(document);
    if (problem) throw new Error(`${formatPath(problem.path)}: ${problem.message}`);
    return { target, patch: Array.isArray(document) ? jsonPatchOf(document, target) : mergePatchOf(document, target) };
  });
}

function jsonPatchOf(document: unknown[], target: Patch['target']): Patch['patch'] {
  if (!target) throw new Error('is a JSON patch, which needs a target');
  if (document.length === 0) throw new Error('is empty');
  const { data, error } = operations.safeParse(document);
  if (data) return data;
  throw new Error(error.issues.map(({ path, message }) => `${formatPath(path)}: ${message}`).join('; '));
}

function mergePatchOf(document: unknown, target: Patch['target']): Patch['patch'] {
  if (!isMapping(document)) throw new Error('must be a YAML mapping, or a list of operations; it cannot name a file');
  if ('op' in document && 'path' in document)
    throw new Error('is a single operation; put "- " before it to make a list');
  const { apiVersion, kind, metadata } = document;
  if (!target && !(apiVersion && kind && Object(metadata).name))
    throw new Error('needs a target, or else apiVersion, kind and metadata.name');
  return document;
}

export const patchList = z
  .array(
    fields.superRefine((each, context) => {
      try {
        parsePatch(each);
      } catch (error) {
        context.addIssue({ code: 'custom', path: ['patch'], message: messageOf(error) });
      }
    }),
  )
  .optional();
