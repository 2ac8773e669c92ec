// Gets the files of a Source, from its host to a bundle. Nothing here writes to the store.
import { documentConverters } from '../../importers/index.ts';
import type { LoadedBundle } from '../../load/bundle.ts';
import { listFiles } from '../../load/files.ts';
import { load } from '../../load/load.ts';
import { InvalidInput, messageOf } from '../../model/reporting/errors.ts';
import { type Source, sourceType } from '../../model/resources/source.ts';
import { findGitHead } from '../../sources/git/repository.ts';
import { findOciHead } from '../../sources/oci/artifact.ts';
import type { RemoteHead, RemoteOptions } from '../../sources/remote.ts';
import { decryptWithSecret } from '../../sources/sops/sops.ts';
import { CannotDecrypt, type Decrypt, type FileTree, type SourceFiles } from '../../sources/source.ts';
import { requireSecret } from '../runtime/lookup.ts';
import type { Runtime } from '../runtime/runtime.ts';

export async function findHead(
  runtime: Runtime,
  { spec }: Source,
  where: Pick<RemoteOptions, 'folder' | 'limits'>,
): Promise<RemoteHead> {
  // A hub without its admission webhook stores what the schema would refuse, such as a local URL.
  const [issue] = sourceType.spec.safeParse(spec).error?.issues ?? [];
  if (issue) throw new Error(`${['spec', ...issue.path].join('.')} ${issue.message}`);
  const { secretRef } = spec.git ?? spec.oci ?? {};
  const options = {
    ...where,
    env: runtime.env,
    signal: runtime.signal,
    login: secretRef && (await requireSecret(runtime, secretRef)),
  };
  if (spec.git) return findGitHead(spec.git, options);
  if (spec.oci) return findOciHead(spec.oci, options);
  throw new Error('spec needs git or oci');
}

/** Loads the Source's paths. Throws InvalidInput if they are empty, which must never look like a wish to prune. */
export async function loadCheckout(runtime: Runtime, source: Source, tree: FileTree): Promise<LoadedBundle> {
  const { paths = ['.'], recursive, decryption } = source.spec;
  const decrypt = decryption ? await decryptionWith(runtime, decryption.secretRef) : withoutKeys;
  const files = { tree, paths, recursive, decrypt };
  await refuseEmptyPaths(files);
  const bundle = await load(files, { kinds: runtime.kinds, converters: documentConverters });
  const others = bundle.resources.filter(
    ({ type, resource }) => type !== sourceType || resource.metadata.name !== source.metadata.name,
  );
  if (source.spec.prune && others.length + bundle.problems.length === 0)
    throw new InvalidInput(`there are no resources in ${paths.join(', ')}, and a Source never prunes everything`);
  return bundle;
}

const withoutKeys: Decrypt = () => Promise.reject(new CannotDecrypt('the Source has no spec.decryption'));

async function decryptionWith(runtime: Runtime, secretRef: { name: string }): Promise<Decrypt> {
  try {
    return await decryptWithSecret(await requireSecret(runtime, secretRef), runtime);
  } catch (error) {
    throw new InvalidInput(`the Source's spec.decryption: ${messageOf(error)}`);
  }
}

async function refuseEmptyPaths(files: SourceFiles): Promise<void> {
  for (const path of files.paths) {
    const { type } = await files.tree.stat(path).catch((error) => {
      throw new InvalidInput(`the Source's spec.paths names ${path}: ${messageOf(error)}`);
    });
    if (type !== 'folder' || (await listFiles({ ...files, paths: [path] })).length > 0) continue;
    const hint = files.recursive ? '' : '; to read its subfolders, name them in spec.paths or set spec.recursive';
    throw new InvalidInput(`${path === '.' ? 'the root folder' : path} has no YAML or JSON file${hint}`);
  }
}
