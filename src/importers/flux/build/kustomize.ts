// Runs Kustomize on a temporary copy of the files that a folder needs, so that nothing is written among the user's.
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { parseDocuments } from '../../../load/documents.ts';
import { displayPath, readTreeText } from '../../../load/files.ts';
import { isRemote, kustomizationFiles } from '../../../load/local/kustomize.ts';
import { formatProblem, messageOf, UserError } from '../../../model/reporting/errors.ts';
import { isMapping, type Mapping, textsIn } from '../../../model/values/merge.ts';
import { runKustomize } from '../../../sources/directory/kustomize.ts';
import { type FileTree, ForbiddenPath } from '../../../sources/source.ts';
import { decodeText } from '../../../system/files/decode-text.ts';
import { parseYaml, toYaml } from '../../../yaml/index.ts';
import type { InputFile } from '../objects.ts';
import { type Artifact, isOutside } from './artifact.ts';
import { type BuildSettings, kustomizationNameIn, resourcesIn, withSettings } from './kustomization-file.ts';

export interface BuildRequest {
  readonly artifact: Artifact;
  readonly folder: string;
  readonly settings: BuildSettings;
}

export interface Build {
  /** The YAML of each object, with the annotation that says where it comes from. */
  readonly texts: readonly string[];
  /** The user's files that were built, by their paths from the built folder. */
  readonly files: ReadonlyMap<string, InputFile>;
  /** Whether the user's own settings ask for that annotation. */
  readonly keepsOrigin: boolean;
  /** The addresses among the folder's own `resources`, which are left out of the build. */
  readonly remoteResources: readonly string[];
}

/** Where an artifact appears in a FileTree. */
const mountPoint = '/artifact';

/** Returns an artifact as a FileTree, in which the file `edited.path` has other content. */
function treeOf(artifact: Artifact, disk: FileTree, edited: { path: string; text: string }): FileTree {
  const inside = (path: string): string => {
    const below = relative(mountPoint, path) || '.';
    if (isOutside(below)) throw new ForbiddenPath("it is outside the source's files");
    return below;
  };
  const fileAt = async (path: string): Promise<string> =>
    (await artifact.file(inside(path))) ?? Promise.reject(new Error('no such file'));
  return {
    workingDirectory: mountPoint,
    async stat(path) {
      if (inside(path) === edited.path) return { type: 'file', size: edited.text.length };
      return (await artifact.names(inside(path))) ? { type: 'folder', size: 0 } : disk.stat(await fileAt(path));
    },
    async list(path) {
      const isEdited = inside(path) === dirname(edited.path);
      const name = isEdited ? relative(inside(path), edited.path) : await kustomizationNameIn(artifact, inside(path));
      // Only the kustomization of a folder is ever looked for.
      return name ? [{ name, isFolder: false }] : [];
    },
    realPath: async (path) => path,
    read: async (path) => (inside(path) === edited.path ? Buffer.from(edited.text) : disk.read(await fileAt(path))),
  };
}

export class Builder {
  readonly #disk: FileTree;
  readonly #env: NodeJS.ProcessEnv;
  readonly #files = new Map<string, InputFile>();

  constructor(disk: FileTree, env: NodeJS.ProcessEnv) {
    this.#disk = disk;
    this.#env = env;
  }

