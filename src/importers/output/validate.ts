import { load } from '../../load/load.ts';
import type { Resource } from '../../model/resources/resource.ts';
import type { ImportContext } from '../importer.ts';
import type { FieldLocation } from '../report.ts';

/** Loads a resource with its local files, as `apply` will. If that fails, this refuses the resource and returns false. */
export async function isLoadable(
  resource: Resource,
  location: FieldLocation,
  { kinds, files }: ImportContext,
): Promise<boolean> {
  async function* stdin(): AsyncIterable<Uint8Array> {
    yield Buffer.from(JSON.stringify(resource));
  }
  const { problems } = await load({ tree: files.tree, paths: ['-'], stdin: stdin() }, { kinds });
  for (const { field, message } of problems)
    location.refuse(`Sluice would refuse the ${resource.kind}: ${field ? `${field}: ` : ''}${message}`);
  return problems.length === 0;
}
