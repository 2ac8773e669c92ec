import pLimit from 'p-limit';
import { escapePlaceholders, mapStrings } from '../../model/expressions/substitution.ts';
import { messageOf, type Problem } from '../../model/reporting/errors.ts';
import type { FieldPath } from '../../model/resources/resource.ts';
import { type Secret, type SecretKeyRef, standInText } from '../../model/resources/secret.ts';
import {
  decryptedSecret,
  decryptedSecretNameFor,
  plaintextKey,
  valueReference,
} from '../../model/secrets/decrypted.ts';
import { ciphertextsIn, encryptedPart, isCiphertext, isSopsFile, sopsAdvice } from '../../model/secrets/sops.ts';
import { CannotDecrypt, type Decrypt } from '../../sources/source.ts';
import type { UndecryptedFile } from '../bundle.ts';
import type { ParsedDocument } from '../documents.ts';
import { EncryptedFile } from './file.ts';

const withoutKeys: Decrypt = () => Promise.reject(new CannotDecrypt('no keys are given for these files'));

/** A document, and the encrypted files that its ciphertext may come from. */
export interface EncryptedDocument {
  readonly document: ParsedDocument;
  readonly files: readonly EncryptedFile[];
}

/** A part of a document cannot be decrypted, whatever the keys are. */
export class EncryptedMistake extends Error {
  readonly problem: Problem;

  constructor({ file, lineOf }: ParsedDocument, path: FieldPath, message = `this value ${sopsAdvice}`) {
    super(`${file ? `${file}:` : 'line '}${lineOf(path)}: ${message}`);
    this.problem = { file, line: lineOf(path), message };
  }
}

/** A string of a document that is encrypted: as one value of a file, or in a Secret as a whole file. */
interface EncryptedString {
  readonly files: readonly EncryptedFile[];
  plaintext(): Promise<unknown>;
  /** What a plan without the key takes the plaintext to be. */
  readonly standIn: string;
}

const toBase64 = (bytes: Buffer | string): string => Buffer.from(bytes).toString('base64');

/**
 * Takes what SOPS has encrypted out of the documents being loaded. Each method gives the same references with and
 * without the key, and `finish` decrypts the Secrets that they refer to. The methods throw EncryptedMistake.
 */
export class Decryption {
  readonly #decrypt: Decrypt;
  readonly #files = new Map<string, EncryptedFile>();
  /** The Secrets that `finish` is to make, by name. */
  readonly #pending = new Map<string, { strings: EncryptedString[]; format(plaintexts: unknown[]): string }>();
  /** The files that could not be decrypted, each with the Secrets that have stand-ins because of it. */
  readonly #failures = new Map<EncryptedFile, { error: unknown; secrets: Set<string> }>();

  constructor(decrypt = withoutKeys) {
    this.#decrypt = decrypt;
  }

  file(name: string, text: string): EncryptedFile {
    const file = this.#files.get(text) ?? new EncryptedFile(name, text, this.#decrypt);
    this.#files.set(text, file);
    return file;
  }

  /** Pairs a document with its own file, if SOPS has encrypted that. */
  inOwnFile(document: ParsedDocument, name = document.file): EncryptedDocument {
    return { document, files: document.encryptedFile === undefined ? [] : [this.file(name, document.encryptedFile)] };
  }