  /** Throws a UserError if Kustomize is not installed, and another error if the folder cannot be built. */
  async build(request: BuildRequest): Promise<Build> {
    const { artifact, folder } = request;
    if (!(await artifact.names(folder))) throw new Error('the source has no such folder');
    const name = await kustomizationNameIn(artifact, folder);
    const kustomization = await this.#kustomizationOf(request, name);
    const asked = textsIn(kustomization.buildMetadata);
    const remoteResources = textsIn(kustomization.resources).filter(isRemote);
    const text = toYaml({
      ...kustomization,
      ...(remoteResources.length > 0 && {
        resources: textsIn(kustomization.resources).filter((each) => !isRemote(each)),
      }),
      buildMetadata: [...new Set([...asked, 'originAnnotations'])],
    });
    const tree = treeOf(artifact, this.#disk, { path: join(folder, name ?? 'kustomization.yaml'), text });
    const files = new Map<string, InputFile>();
    const copy = await mkdtemp(join(tmpdir(), 'sluice-flux-'));
    try {
      for (const [path, bytes] of await inputsOf(tree, join(mountPoint, folder))) {
        const original = await artifact.file(path);
        if (original) files.set(relative(folder, path), await this.#read(original));
        await mkdir(dirname(join(copy, path)), { recursive: true });
        await writeFile(join(copy, path), bytes);
      }
      // Flux lets a kustomization read files above its own folder.
      const yaml = await runKustomize(join(copy, folder), this.#env, ['--load-restrictor=LoadRestrictionsNone']);
      const texts = `${yaml}\n`.split(/^---\n/m).filter((each) => each.trim() !== '');
      return { texts, files, remoteResources, keepsOrigin: asked.includes('originAnnotations') };
    } catch (error) {
      if (error instanceof UserError) throw error;
      const message = messageOf(error).replaceAll(`${copy}/`, '');
      throw new Error(this.#syntaxErrorIn(message, files) ?? message);
    } finally {
      await rm(copy, { recursive: true, force: true });
    }
  }

  /** Returns the line and the mistake of a file that Kustomize complains of, which it does not say plainly itself. */
  #syntaxErrorIn(message: string, files: Build['files']): string | undefined {
    const [problem] = [...files.values()].flatMap(({ path = '', text }) =>
      /\.ya?ml$/.test(path) && message.includes(basename(path))
        ? parseDocuments(displayPath(this.#disk, path), text, { keepsEncrypted: true }).problems
        : [],
    );
    return problem && formatProblem(problem);
  }

  async #kustomizationOf({ artifact, folder, settings }: BuildRequest, name: string | undefined): Promise<Mapping> {
    const components: string[] = [];
    for (const component of settings.components ?? [])
      if (!settings.ignoreMissingComponents || (await artifact.names(join(folder, component))))
        components.push(component);
    const path = name && (await artifact.file(join(folder, name)));
    const own = path ? await this.#mappingIn(path) : { resources: await resourcesIn(artifact, folder) };
    return withSettings(own, { ...settings, components });
  }

  async #mappingIn(path: string): Promise<Mapping> {
    const file = displayPath(this.#disk, path);
    const { text } = await this.#read(path);
    const [problem] = parseDocuments(file, text).problems;
    if (problem) throw new Error(formatProblem(problem));
    const value = parseYaml(text) ?? {};
    if (!isMapping(value)) throw new Error(`${file} must be a mapping`);
    return value;
  }

  async #read(path: string): Promise<InputFile> {
    const known = this.#files.get(path);
    if (known) return known;
    const text = await readTreeText(this.#disk, path);
    const { documents, problems } = parseDocuments(displayPath(this.#disk, path), text, { keepsEncrypted: true });
    const file = { path, text, documents: problems.length > 0 ? [] : documents };
    this.#files.set(path, file);
    return file;
  }
}

/** Returns the files that Kustomize will read, by their paths in the artifact. It reports a missing one itself. */
async function inputsOf(tree: FileTree, folder: string): Promise<Map<string, Buffer>> {
  const inputs = new Map<string, Buffer>();
  const paths = await kustomizationFiles(tree, folder);
  for (const path of paths) {
    const bytes = await tree.read(path).catch(() => undefined);
    if (!bytes) continue;
    inputs.set(relative(mountPoint, path), bytes);
    // The configuration of a built-in transformer or generator names files too, from the kustomization that lists it.
    if (!bytes.includes('apiVersion: builtin')) continue;
    const named = textsIn(parseDocuments(path, decodeText(bytes)).documents.map(({ value }) => value));
    for (let base = dirname(path); base.startsWith(mountPoint); base = dirname(base))
      for (const each of named) paths.add(resolve(base, each.replace(/^[^=]*=/, '')));
  }
  return inputs;
}
