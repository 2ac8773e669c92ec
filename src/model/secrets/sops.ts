// Recognizes what SOPS has encrypted. What the loader does not decrypt must not reach a cluster as if it were the value.

import { formatPath } from '../reporting/wording.ts';
import type { FieldPath } from '../resources/resource.ts';
import { isMapping, type Mapping } from '../values/merge.ts';

export const sopsAdvice =
  'is encrypted with SOPS, but Sluice decrypts only the values files, manifests, Secrets and ConfigMaps that it reads as whole files';

const ciphertext = /^ENC\[AES256_GCM,data:[^,]*,iv:[^,]+,tag:[^,]+,type:\w+\]\s*$/;

export const isCiphertext = (value: unknown): value is string => typeof value === 'string' && ciphertext.test(value);

export const ciphertextsIn = (text: string): string[] => text.match(/ENC\[AES256_GCM,[\w+/=:,]*\]/g) ?? [];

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

/**
 * Returns a document without what SOPS has added to it: its metadata, and the comments of lists, which it writes as
 * items. A SopsSecret keeps both for its operator.
 */
export function withoutSopsMetadata(document: unknown): unknown {
  if (!isMapping(document) || document.kind === 'SopsSecret') return document;
  const { sops, ...rest } = document;
  if (isCiphertext(Object(sops).mac)) return withoutComments(rest);
  // Kustomize makes each line of an encrypted dotenv file a key, those of the metadata too.
  if (!isMapping(document.data) || !('sops_mac' in document.data)) return document;
  return {
    ...document,
    data: Object.fromEntries(Object.entries(document.data).filter(([key]) => !key.startsWith('sops_'))),
  };
}

function withoutComments(value: unknown): unknown {
  if (Array.isArray(value))
    return value.filter((item) => !(isCiphertext(item) && item.includes(',type:comment]'))).map(withoutComments);
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, withoutComments(part)]));
}

/** Throws if any part of a value is encrypted. `subject` names the value in the message. */
export function refuseEncrypted(subject: string, value: unknown): void {
  const path = encryptedPart(value);
  if (path) throw new Error(`${[subject, formatPath(path)].filter(Boolean).join(': ')} ${sopsAdvice}`);
}
