import { z } from 'zod';
import type { PatchSpec } from '../../../helm/release/spec/patches.ts';
import { patchTarget } from '../../../helm/spec/patch.ts';
import { escapePlaceholders } from '../../../model/expressions/substitution.ts';
import { toYaml } from '../../../yaml/index.ts';
import type { DeclaredRelease } from './declared.ts';
import { readEntries } from './files.ts';
import { hasReference } from './references.ts';

const jsonPatch = z.strictObject({
  target: patchTarget,
  patch: z.array(z.unknown()).optional(),
  path: z.undefined('is not supported; write the operations under patch').optional(),
});

/** Returns the patches in helmfile's order, which has the JSON patches first. */
export async function patchesOf(declared: DeclaredRelease): Promise<PatchSpec[]> {
  const patches: PatchSpec[] = [];
  for (const list of ['jsonPatches', 'strategicMergePatches'] as const) {
    for (const { documents, location } of await readEntries(declared, list)) {
      if (hasReference(documents)) location.refuse('has a ref+ value, and a patch cannot read a Secret; use a value');
      const converted =
        list === 'jsonPatches'
          ? [location.read(jsonPatch, documents[0]) ?? []].flat()
          : documents.map((patch) => ({ target: undefined, patch }));
      for (const { target, patch = [] } of converted)
        patches.push({ target, patch: toYaml(escapePlaceholders(patch)) });
    }
    const message = "helmfile also patches the chart's hooks and crds/, and Sluice does not.";
    if (declared.release[list]) declared.location.at(list).warn('ReleaseOptionDiffers', message);
  }
  return patches;
}
