import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Secret } from '../../model/resources/secret.ts';
import { entriesEndingIn } from '../../model/resources/secret.ts';
import { runProgram } from '../../system/process/programs.ts';
import type { RemoteOptions } from '../remote.ts';
import { type GitSettings, isolatedGit } from './git.ts';
import { writePrivateFile } from './transport.ts';

/** Throws unless one of the keys has signed the commit that was fetched, or the tag by which it was fetched. */
export async function verifySignature(
  { commit, tag }: { commit: string; tag?: string },
  keys: Secret,
  options: RemoteOptions,
): Promise<void> {
  const git = isolatedGit(options);
  const trusting = await trustOnly(keys, options);
  const succeeds = (...args: string[]) =>
    git(args, trusting).then(
      () => true,
      () => false,
    );
  if (await succeeds('verify-commit', commit)) return;
  // A signature covers the name inside the tag. Anyone who can push could give an old signed tag a higher version.
  const header = (await git(['cat-file', '-p', 'FETCH_HEAD'])).split('\n\n')[0] ?? '';
  if (tag && header.split('\n').includes(`tag ${tag}`) && (await succeeds('verify-tag', 'FETCH_HEAD'))) return;
  options.signal.throwIfAborted();
  const subject = tag ? `neither tag ${tag} nor its commit has a` : 'the commit has no';
  throw new Error(`${subject} valid signature by a key in Secret ${keys.name}`);
}

/** Returns the settings under which git knows these keys and no others. */
async function trustOnly(keys: Secret, { folder, env, limits, signal }: RemoteOptions): Promise<GitSettings> {
  const [pgpKeys, sshKeys] = [entriesEndingIn(keys, '.asc'), entriesEndingIn(keys, '.sshpub')];
  if (pgpKeys.length + sshKeys.length === 0)
    throw new Error(`Secret ${keys.name} has no key that ends in .asc or .sshpub`);

  const GNUPGHOME = join(folder, 'signers');
  await mkdir(GNUPGHOME, { mode: 0o700 });
  // gpg would start an agent, which outlives it. Public keys need none.
  await writePrivateFile(GNUPGHOME, 'gpg.conf', 'no-autostart');
  for (const [name, input] of pgpKeys) {
    const run = { env: { PATH: env.PATH, GNUPGHOME }, input, timeoutMs: limits.timeoutMs, graceMs: 1000, signal };
    const { failed, code } = await runProgram('gpg', ['--batch', '--import'], run);
    if (code === 'ENOENT') throw new Error('gpg is not installed; put it on the PATH of Sluice');
    if (failed) throw new Error(`${name} in Secret ${keys.name} is not a PGP public key`);
  }

  const signers = sshKeys.flatMap(([name, text]) => {
    const lines = text.match(/\b(sk-)?(ssh|ecdsa)-\S+ AAAA\S+/g);
    if (!lines) throw new Error(`${name} in Secret ${keys.name} is not an SSH public key`);
    return lines.map((line) => `* ${line}`);
  });
  const allowedSigners = await writePrivateFile(folder, 'allowed_signers', signers.join('\n'));
  return { env: { GNUPGHOME }, config: { 'gpg.ssh.allowedSignersFile': allowedSigners } };
}
