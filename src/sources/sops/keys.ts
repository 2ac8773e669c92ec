import { armor, Decrypter } from 'age-encryption';
import { decrypt, type PrivateKey, readMessage, readPrivateKeys } from 'openpgp';
import type { Secret } from '../../model/resources/secret.ts';
import { entriesEndingIn } from '../../model/resources/secret.ts';

/** Each method returns the data key of a file from the armored text in its metadata, or throws if no key fits. */
export interface PrivateKeys {
  age(armored: string): Promise<Uint8Array>;
  pgp(armored: string): Promise<Uint8Array>;
}

/** Reads the entries `*.agekey` and `*.asc` of a Secret. A message names a bad entry, and never quotes it. */
export async function readKeys(secret: Secret): Promise<PrivateKeys> {
  const { name } = secret;
  const entries = entriesEndingIn(secret, '.agekey', '.asc');
  if (entries.length === 0) throw new Error(`Secret ${name} has no key whose name ends in .agekey or .asc`);
  const age = new Decrypter();
  const decryptionKeys: PrivateKey[] = [];
  for (const [key, text] of entries) {
    const subject = `key "${key}" of Secret ${name}`;
    if (key.endsWith('.agekey')) addIdentities(age, text, subject);
    else decryptionKeys.push(...(await pgpKeysIn(text, subject)));
  }
  return {
    age: (armored) => age.decrypt(armor.decode(armored)),
    async pgp(armoredMessage) {
      return (await decrypt({ message: await readMessage({ armoredMessage }), decryptionKeys, format: 'binary' })).data;
    },
  };
}

function addIdentities(age: Decrypter, text: string, subject: string): void {
  const lines = text.split('\n').map((line) => line.trim());
  const identities = lines.filter((line) => line !== '' && !line.startsWith('#'));
  const mistake = new Error(`${subject} must be what age-keygen writes; SSH keys and plugins are not supported`);
  if (identities.length === 0 || !identities.every((line) => line.startsWith('AGE-SECRET-KEY-'))) throw mistake;
  try {
    for (const identity of identities) age.addIdentity(identity);
  } catch {
    throw mistake;
  }
}

async function pgpKeysIn(text: string, subject: string): Promise<PrivateKey[]> {
  const keys = await readPrivateKeys({ armoredKeys: text }).catch(() => {
    throw new Error(`${subject} must be what gpg --export-secret-keys --armor writes`);
  });
  if (!keys.every((key) => key.isDecrypted())) throw new Error(`${subject} has a passphrase; export it without one`);
  return keys;
}
