import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { extract, list } from 'tar';
import { messageOf } from '../../model/reporting/errors.ts';
import type { Secret } from '../../model/resources/secret.ts';
import type { OciLocation } from '../../model/resources/source-location.ts';
import { type Commit, commitOf } from '../../model/values/commit.ts';
import { digestOf } from '../../model/values/digest.ts';
import { encodeLogin, loginInDockerConfig, type RegistryLogin } from '../../system/network/docker-config.ts';
import { RegistryClient } from '../../system/network/registry-client.ts';
import { verifyCosignSignature } from '../../system/process/cosign.ts';
import { checkoutTree } from '../directory/checkout.ts';
import {
  type Download,
  highestTag,
  type RemoteHead,
  type RemoteOptions,
  refuseLargeCheckout,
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

async function unpack(archive: Buffer, { folder, env, limits }: RemoteOptions): Promise<FileTree> {
  const [file, root] = [join(folder, 'layer.tgz'), join(folder, 'checkout')];
  await writeFile(file, archive);
  await mkdir(root);
  const sizes: number[] = [];
  const unreadable = (error: unknown): never => {
    throw new Error(`its first layer cannot be unpacked as a .tgz archive: ${messageOf(error).replaceAll(folder, '')}`);
  };
  await list({ file, strict: true, onReadEntry: ({ size }) => void sizes.push(size) }).catch(unreadable);
  refuseLargeCheckout(sizes, limits);
  // With `strict`, an entry that would land outside the folder is an error.
  await extract({ file, cwd: root, strict: true, preserveOwner: false }).catch(unreadable);
  return checkoutTree(root, env);
}
