// Sluice decrypts nothing, so what SOPS has encrypted must not reach a cluster as if it were the value.

import { formatPath } from '../reporting/wording.ts';
import type { FieldPath } from '../resources/resource.ts';
import { isMapping, type Mapping } from '../values/merge.ts';

export const sopsAdvice = 'is encrypted with SOPS, and Sluice does not decrypt; decrypt it first with sops --decrypt';

const ciphertext = /^ENC\[AES256_GCM,data:[^,]*,iv:[^,]+,tag:[^,]+,type:\w+\]\s*$/;

/** Returns whether SOPS wrote this file. Each of its formats (YAML, JSON, dotenv, INI) has an encrypted `mac`. */
export const isSopsFile = (text: string): boolean => /mac"? *[:=] *"?ENC\[AES256_GCM,/.test(text);

/** Returns whether the value of a Secret's key is encrypted, as one value or as a whole file. */
export const isSopsText = (text: string): boolean => ciphertext.test(text) || isSopsFile(text);

/**
 * Returns the path of the first part of a value that SOPS has encrypted. A SopsSecret is passed over, because an
 * operator in the cluster decrypts it. So is a whole encrypted file in a string outside a Secret, which is for its
 * reader to decrypt.
 */
export function encryptedPart(value: unknown): FieldPath | undefined {
  if (typeof value === 'string') return ciphertext.test(value) ? [] : undefined;
  if (typeof value !== 'object' || value === null) return undefined;
  if (isMapping(value) && value.kind === 'SopsSecret') return undefined;
  for (const [key, part] of Object.entries(value)) {
    const path = encryptedPart(part);
    if (path) return [Array.isArray(value) ? Number(key) : key, ...path];
  }
  return isMapping(value) && value.kind === 'Secret' ? encryptedKey(value) : undefined;
}

function encryptedKey({ data, stringData }: Mapping): FieldPath | undefined {
  for (const [key, text] of Object.entries(stringData ?? {}))
    if (typeof text === 'string' && isSopsText(text)) return ['stringData', key];
  for (const [key, text] of Object.entries(data ?? {}))
    if (typeof text === 'string' && isSopsText(Buffer.from(text, 'base64').toString())) return ['data', key];
  return undefined;
}

/** Throws if any part of a value is encrypted. `subject` names the value in the message. */
export function refuseEncrypted(subject: string, value: unknown): void {
  const path = encryptedPart(value);
  if (path) throw new Error(`${[subject, formatPath(path)].filter(Boolean).join(': ')} ${sopsAdvice}`);
}
