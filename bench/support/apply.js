import { apply } from '../../src/operations/apply/apply.ts';
import { fromDirectory } from '../../src/sources/directory/directory.ts';
import { loadSource } from '../../test/support/inputs/bundles.ts';
import { listOf } from './resources.js';

/** Applies these resources in this process. Their charts' paths are relative to the working directory. */
export async function applyResources(runtime, items) {
  const source = fromDirectory({ paths: ['-'], stdin: [Buffer.from(listOf(items))] });
  return apply(runtime, { bundle: await loadSource(source, runtime.kinds) });
}
