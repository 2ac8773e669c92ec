import { join, sep } from 'node:path';
import type { LocalFiles } from '../../changes/kind.ts';
import { formatProblem } from '../../model/reporting/errors.ts';
import type { FieldPath } from '../../model/resources/resource.ts';
import type { Secret, SecretKeyRef } from '../../model/resources/secret.ts';
import { isCiphertext, isSopsText, sopsAdvice } from '../../model/secrets/sops.ts';
import { canonicalJson, digestOf, generatedName } from '../../model/values/digest.ts';
import { isMapping, type Mapping, mergeMappings } from '../../model/values/merge.ts';
import type { FileTree, SourceFiles } from '../../sources/source.ts';
import { encodeFileSet, maxFileSetBytes, readArchive } from '../../system/files/file-set.ts';
import { plainCause, refuseLargerThan } from '../../system/files/read-text.ts';
import { type ParsedDocument, parseDocuments } from '../documents.ts';
import { Decryption } from '../encrypted/decryption.ts';
import { absolutePath, displayPath, readTreeText } from '../files.ts';
import { readChartFolder } from './chart-folder.ts';
import { ConfigMaps } from './config-maps.ts';
import { FileMatcher } from './file-matcher.ts';
import { ManifestReader } from './manifests.ts';

/**
 * Reads the charts, values, manifests and variables that resources refer to, and collects what must be stored for them.
 */
export class LocalFileReader {
  /** The content to store, by digest. */
  readonly content = new Map<string, Buffer>();
  /** The absolute paths of the files that served as values or manifests. */
  readonly usedFiles = new Set<string>();
  /** The Secrets made from environment variables, by name. */
  readonly secrets = new Map<string, Secret>();
  readonly configMaps: ConfigMaps;
  readonly decryption: Decryption;
  readonly #tree: FileTree;
  readonly #matcher: FileMatcher;
  readonly #env: NodeJS.ProcessEnv | undefined;

  constructor(documents: readonly ParsedDocument[], { tree, env, decrypt }: SourceFiles) {
    this.decryption = new Decryption(decrypt);
    this.configMaps = new ConfigMaps(documents);
    this.#tree = tree;
    this.#matcher = new FileMatcher(tree);
    this.#env = env;
  }

  /** Returns the reader for one resource of a file in `folder`. `owner` is the resource's kind and name. */
  forResource(folder: string, owner: readonly string[], report: (at: FieldPath, message: string) => void): LocalFiles {
    const reportFailure = (what: string, at: FieldPath, error: unknown) =>
      void report(at, `cannot use ${what}: ${plainCause(error)}`);
    const tryPath = <Result>(path: string, at: FieldPath, read: (absolute: string) => Promise<Result>) =>
      read(absolutePath(this.#tree, folder, path)).catch((error) => reportFailure(path, at, error));
    const tryLookup = <Result>(what: string, at: FieldPath, find: () => Result) => {
      try {
        return find();
      } catch (error) {
        return reportFailure(what, at, error);
      }
    };
    return {
      report,
      mapping: (path, at) => tryPath(path, at, (absolute) => this.#mapping(absolute)),
      matching: (path, at) => this.#matcher.match(folder, path).catch((error) => reportFailure(path, at, error)),
      storeFolder: (path, at, rules) => tryPath(path, at, (absolute) => this.#storeFolder(absolute, rules)),
      documents: (path, at) =>
        tryPath(path, at, (absolute) => this.#documents(absolute, absolutePath(this.#tree, folder))),
      keep: (value) => this.keep(Buffer.from(canonicalJson(value))),
      configMapText: (ref, at) => tryLookup(`ConfigMap ${ref.name}`, at, () => this.configMaps.text(ref)),
      configMapMapping: (ref, at) =>
        tryLookup(`ConfigMap ${ref.name}`, at, () =>
          this.#mappingIn(`ConfigMap ${ref.name}`, this.configMaps.text(ref)),
        ),
      configMapSecret: (ref, at) => tryLookup(`ConfigMap ${ref.name}`, at, () => this.#decryptedKey(ref)),
      secretFromEnvironment: (variable, at) =>
        tryLookup(`the variable ${variable}`, at, () => this.#secret(variable, owner)),
    };
  }

  keep(bytes: Buffer): string {
    this.content.set(digestOf(bytes), bytes);
    return digestOf(bytes);
  }

  #secret(variable: string, owner: readonly string[]): SecretKeyRef {
    const text = this.#env?.[variable];
    // A CI system passes a secret that it does not have as an empty variable.
    if (!text) throw new Error(`it is ${text === undefined ? 'not set' : 'empty'}`);
    if (isSopsText(text)) throw new Error(`it ${sopsAdvice}`);
    const name = generatedName('env', ...owner, variable);
    this.secrets.set(name, { name, data: { [variable]: text } });
    return { name, key: variable };
  }

  async #mapping(path: string): Promise<Mapping> {
    this.usedFiles.add(path);
    return this.#mappingIn(displayPath(this.#tree, path), await readTreeText(this.#tree, path));
  }

  #mappingIn(file: string, text: string): Mapping {
    const { documents, problems } = parseDocuments('', text, { keepsEncrypted: true });
    const [problem] = problems;
    if (problem) throw new Error(formatProblem({ field: `line ${problem.line}`, message: problem.message }));
    const layers = documents.map((document) => this.decryption.values(this.decryption.inOwnFile(document, file)));
    if (!layers.every(isMapping)) throw new Error('it must be a mapping of values');
    return mergeMappings(layers);
  }

  #decryptedKey(ref: { name: string; key: string }): SecretKeyRef | false {
    const text = this.configMaps.text(ref);
    return isCiphertext(text) && this.decryption.text(this.decryption.inOwnFile(this.configMaps.named(ref.name)), text);
  }

  async #documents(path: string, home: string): Promise<ManifestReader> {
    const reader = new ManifestReader(this.#tree, this.decryption);
    try {
      await reader.read(path);
    } finally {
      for (const file of reader.files) this.usedFiles.add(file);
    }
    if (!reader.isKustomized && join(home, sep).startsWith(join(path, sep)))
      throw new Error('the folder also contains this file; give the manifests a folder of their own');
    return reader;
  }

  async #storeFolder(
    path: string,
    { mustHave, ignoreFile }: { mustHave: string; ignoreFile?: string },
  ): Promise<string> {
    const tree = this.#tree;
    const { type, size } = await tree.stat(path);
    // The marker is checked first, so that a wrong path such as / is not read to its end.
    const hasMarker = type === 'folder' ? await tree.stat(join(path, mustHave)).then(Boolean, () => false) : true;
    if (!hasMarker) throw new Error(`it has no ${mustHave}`);
    refuseLargerThan(maxFileSetBytes, size);
    if (type !== 'folder' && !/\.(tgz|tar\.gz)$/.test(path)) throw new Error('it must be a folder or a .tgz');
    const files =
      type === 'folder' ? await readChartFolder(tree, path, ignoreFile) : await readArchive(await tree.read(path));
    if (!files.has(mustHave)) throw new Error(`it has no ${mustHave}`);
    return this.keep(encodeFileSet(files));
  }
}
