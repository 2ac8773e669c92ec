import { basename, dirname, join } from 'node:path';
import type { LocalDocument } from '../../changes/kind.ts';
import { formatProblem } from '../../model/reporting/errors.ts';
import { encryptedPart, isSopsFile, withoutSopsMetadata } from '../../model/secrets/sops.ts';
import type { Mistake } from '../../model/validation/schema-errors.ts';
import type { FileTree } from '../../sources/source.ts';
import { roundedIntegers } from '../../yaml/rounded-integers.ts';
import { type ParsedDocument, parseDocuments, problemInDocument } from '../documents.ts';
import type { Decryption, EncryptedDocument } from '../encrypted/decryption.ts';
import type { EncryptedFile } from '../encrypted/file.ts';
import { displayPath, namesIn, readTreeText } from '../files.ts';
import { isKustomization, kustomizationFiles } from './kustomize.ts';

/** This limit keeps a wrong path such as / from being read to its end. */
const maxEntries = 10_000;

/** Reads the manifests of a file, or of a folder and its subfolders. A folder with a kustomization is built instead. */
export class ManifestReader {
  readonly documents: LocalDocument[] = [];
  /** The absolute paths of the files that were used. */
  readonly files: string[] = [];
  isKustomized = false;
  readonly #tree: FileTree;
  readonly #decryption: Decryption;
  readonly #folders = new Set<string>();
  #entries = 0;

  constructor(tree: FileTree, decryption: Decryption) {
    this.#decryption = decryption;
    this.#tree = tree;
  }

  async read(path: string): Promise<void> {
    if ((await this.#tree.stat(path)).type === 'folder') await this.#readFolder(path);
    else if (isKustomization(basename(path))) await this.#build(dirname(path));
    else await this.#readFile(path);
    if (this.documents.length === 0) throw new Error('it holds no manifests');
  }

  async #readFolder(folder: string): Promise<void> {
    const real = await this.#tree.realPath(folder);
    if (this.#folders.has(real)) return;
    this.#folders.add(real);
    const names = (await namesIn(this.#tree, folder)).filter((name) => !name.startsWith('.'));
    this.#entries += names.length;
    if (this.#entries > maxEntries) throw new Error(`it holds more than ${maxEntries} files`);
    if (names.some(isKustomization)) return this.#build(folder);
    if (names.includes('Chart.yaml'))
      throw new Error(`${displayPath(this.#tree, folder)} is a chart, which goes under helmCharts`);
    for (const path of names.map((name) => join(folder, name))) {
      if ((await this.#tree.stat(path)).type === 'folder') await this.#readFolder(path);
      else if (/\.(ya?ml|json)$/i.test(path)) await this.#readFile(path);
    }
  }

  async #readFile(path: string): Promise<void> {
    this.files.push(path);
    const file = displayPath(this.#tree, path);
    for (const document of documentsIn(file, await readTreeText(this.#tree, path)))
      this.#add(this.#decryption.inOwnFile(document), (line) => `${file}:${line}`);
  }

  async #build(folder: string): Promise<void> {
    this.isKustomized = true;
    const inputs = [...(await kustomizationFiles(this.#tree, folder))];
    this.files.push(...inputs);
    if (!this.#tree.kustomize)
      throw new Error('Kustomize runs only on the command line; use what sluice render prints');
    const source = `what Kustomize builds from ${displayPath(this.#tree, folder)}`;
    // Kustomize passes ciphertext through like any text. Each value is then looked up in the file that it came from, which
    // is decrypted as it was written, so that its MAC still matches and no plaintext is written for Kustomize to read.
    const documents = documentsIn(source, await this.#tree.kustomize(folder)).map((document) => ({
      ...document,
      value: withoutSopsMetadata(document.value),
    }));
    const files = documents.some(({ value }) => encryptedPart(value)) ? await this.#encryptedAmong(inputs) : [];
    for (const document of documents) this.#add({ document, files }, (line) => `line ${line} of ${source}`);
  }

  async #encryptedAmong(paths: readonly string[]): Promise<EncryptedFile[]> {
    const files: EncryptedFile[] = [];
    for (const path of paths) {
      // A kustomization may also have a short patch or generator in place of a path.
      const text = await readTreeText(this.#tree, path).catch(() => '');
      if (isSopsFile(text)) files.push(this.#decryption.file(displayPath(this.#tree, path), text));
    }
    return files;
  }

  #add(encrypted: EncryptedDocument, placeOf: (line: number) => string): void {
    const { document } = encrypted;
    const [rounded] = roundedIntegers(document.value, document.numbers());
    if (rounded) throw new Error(formatProblem(problemInDocument(document, rounded)));
    this.documents.push({
      value: document.value,
      placeOf: (path) => placeOf(document.lineOf(path)),
      decryptedSecret: this.#decryption.manifest(encrypted),
    });
  }
}

function documentsIn(source: string, text: string): ParsedDocument[] {
  const { documents, problems } = parseDocuments(source, text, { keepsEncrypted: true });
  if (problems[0]) throw new Error(formatProblem(problems[0]));
  return documents;
}

/** Returns a mistake for each integer in a resource's inline manifests that Sluice would round. */
export const roundedInline = ({ value, numbers }: ParsedDocument): Mistake[] =>
  numbers().flatMap((number) => {
    const depth = number.path[3] === 'overrides' ? 5 : 3;
    if (number.path[1] !== 'manifests' || number.path[depth] !== 'inline') return [];
    const inline = number.path.slice(0, depth + 1).reduce((parent, key) => Object(parent)[key], value);
    return roundedIntegers(inline, [number]);
  });
