// Finds the files of a source on this machine. Nothing is fetched.
import { join } from 'node:path';
import { displayPath, isFolder } from '../../../load/files.ts';
import type { FileTree } from '../../../sources/source.ts';
import type { FieldLocation } from '../../report.ts';
import {
  type BuiltObject,
  fluxKindOf,
  idOf,
  type ObjectIndex,
  type Reference,
  readSpec,
  seenFrom,
  titleOf,
  type WithSpec,
} from '../objects.ts';
import type { GitRepositorySpec } from '../schema/sources.ts';
import { artifactGeneratorSpec, bucketSpec, gitRepositorySpec, ociRepositorySpec } from '../schema/sources.ts';
import { type Artifact, combinedArtifact, folderArtifact, type Mount, withinRoot } from './artifact.ts';
import { type Checkout, repositoryOf } from './checkout.ts';
import { mountOf, splitAlias } from './generated-artifact.ts';

interface SourceContext {
  readonly tree: FileTree;
  readonly index: ObjectIndex;
  readonly checkout: Checkout;
  /** The absolute folders that `--checkout` gives, by `NAME` or `NAMESPACE/NAME`. */
  readonly givenFolders: ReadonlyMap<string, string>;
}

/** What some object wants of a source. */
export interface SourceUse {
  readonly source: Reference;
  /** A folder or file that the source must have. */
  readonly path: string;
  readonly at: FieldLocation;
  /** Whether the object is in the files that `-f` names, and so is likely to refer to their own repository. */
  readonly isEntry?: boolean;
}

/** `flux bootstrap` and the Flux Operator give this name to the repository that they sync. */
const bootstrapName = 'flux-system';

/** Returns the first of `folders` that has a folder at `path`. */
async function firstWith(tree: FileTree, folders: readonly string[], path: string): Promise<string | undefined> {
  for (const folder of folders) if (await isFolder(tree, join(folder, path))) return folder;
  return undefined;
}

export class Sources {
  readonly #context: SourceContext;
  readonly #roots = new Map<string, string>();
  /** The ArtifactGenerators, by the id of each ExternalArtifact that they make. */
  readonly #generators = new Map<string, BuiltObject>();
  readonly #beingCombined = new Set<string>();

  constructor(context: SourceContext) {
    this.#context = context;
  }

  addGenerators(objects: readonly BuiltObject[]): void {
    for (const generator of objects.filter((each) => fluxKindOf(each) === 'ArtifactGenerator'))
      for (const artifact of [Object(generator.value.spec).artifacts].flat()) {
        const reference = seenFrom(generator, { kind: 'ExternalArtifact', name: Object(artifact).name });
        this.#generators.set(idOf(reference), generator);
      }
  }

  /** Returns whether no further object could change what is known about a source. */
  isDeclared(source: Reference): boolean {
    const id = idOf(source);
    return this.#context.index.get(source) !== undefined || this.#generators.has(id) || this.#roots.has(id);
  }

  /** Returns the folder that `--checkout` gives for a source. */
  givenFolderOf({ name, namespace }: Reference): string | undefined {
    const { givenFolders } = this.#context;
    return givenFolders.get(`${namespace}/${name}`) ?? givenFolders.get(name);
  }

