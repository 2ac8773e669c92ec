import { devNull } from 'node:os';
import { execa } from 'execa';
import { CannotDecrypt, type SopsFormat } from '../source.ts';

/** This leaves the time to type a passphrase or to touch a hardware key. */
const timeoutMs = 120_000;

/** These exit codes are from sops's own `codes` package. */
const exitCodes = { macMismatch: 51, macNotFound: 52, couldNotRetrieveKey: 128 };

export interface SopsCall {
  readonly program: string;
  /** The program's whole environment. */
  readonly env: NodeJS.ProcessEnv;
  readonly flags?: readonly string[];
  /** What to say if no key opens the file. */
  readonly withoutKey: string;
  readonly signal?: AbortSignal;
}

/**
 * Runs `sops decrypt`. The file and its plaintext pass through pipes, and never touch the disk. sops stays in Sluice's
 * process group, so that it can ask for a passphrase on the terminal.
 */
export async function runSops(encrypted: string, format: SopsFormat, call: SopsCall): Promise<Buffer> {
  const { program, env, flags = [], withoutKey, signal } = call;
  // sops would otherwise look for a .sops.yaml in the working directory and above it.
  const args = [`--config=${devNull}`, 'decrypt', `--input-type=${format}`, `--output-type=${format}`, ...flags];
  const result = await execa(program, args, {
    env,
    extendEnv: false,
    input: encrypted,
    encoding: 'buffer',
    stripFinalNewline: false,
    timeout: timeoutMs,
    cancelSignal: signal,
    reject: false,
  });
  signal?.throwIfAborted();
  if (!result.failed) return Buffer.from(result.stdout);
  if (result.code === 'ENOENT' || result.code === 'EACCES')
    throw new CannotDecrypt(
      `cannot run "${program}"; install sops 3.10 or later on PATH, or set SLUICE_SOPS to its path`,
    );
  if (result.timedOut) throw new CannotDecrypt(`sops did not end within ${timeoutMs / 1000}s`);
  if (result.exitCode === exitCodes.couldNotRetrieveKey) throw new CannotDecrypt(withoutKey);
  // sops's own message has the MAC, which is a hash of the plaintext.
  if (result.exitCode === exitCodes.macMismatch || result.exitCode === exitCodes.macNotFound)
    throw new Error('its MAC does not match, so it was changed without sops; restore it, and change it with sops edit');
  const cause = Buffer.from(result.stderr).toString().replaceAll(/\s+/g, ' ').trim();
  throw new Error(`sops: ${cause || `it ended with ${result.signal ?? result.exitCode}`}`);
}
