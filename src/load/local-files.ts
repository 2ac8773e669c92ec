import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { LocalFiles } from '../changes/kind.ts';
import { digestOf } from '../model/digest.ts';
import { formatProblem } from '../model/errors.ts';
import { isMapping, type Mapping, mergeMappings } from '../model/merge.ts';
import type { FieldPath } from '../model/resource.ts';
import { bundleArchive, bundleFolder, encodeBundle, maxBundleBytes } from '../system/bundle.ts';
import { parseEntries } from './documents.ts';
import { plainCause, readText } from './files.ts';

/** What loading has taken from beside the files. */
export class Gathered {
  /** By digest. */
  readonly content = new Map<string, Buffer>();
  /** Absolute paths of files that served as values. */
  readonly valuesFiles = new Set<string>();

  /** For the resources of a file in `folder`. */
  filesBeside(folder: string, report: (at: FieldPath, message: string) => void): LocalFiles {
    const attempt = <Result>(path: string, at: FieldPath, read: (absolute: string) => Promise<Result>) =>
      read(resolve(folder, path)).catch((error) => void report(at, `cannot use ${path}: ${plainCause(error)}`));
    return {
      report,
      mapping: (path, at) => attempt(path, at, (absolute) => this.#mapping(absolute)),
      bundle: (path, at, rules) => attempt(path, at, (absolute) => this.#bundle(absolute, rules)),
    };
  }

  async #mapping(path: string): Promise<Mapping> {
    this.valuesFiles.add(path);
    const { entries, problems } = parseEntries('', await readText(path));
    const [problem] = problems;
    if (problem) throw new Error(formatProblem({ field: `line ${problem.line}`, message: problem.message }));
    const layers = entries.map(({ value }) => value);
    if (!layers.every(isMapping)) throw new Error('it must be a mapping of values');
    return mergeMappings(layers);
  }

  async #bundle(path: string, { mustHave, ignoreFile }: { mustHave: string; ignoreFile?: string }): Promise<string> {
    const entry = await stat(path);
    // Checked first, so that a wrong path such as / is not read to its end.
    const hasMarker = entry.isDirectory() ? await stat(resolve(path, mustHave)).then(Boolean, () => false) : true;
    if (!hasMarker) throw new Error(`it has no ${mustHave}`);
    if (entry.size > maxBundleBytes) throw new Error(`it is larger than ${maxBundleBytes / 1024 / 1024} MiB`);
    if (!entry.isDirectory() && !/\.(tgz|tar\.gz)$/.test(path)) throw new Error('it must be a folder or a .tgz');
    const bundle = entry.isDirectory()
      ? await bundleFolder(path, ignoreFile)
      : await bundleArchive(await readFile(path));
    if (!bundle.has(mustHave)) throw new Error(`it has no ${mustHave}`);
    const bytes = encodeBundle(bundle);
    this.content.set(digestOf(bytes), bytes);
    return digestOf(bytes);
  }
}
