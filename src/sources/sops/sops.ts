import type { Secret } from '../../model/resources/secret.ts';
import type { Decrypt } from '../source.ts';
import { runSops } from './program.ts';

interface SopsOptions {
  /** Sluice's own environment. The program is SLUICE_SOPS, or else the sops on PATH. */
  readonly env: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal;
}

const programOf = (env: NodeJS.ProcessEnv): string => env.SLUICE_SOPS || 'sops';

/** Decrypts as the user's own `sops decrypt` would: with their key files, agents, plugins and cloud logins. */
export function decryptWithOwnKeys({ env, signal }: SopsOptions): Decrypt {
  const withoutKey = 'none of your keys opens it; sops decrypt shows which ones it tried';
  return (encrypted, format) => runSops(encrypted, format, { program: programOf(env), env, withoutKey, signal });
}

/**
 * Decrypts with the entries `*.agekey` and `*.asc` of a Secret, and with nothing else. Throws if the Secret has no such
 * entry, or a bad one.
 *
 * A file names the keys that open it, and whoever wrote it may name any KMS, Vault address or age plugin. So sops's own
 * key handling is turned off, and sops asks a key service in this process. The private keys never leave the process.
 */
export async function decryptWithSecret(secret: Secret, { env, signal }: SopsOptions): Promise<Decrypt> {
  const [{ readKeys }, { withKeyService }] = await Promise.all([import('./keys.ts'), import('./key-service.ts')]);
  const keys = await readKeys(secret);
  const withoutKey = `no key of Secret ${secret.name} opens it; add one as a recipient, and run sops updatekeys`;
  const call = { program: programOf(env), env: { PATH: env.PATH }, withoutKey, signal };
  return (encrypted, format) =>
    withKeyService(keys, (address) =>
      runSops(encrypted, format, { ...call, flags: ['--enable-local-keyservice=false', `--keyservice=${address}`] }),
    );
}
