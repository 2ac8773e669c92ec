import { mapStrings } from '../expressions/substitution.ts';
import { type Secret, type SecretReader, standInText, withheld } from '../resources/secret.ts';
import { digestOf, digestOfJson } from '../values/digest.ts';
import { MissingInlineSecret } from './inline-secret.ts';

/*
 * What SOPS has encrypted in a values file or a manifest is decrypted into a Secret, and the change only refers to that
 * Secret. The Secret's name is derived from the ciphertext. So a change is the same with and without the key, and other
 * ciphertext makes a new revision, which is staged and rolled back like any other.
 */

const prefix = 'sluice-sops.';

export const plaintextKey = 'plaintext';

export const isDecryptedSecretName = (name: string): boolean => name.startsWith(prefix);

export const decryptedSecretNamesIn = (text: string): string[] => text.match(/sluice-sops\.[0-9a-f]{32}/g) ?? [];

export const decryptedSecretNameFor = (encrypted: unknown): string => prefix + digestOfJson(encrypted).slice(-32);

/** The checksum reveals an edit of the Secret, which would otherwise reach all stages at once. */
export const decryptedSecret = (name: string, plaintext: string): Secret => ({
  name,
  data: { [plaintextKey]: plaintext, checksum: digestOf(plaintext) },
});

/** Returns the JSON in a decrypted Secret, or undefined in a plan that has only a stand-in for it. */
export async function readDecrypted(name: string, secrets: SecretReader): Promise<unknown> {
  const { [plaintextKey]: text, checksum } = (await secrets.get(name))?.data ?? {};
  if (text === standInText) return undefined;
  if (text !== undefined && digestOf(text) === checksum) return JSON.parse(text);
  throw new MissingInlineSecret(
    `what SOPS decrypted was stored as Secret ${name}, which ${text === undefined ? 'is missing' : 'has been edited'}; apply the encrypted files again`,
  );
}

/**
 * Returns the text that takes an encrypted value's place among Helm values, so that values merge in the order in which
 * they were written. The Secret holds a list of values, and `type` is SOPS's name for the type of this one.
 */
export const valueReference = (name: string, index: number, type: string): string => `${name}/${index}/${type}`;

const reference = /^(sluice-sops\.[0-9a-f]{32})\/(\d+)\/(\w+)$/;

/** A stand-in has the type of its value, so that the chart's schema accepts it. */
const standIns: Record<string, unknown> = { int: 1, float: 1, bool: false };

/** Replaces each reference in `values` by what was decrypted, and lists those values. Throws MissingInlineSecret. */
export async function withDecryptedValues<Values>(
  values: Values,
  secrets: SecretReader,
): Promise<{ values: Values; decrypted: unknown[] }> {
  const lists = new Map<string, unknown>();
  for (const name of new Set(decryptedSecretNamesIn(JSON.stringify(values))))
    lists.set(name, await readDecrypted(name, secrets));
  const decrypted: unknown[] = [];
  const fill = (text: string): unknown => {
    const [, name, index, type = ''] = reference.exec(text) ?? [];
    if (name === undefined) return text;
    const list = lists.get(name);
    decrypted.push(Array.isArray(list) ? list[Number(index)] : (standIns[type] ?? withheld));
    return decrypted.at(-1);
  };
  return { values: lists.size > 0 ? (mapStrings(values, fill) as Values) : values, decrypted };
}