  /** Returns the files of a source, or refuses the use and returns undefined. */
  async artifactOf(use: SourceUse): Promise<Artifact | undefined> {
    const { source, at } = use;
    const generator = this.#generators.get(idOf(source));
    if (generator && !this.givenFolderOf(source))
      return this.#combined(use, () => this.#generatedMounts(generator, use));
    const root = await this.rootOf(use);
    if (!root)
      return at.refuse(
        `${titleOf(source)} does not seem to be this repository, and nothing is fetched; get its files, and add --checkout ${source.name}=FOLDER`,
      );
    const object = this.#context.index.use(source);
    if (!object) return folderArtifact(this.#context.tree, root);
    if (source.kind === 'GitRepository') {
      const repository = readSpec(object, gitRepositorySpec);
      return repository && this.#combined(use, () => this.#gitMounts(repository, root));
    }
    const declared = readSpec<{ ignore?: string }>(
      object,
      source.kind === 'OCIRepository' ? ociRepositorySpec : bucketSpec,
    );
    return declared && folderArtifact(this.#context.tree, root, declared.spec.ignore);
  }

  /** Returns the folder that stands for the root of a source, if there is one. */
  async rootOf(use: SourceUse): Promise<string | undefined> {
    const root = this.givenFolderOf(use.source) ?? this.#roots.get(idOf(use.source)) ?? (await this.#findRoot(use));
    if (root) this.#roots.set(idOf(use.source), root);
    return root;
  }

  /** Says whether a source is the repository that the user's files are in. Returns undefined if nothing shows that. */
  #isOwn(source: Reference): boolean | undefined {
    const { index, checkout } = this.#context;
    if (source.name === bootstrapName) return true;
    const url = source.kind === 'GitRepository' && Object(index.get(source)?.value.spec).url;
    const repository = typeof url === 'string' ? repositoryOf(url) : undefined;
    return repository && checkout.remotes.length > 0 ? checkout.remotes.includes(repository) : undefined;
  }

  async #findRoot({ source, path, at, isEntry }: SourceUse): Promise<string | undefined> {
    const { tree, checkout } = this.#context;
    const isOwn = this.#isOwn(source);
    const gitRoot = source.kind === 'GitRepository' && checkout.root;
    if (isOwn && gitRoot) return gitRoot;
    if (!(isOwn ?? isEntry) || withinRoot(path) === '.') return undefined;
    const root = await firstWith(tree, gitRoot ? [gitRoot] : checkout.folders, withinRoot(path));
    if (!root) return undefined;
    const message = `${titleOf(source)} is taken to be the folder ${displayPath(tree, root) || '.'}/ here. If it is not, use --checkout.`;
    at.note('FluxSourceAssumed', message, isOwn ? 'Info' : 'Warning');
    return root;
  }

  async #combined(
    { source, at }: SourceUse,
    find: () => Promise<(Mount | undefined)[]>,
  ): Promise<Artifact | undefined> {
    if (this.#beingCombined.has(idOf(source))) return at.refuse(`${titleOf(source)} includes itself`);
    this.#beingCombined.add(idOf(source));
    const mounts = await find();
    this.#beingCombined.delete(idOf(source));
    return mounts.every((each) => each !== undefined) ? combinedArtifact(mounts) : undefined;
  }

  async #gitMounts(repository: WithSpec<GitRepositorySpec>, root: string): Promise<(Mount | undefined)[]> {
    const { object, spec, at } = repository;
    this.#noteRevision(repository, root);
    const whole = folderArtifact(this.#context.tree, root, spec.ignore);
    const mounts: (Mount | undefined)[] = (spec.sparseCheckout ?? ['.'])
      .map(withinRoot)
      .map((path) => ({ source: whole, from: path, to: path }));
    for (const [index, include] of (spec.include ?? []).entries()) {
      const { name } = include.repository;
      const [from, to] = [withinRoot(include.fromPath ?? '.'), withinRoot(include.toPath ?? name)];
      const included = seenFrom(object, { kind: 'GitRepository', name });
      const source = await this.artifactOf({ source: included, path: from, at: at.at('include', index) });
      mounts.push(source && { source, from, to });
    }
    return mounts;
  }

  #noteRevision({ spec: { ref = {}, verify }, at }: WithSpec<GitRepositorySpec>, root: string): void {
    const { checkout } = this.#context;
    const { branch, ...pins } = ref;
    const isOtherBranch = root === checkout.root && branch && checkout.branch && branch !== checkout.branch;
    if (isOtherBranch || Object.keys(pins).length > 0)
      at.at('ref').warn(
        'FluxSourceAssumed',
        'The files are read as they are checked out. Check that this is the same revision.',
      );
    if (verify)
      at.at('verify').warn(
        'FluxSourceAssumed',
        'The files are read as they are checked out, and no signature is verified.',
      );
  }

  async #generatedMounts(generator: BuiltObject, use: SourceUse): Promise<(Mount | undefined)[]> {
    const { spec, at } = readSpec(generator, artifactGeneratorSpec) ?? {};
    if (!spec || !at) return [undefined];
    const position = spec.artifacts.findIndex(({ name }) => name === use.source.name);
    const mounts: (Mount | undefined)[] = [];
    for (const [index, copy] of (spec.artifacts[position]?.copy ?? []).entries()) {
      const copyAt = at.at('artifacts', position, 'copy', index);
      const { alias, path } = splitAlias(copy.from);
      const declared = spec.sources.find((each) => each.alias === alias);
      const folder = path.replace(/[^/]*([*?[{].*)?$/, '');
      const source = declared
        ? await this.artifactOf({ ...use, source: seenFrom(generator, declared), path: folder, at: copyAt.at('from') })
        : copyAt.at('from').refuse('must start with @ and the alias of one of the sources');
      mounts.push(source && (await mountOf(copy, source, copyAt)));
    }
    return mounts;
  }
}
