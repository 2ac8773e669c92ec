import { ciphertextsIn, isCiphertext, withoutSopsMetadata } from '../../model/secrets/sops.ts';
import type { Decrypt, SopsFormat } from '../../sources/source.ts';
import { readYaml, YamlError } from '../../yaml/index.ts';
import { roundedIntegers } from '../../yaml/rounded-integers.ts';

/** A file that SOPS has encrypted. It is decrypted once, when its plaintext is first needed. */
export class EncryptedFile {
  /** The file's name, for messages. */
  readonly name: string;
  readonly #text: string;
  readonly #decrypt: Decrypt;
  readonly #ciphertexts: ReadonlySet<string>;
  #bytes: Promise<Buffer> | undefined;
  #values: Promise<Map<string, unknown>> | undefined;

  constructor(name: string, text: string, decrypt: Decrypt) {
    this.name = name;
    // Git on Windows may have added carriage returns, which sops would take as part of a dotenv value.
    this.#text = text.replaceAll('\r\n', '\n');
    this.#decrypt = decrypt;
    this.#ciphertexts = new Set(ciphertextsIn(text));
  }

  has(ciphertext: string): boolean {
    return this.#ciphertexts.has(ciphertext);
  }

  /** Returns the whole plaintext. Throws as `Decrypt` does. */
  bytes(): Promise<Buffer> {
    this.#bytes ??= this.#decrypt(this.#text, formatOf(this.name, this.#text));
    return this.#bytes;
  }

  /** Returns the plaintext of each value, by its ciphertext. Throws as `Decrypt` does. */
  values(): Promise<ReadonlyMap<string, unknown>> {
    const parse = formatOf(this.name, this.#text) === 'dotenv' ? variablesIn : documentsIn;
    this.#values ??= this.bytes().then((bytes) => new Map(pairsOf(parse(this.#text), parse(bytes.toString()))));
    return this.#values;
  }
}

/** The text tells the format, since the name may be anything, such as `values.yaml.enc` or the key of a Secret. */
function formatOf(name: string, text: string): SopsFormat {
  if (/^sops_mac=/m.test(text)) return 'dotenv';
  if (/^\[sops\]$/m.test(text)) return 'ini';
  if (!text.trimStart().startsWith('{')) return 'yaml';
  return /^\s*\{\s*"data":\s*"ENC\[[^"]*",\s*"sops":/.test(text) && !name.endsWith('.json') ? 'binary' : 'json';
}

const variablesIn = (text: string): Record<string, string> =>
  Object.fromEntries(
    Array.from(text.matchAll(/^(?!#|sops_)([^=\n]+)=([^\n]*)/gm), ([, name = '', value = '']) => [name, value]),
  );

function documentsIn(text: string): unknown[] {
  return Array.from(readYaml(text), (document) => {
    // The parser's message may quote the plaintext.
    if (document instanceof YamlError) throw new Error('its plaintext is neither YAML nor JSON');
    const [rounded] = roundedIntegers(document.value, document.numbers([]));
    if (rounded) throw new Error(`${rounded.path.join('.')}: ${rounded.message}`);
    return withoutSopsMetadata(document.value);
  });
}

/** SOPS keeps a document's shape, so each ciphertext lies where the plaintext has its value. */
function pairsOf(encrypted: unknown, plain: unknown): [ciphertext: string, value: unknown][] {
  if (typeof encrypted === 'object' && encrypted !== null)
    return Object.entries(encrypted).flatMap(([key, part]) => pairsOf(part, Object(plain)[key]));
  if (!isCiphertext(encrypted)) return [];
  if (plain === undefined) throw new Error('its plaintext has another shape than the encrypted file');
  return [[encrypted, plain]];
}