  /** Returns Helm values with a reference in place of each encrypted one. */
  values(encrypted: EncryptedDocument): unknown {
    const { value } = encrypted.document;
    const strings = this.#stringsIn(encrypted);
    if (strings.size === 0) return value;
    const name = this.#defer([...strings.keys()], [...strings.values()], (plaintexts) => JSON.stringify(plaintexts));
    const indexes = new Map([...strings.keys()].map((text, index) => [text, index]));
    return mapStrings(value, (text) => {
      const index = indexes.get(text);
      return index === undefined ? text : valueReference(name, index, /type:(\w+)\]/.exec(text)?.[1] ?? 'str');
    });
  }

  /** Returns the name of the Secret that is to hold the whole object, or undefined if none of it is encrypted. */
  manifest(encrypted: EncryptedDocument): string | undefined {
    const { value } = encrypted.document;
    refuseEncryptedName(encrypted.document);
    const strings = this.#stringsIn(encrypted);
    if (strings.size === 0) return undefined;
    return this.#defer(value, [...strings.values()], (plaintexts) =>
      JSON.stringify(replaced(value, strings, escapePlaceholders(plaintexts))),
    );
  }

  /** Returns where the plaintext of one value of a document is to be stored. */
  text(encrypted: EncryptedDocument, ciphertext: string): SecretKeyRef {
    const string = this.#stringsIn(encrypted).get(ciphertext);
    const name = this.#defer(ciphertext, string ? [string] : [], ([plaintext]) => String(plaintext));
    return { name, key: plaintextKey };
  }

  /** Returns a Secret that is meant for the store, decrypted. Without the key, its values are stand-ins. */
  async secret(encrypted: EncryptedDocument): Promise<unknown> {
    const { value } = encrypted.document;
    refuseEncryptedName(encrypted.document);
    const strings = this.#stringsIn(encrypted);
    if (strings.size === 0) return value;
    const plaintexts = await this.#plaintextsFor(String(Object(value).metadata?.name), [...strings.values()]);
    return replaced(value, strings, plaintexts ?? [...strings.values()].map(({ standIn }) => standIn));
  }

  async finish(): Promise<{ secrets: Secret[]; problems: Problem[]; undecrypted: UndecryptedFile[] }> {
    const secrets = await pLimit(4).map(this.#pending, async ([name, { strings, format }]) => {
      const plaintexts = await this.#plaintextsFor(name, strings);
      return plaintexts
        ? decryptedSecret(name, format(plaintexts))
        : { name, data: { [plaintextKey]: standInText, checksum: standInText } };
    });
    const problems: Problem[] = [];
    const undecrypted: UndecryptedFile[] = [];
    for (const [{ name: file }, { error, secrets }] of this.#failures) {
      if (error instanceof CannotDecrypt) undecrypted.push({ file, cause: error.message, secrets: [...secrets] });
      else problems.push({ file, message: `cannot be decrypted: ${messageOf(error)}` });
    }
    return { secrets, problems, undecrypted: undecrypted.sort((a, b) => a.file.localeCompare(b.file)) };
  }

  #defer(identity: unknown, strings: EncryptedString[], format: (plaintexts: unknown[]) => string): string {
    const name = decryptedSecretNameFor(identity);
    // Two copies of a file share their ciphertext, and the MAC of each must be checked.
    const known = this.#pending.get(name)?.strings;
    const withCopies = strings.map((each, at) => ({
      ...each,
      files: [...new Set([...each.files, ...(known?.[at]?.files ?? [])])],
    }));
    this.#pending.set(name, { strings: withCopies, format });
    return name;
  }

  /** Returns undefined, and notes the cause, unless all the files that the strings come from can be decrypted. */
  async #plaintextsFor(secret: string, strings: readonly EncryptedString[]): Promise<unknown[] | undefined> {
    let isWhole = true;
    const fail = (files: Iterable<EncryptedFile>, error: unknown): undefined => {
      isWhole = false;
      for (const file of files)
        this.#failures.set(file, {
          error,
          secrets: (this.#failures.get(file)?.secrets ?? new Set<string>()).add(secret),
        });
    };
    const files = new Set(strings.flatMap((each) => each.files));
    for (const file of files) await file.bytes().catch((error) => fail([file], error));
    if (!isWhole) return undefined;
    return Promise.all(strings.map((each) => each.plaintext())).catch((error) => fail(files, error));
  }

  /** Finds the encrypted strings of a document, by their text. */
  #stringsIn({ document, files }: EncryptedDocument): Map<string, EncryptedString> {
    const strings = new Map<string, EncryptedString>();
    const { kind } = Object(document.value);
    if (kind === 'SopsSecret' || (files.length === 0 && !encryptedPart(document.value))) return strings;
    const rest = mapStrings(document.value, (text, path) => {
      const field = kind === 'Secret' && path.length === 2 ? path[0] : undefined;
      const string =
        valueIn(files, text, field) ?? this.#wholeFileIn(text, field, `${document.file} (${String(path[1])})`);
      if (string) strings.set(text, string);
      return string ? '' : text;
    });
    const unknown = encryptedPart(rest);
    if (unknown) throw new EncryptedMistake(document, unknown);
    return strings;
  }

  /** `field` is the field of a Secret that has the text. A whole file elsewhere is for its reader to decrypt. */
  #wholeFileIn(text: string, field: unknown, name: string): EncryptedString | undefined {
    const isBase64 = field === 'data';
    const decoded = isBase64 ? Buffer.from(text, 'base64').toString() : text;
    if ((!isBase64 && field !== 'stringData') || !isSopsFile(decoded)) return undefined;
    const file = this.file(name, decoded);
    const plaintext = async () => (await file.bytes()).toString(isBase64 ? 'base64' : 'utf8');
    return { files: [file], plaintext, standIn: standInFor(field) };
  }
}

const standInFor = (field: unknown): string => (field === 'data' ? toBase64(standInText) : standInText);

/**
 * Kustomize may have changed a value's form: a secretGenerator encodes the values of a dotenv file in base64, and a
 * replacement may put a value inside a longer text.
 */
function valueIn(candidates: readonly EncryptedFile[], text: string, field: unknown): EncryptedString | undefined {
  const isEncoded = field === 'data' && !isCiphertext(text);
  const decoded = isEncoded ? Buffer.from(text, 'base64').toString() : text;
  const ciphertexts = isSopsFile(decoded) ? [] : ciphertextsIn(decoded);
  const sources = ciphertexts.map((ciphertext) => candidates.filter((file) => file.has(ciphertext)));
  if (sources.length === 0 || sources.some((files) => files.length === 0)) return undefined;
  const plaintext = async () => {
    let whole = decoded;
    for (const [index, ciphertext] of ciphertexts.entries()) {
      const value = (await sources[index]?.[0]?.values())?.get(ciphertext);
      if (ciphertext === text) return value;
      whole = whole.replace(ciphertext, () => String(value));
    }
    return isEncoded ? toBase64(whole) : whole;
  };
  return { files: sources.flat(), plaintext, standIn: standInFor(field) };
}

function replaced(value: unknown, strings: ReadonlyMap<string, unknown>, plaintexts: readonly unknown[]): unknown {
  const byText = new Map([...strings.keys()].map((text, index) => [text, plaintexts[index]]));
  return mapStrings(value, (text) => (byText.has(text) ? byText.get(text) : text));
}

/** Plans and revisions show what an object is called, so its name cannot be a secret. */
export function refuseEncryptedName(document: ParsedDocument): void {
  const { apiVersion, kind, metadata } = Object(document.value);
  const path = encryptedPart({ apiVersion, kind, metadata: { name: metadata?.name, namespace: metadata?.namespace } });
  const message =
    "the object's kind or name is encrypted with SOPS, and must be readable; encrypt the file again with --encrypted-regex '^(data|stringData)$'";
  if (path) throw new EncryptedMistake(document, path, message);
}
