import { posix } from 'node:path';
import { Parser, type ReadEntry } from 'tar';
import type { Secret } from '../../model/resources/secret.ts';
import type { OciLocation } from '../../model/resources/source-location.ts';
import { type Commit, commitOf } from '../../model/values/commit.ts';
import { digestOf } from '../../model/values/digest.ts';
import { encodeLogin, loginInDockerConfig, type RegistryLogin } from '../../system/network/docker-config.ts';
import { RegistryClient } from '../../system/network/registry-client.ts';
import { verifyCosignSignature } from '../../system/process/cosign.ts';
import { type CheckoutEntry, checkoutTree } from '../checkout.ts';
import {
  checkoutGuard,
  type Download,
  highestTag,
  type RemoteHead,
  type RemoteOptions,
  tooLargeToDownload,
  trimmedLogin,
} from '../remote.ts';
import type { FileTree } from '../source.ts';

/** Asks the registry which artifact the location names. Its first layer is a .tgz of the files, as Flux pushes it. */
export async function findOciHead(location: OciLocation, options: RemoteOptions): Promise<RemoteHead> {
  const { url, plainHTTP, digest, semver, tag = 'latest' } = location;
  const { folder, env, limits, signal } = options;
  const login = loginFor(new URL(url).host, options.login);
  const auth = login.password && encodeLogin(login);
  const { timeoutMs, downloadBytes } = limits;
  const registry = new RegistryClient(url, {
    plainHTTP,
    auth,
    ca: login.ca,
    loginField: 'oci.secretRef',
    env,
    timeoutMs,
    signal,
  });
  // A tag cannot hold the "+" of a version, so "_" stands for it.
  const reference =
    digest ?? (semver ? highestTag(await registry.tags(), semver, (each) => each.replace('_', '+')) : tag);
  const { bytes, layers, annotations } = await registry.manifest(reference);
  const id = digestOf(bytes);
  if (digest && id !== digest) throw new Error(`the registry sent ${id} in place of ${digest}`);

  async function verify(keys: Secret): Promise<void> {
    const artifact = { reference: `${url.slice('oci://'.length)}@${id}`, plainHTTP, keys, login };
    // cosign must not find a Docker login of this machine.
    await verifyCosignSignature(artifact, {
      env: { ...env, DOCKER_CONFIG: folder, HOME: folder },
      scratch: folder,
      signal,
    });
  }

  async function download(): Promise<Download> {
    const [first] = layers ?? [];
    if (!first) throw new Error(`${reference} has no layer; it may be an index of several images`);
    if (first.size > downloadBytes) throw tooLargeToDownload(limits);
    const archive = await registry.blob(first.digest, downloadBytes);
    if (digestOf(archive) !== first.digest) throw new Error(`the registry sent a damaged layer for ${reference}`);
    return {
      commit: describeArtifact(id, reference, annotations ?? {}),
      verify,
      checkOut: () => unpack(archive, options),
    };
  }
  return { id, download };
}

function loginFor(host: string, secret: Secret | undefined): RegistryLogin & { ca?: string } {
  const { username, password, 'ca.crt': ca, '.dockerconfigjson': config } = secret?.data ?? {};
  if (!config) return { ...trimmedLogin({ username, password }), ca };
  const login = loginInDockerConfig(config, host);
  if (!login) throw new Error(`.dockerconfigjson in Secret ${secret?.name} has no login for ${host}`);
  return { ...login, ca };
}

function describeArtifact(id: string, reference: string, annotations: Record<string, string>): Commit {
  const [authors, description, revision] = ['authors', 'description', 'revision'].map(
    (key) => annotations[`org.opencontainers.image.${key}`],
  );
  return commitOf(id, authors, description ?? revision ?? (reference === id ? undefined : reference));
}

function unpack(archive: Buffer, options: RemoteOptions): Promise<FileTree> {
  const entries = new Map<string, CheckoutEntry>();
  const count = checkoutGuard(options.limits);
  function add(entry: ReadEntry): void {
    count(entry.size);
    const [path, target] = [posix.normalize(entry.path), entry.linkpath ?? ''];
    // A hard link names its target from the root, and a symbolic link from its own folder.
    if (entry.type === 'Link') entries.set(path, { type: 'link', target: posix.relative(posix.dirname(path), target) });
    if (entry.type === 'SymbolicLink') entries.set(path, { type: 'link', target });
    const chunks: Buffer[] = [];
    entry.on('data', (chunk) => chunks.push(chunk));
    if (entry.type.endsWith('File'))
      entry.on('end', () => entries.set(path, { type: 'file', bytes: Buffer.concat(chunks) }));
  }
  return new Promise((resolve, reject) => {
    const parser = new Parser({ strict: true });
    parser.on('entry', (entry) => {
      try {
        add(entry);
      } catch (error) {
        reject(error);
        parser.abort(error as Error);
      }
    });
    parser.on('error', (cause) => reject(new Error('its first layer is not a whole .tgz archive', { cause })));
    parser.on('end', () => resolve(checkoutTree(entries, options)));
    parser.end(archive);
  });
}
