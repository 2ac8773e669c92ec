import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { generateIdentity, identityToRecipient } from 'age-encryption';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { findOrInstall } from '../../../src/sandbox/programs/install.ts';
import { whileInstalling } from '../guard/loopback-only.js';
import { installOptions } from '../sandbox/programs.ts';

const sopsPackage = {
  name: 'go-sops',
  programs: ['sops'],
  defaultVersion: '3.13.1',
  versionArgs: ['--version', '--disable-version-check'],
  downloads() {
    throw new Error('the tests install it with micromamba, mamba or conda');
  },
};

export const sopsProgram = async () =>
  (await whileInstalling(() => findOrInstall(sopsPackage, '3', installOptions))).sops;

/** Makes an age key. `encrypt` runs the real sops for it, and `env` is that of a user who has the key. */
export async function ageKey() {
  const program = await sopsProgram();
  const identity = await generateIdentity();
  const recipient = await identityToRecipient(identity);
  const encrypt = async (input, format = 'yaml', ...flags) => {
    const args = ['encrypt', `--age=${recipient}`, `--filename-override=file.${format}`, ...flags];
    return (await execa(program, args, { input, stripFinalNewline: false })).stdout;
  };
  return { identity, recipient, encrypt, env: { SLUICE_SOPS: program, SOPS_AGE_KEY: identity } };
}

/** Makes an OpenPGP key with the real gpg, whose home is a new folder in `folder`. */
export async function gpgKey(folder, { name = 'signer', passphrase = '' } = {}) {
  const env = { GNUPGHOME: join(folder, name) };
  mkdirSync(env.GNUPGHOME, { mode: 0o700, recursive: true });
  onTestFinished(() => execa('gpgconf', ['--kill', 'gpg-agent'], { env, reject: false }).then(() => {}));
  const flags = ['--batch', '--pinentry-mode=loopback', `--passphrase=${passphrase}`];
  const gpg = async (...args) =>
    Buffer.from(
      (await execa('gpg', [...flags, ...args], { env, encoding: 'buffer', stripFinalNewline: false })).stdout,
    );
  await gpg('--quick-generate-key', name, 'default', 'default', 'never');
  const [, fingerprint] = /^fpr:+(\w+)/m.exec(await gpg('--list-keys', '--with-colons'));
  return { name, fingerprint, env, gpg };
}
