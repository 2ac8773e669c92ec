import { createPublicKey } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { Refused } from '../../model/reporting/errors.ts';
import type { Secret } from '../../model/resources/secret.ts';
import { entriesEndingIn } from '../../model/resources/secret.ts';
import { redactSecretTexts } from '../../model/secrets/redact.ts';
import { inScratchFolder } from '../files/state-directory.ts';
import { dockerConfigFor } from '../network/docker-config.ts';
import { runProgram } from './programs.ts';

export interface SignedArtifact {
  /** `HOST/REPOSITORY@sha256:HEX`. A tag is refused, since it may move between the check and the download. */
  readonly reference: string;
  /** A Secret whose entries `*.pub` are public keys. A signature by any one of them is enough. */
  readonly keys: Secret;
  /** Without a password, cosign uses the Docker configuration that `env` leads to. */
  readonly login?: { readonly username?: string; readonly password?: string; readonly ca?: string };
  /** The registry has no TLS. */
  readonly plainHTTP?: boolean;
}

export interface CosignOptions {
  /** The program is SLUICE_COSIGN, or else the cosign on PATH. */
  readonly env: NodeJS.ProcessEnv;
  /** A folder for the files that cosign reads. It is created if it is missing. */
  readonly scratch: string;
  readonly signal: AbortSignal;
}

/** The artifact has no signature by a trusted key. Any other error means that the check could not be made. */
export class NotSigned extends Error {}

const timeoutMs = 60_000;

/** The key is the only trust. Without a root of its own, cosign would fetch that of the public Sigstore. */
const emptyTrustedRoot = JSON.stringify({ mediaType: 'application/vnd.dev.sigstore.trustedroot+json;version=0.1' });

/** cosign 3 writes a bundle, and cosign 2 a `.sig` tag. Left to itself, cosign ignores the tag if it finds any bundle. */
const formats = ['--new-bundle-format=true', '--new-bundle-format=false'];

/** cosign also lists attestations, such as the report of a failed scan. Those do not approve the artifact. */
const signatureTypes = ['https://sigstore.dev/cosign/sign/v1', 'cosign container image signature'];
const verifiedPayloads = z.array(z.object({ critical: z.object({ type: z.string() }) }));

/** cosign's words for a missing or wrong signature. Only some of these cases have an exit code of their own. */
const noSignature = /no signatures found|no matching (signatures|attestations)/;

/**
 * Checks that an OCI artifact is signed by one of the keys, and returns the name of that key. Only the registry is
 * contacted, and no transparency log. Throws NotSigned, or Refused if cosign is not installed.
 */
export async function verifyCosignSignature(artifact: SignedArtifact, options: CosignOptions): Promise<string> {
  const { reference, keys } = artifact;
  if (!/^[\w[][^@\s]*@sha256:[0-9a-f]{64}$/.test(reference)) throw new Error(`${reference} does not name a digest`);
  const publicKeys = publicKeysIn(keys);
  return inScratchFolder(options.scratch, 'cosign', (folder) =>
    findSigner(artifact, publicKeys, { ...options, folder }),
  );
}

async function findSigner(
  artifact: SignedArtifact,
  publicKeys: readonly [name: string, pem: string][],
  { folder, ...options }: CosignOptions & { folder: string },
): Promise<string> {
  const { reference, keys, login, plainHTTP } = artifact;
  const write = async (name: string, text: string): Promise<string> => {
    await writeFile(join(folder, name), text, { mode: 0o600 });
    return join(folder, name);
  };
  // These variables would make cosign look for signatures elsewhere, or set any of its flags.
  const env = Object.fromEntries(Object.entries(options.env).filter(([name]) => !name.startsWith('COSIGN_')));
  if (login?.password) {
    await write('config.json', dockerConfigFor(reference.split('/')[0] ?? '', login));
    env.DOCKER_CONFIG = folder;
  }
  const flags = [
    '--insecure-ignore-tlog',
    `--trusted-root=${await write('trusted-root.json', emptyTrustedRoot)}`,
    ...(plainHTTP ? ['--allow-http-registry'] : []),
    ...(login?.ca ? [`--registry-cacert=${await write('ca.crt', login.ca)}`] : []),
  ];
  for (const [name, pem] of publicKeys) {
    const key = `--key=${await write('key.pub', pem)}`;
    for (const format of formats)
      if (await isSigned(artifact, [...flags, key, format], { ...options, env })) return name;
  }
  throw new NotSigned(`${reference} has no cosign signature by a key of Secret ${keys.name}`);
}

function publicKeysIn(secret: Secret): [name: string, pem: string][] {
  const { name } = secret;
  const entries = entriesEndingIn(secret, '.pub');
  if (entries.length === 0) throw new Error(`Secret ${name} has no key whose name ends in .pub`);
  return entries.map(([key, text]) => {
    try {
      return [key, String(createPublicKey(text.trim()).export({ type: 'spki', format: 'pem' }))];
    } catch {
      throw new Error(`key "${key}" of Secret ${name} must be a public key in PEM, as cosign.pub is`);
    }
  });
}

async function isSigned(
  { reference, login }: SignedArtifact,
  flags: readonly string[],
  { env, signal }: CosignOptions,
): Promise<boolean> {
  const program = env.SLUICE_COSIGN || 'cosign';
  const args = ['verify', ...flags, '--', reference];
  const result = await runProgram(program, args, { env, timeoutMs, graceMs: 1000, signal });
  if (!result.failed)
    return verifiedPayloads
      .parse(JSON.parse(result.stdout))
      .some(({ critical }) => signatureTypes.includes(critical.type));
  if (result.code === 'ENOENT' || result.code === 'EACCES')
    throw new Refused(`cannot run "${program}"; install cosign 3 on PATH, or set SLUICE_COSIGN to its path`);
  if (result.timedOut) throw new Error(`cosign did not end within ${timeoutMs / 1000}s`);
  const cause = /^Error: (.*)/m.exec(result.stderr)?.[1] ?? `it ended with ${result.signal ?? result.exitCode}`;
  if (noSignature.test(cause)) return false;
  // A registry may redirect to an object store, with a signature in the query.
  const shown = redactSecretTexts(cause.replaceAll(/(https?:\/\/[^\s"?]*)\?[^\s"]*/g, '$1'), [login?.password ?? '']);
  throw new Error(`cosign cannot read the signatures of ${reference}: ${shown}`);
}
