import type { LoadedBundle } from '../../load/bundle.ts';
import type { Problem } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { type Secret, standInText } from '../../model/resources/secret.ts';
import { isDecryptedSecretName } from '../../model/secrets/decrypted.ts';
import type { Runtime } from '../runtime/runtime.ts';

export const undecryptedProblems = ({ undecrypted = [] }: LoadedBundle): Problem[] =>
  undecrypted.map(({ file, cause }) => ({
    file,
    message: `is encrypted with SOPS, and cannot be decrypted: ${cause}`,
  }));

/**
 * Lets a command that stores nothing go on without the keys of encrypted files. A value that could not be decrypted is
 * taken from the stored Secret of the same name, and otherwise stays a stand-in.
 */
export async function assumeDecrypted({ store }: Runtime, bundle: LoadedBundle): Promise<LoadedBundle> {
  const { undecrypted = [], ...rest } = bundle;
  const stored = new Map<string, Secret | undefined>();
  for (const name of undecrypted.flatMap(({ secrets }) => secrets)) stored.set(name, await store.secrets.get(name));
  const secrets = bundle.secrets.map(({ name, data }) => {
    const known = Object.entries(stored.get(name)?.data ?? {}).filter(([key]) => data[key] === standInText);
    return { name, data: { ...data, ...Object.fromEntries(known) } };
  });
  const findings = undecrypted.map(({ file, cause, secrets: names }): Finding => {
    const consequence = !names.every((name) => stored.get(name))
      ? 'Its values are not stored yet, so a plan uses stand-ins for them.'
      : names.every(isDecryptedSecretName)
        ? 'Its encrypted values are the ones that were applied before.'
        : 'A plan assumes that the values of its Secrets have not changed.';
    const message = `This file was not decrypted: ${cause}. ${consequence}`;
    return { severity: 'Info', code: 'NotDecrypted', object: file, message };
  });
  return { ...rest, secrets, findings: [...bundle.findings, ...findings] };
}
