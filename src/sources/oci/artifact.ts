import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { extract, list } from 'tar';
import { z } from 'zod';
import { messageOf } from '../../model/reporting/errors.ts';
import type { OciLocation } from '../../model/resources/source-location.ts';
import { type Commit, commitOf } from '../../model/values/commit.ts';
import { digestOf } from '../../model/values/digest.ts';
import { verifyCosignSignature } from '../../system/process/cosign.ts';
import { checkoutTree } from '../directory/checkout.ts';
import {
  type Download,
  highestTag,
  type RemoteHead,
  type RemoteOptions,
  refuseLargeCheckout,
  tooLargeToDownload,
} from '../remote.ts';
import type { FileTree } from '../source.ts';
import { parseJson, Registry } from './registry.ts';

const layer = z.object({ digest: z.string().regex(/^sha256:[0-9a-f]{64}$/), size: z.number() });
const manifest = z.object({
  layers: z.array(layer).optional(),
  annotations: z.record(z.string(), z.string()).optional(),
});

/** Asks the registry which artifact the location names. Its first layer is a .tgz of the files, as Flux pushes it. */
export async function findOciHead(location: OciLocation, options: RemoteOptions): Promise<RemoteHead> {
  const registry = new Registry(location, options);
  const { digest, semver, tag = 'latest' } = location;
  // A tag cannot hold the "+" of a version, so "_" stands for it.
  const reference =
    digest ?? (semver ? highestTag(await registry.tags(), semver, (each) => each.replace('_', '+')) : tag);
  const bytes = await registry.manifest(reference);
  const id = digestOf(bytes);
  if (digest && id !== digest) throw new Error(`the registry sent ${id} in place of ${digest}`);
  const { layers: [first] = [], annotations } = parseJson(manifest, bytes, `the manifest of ${reference}`);

  async function download(): Promise<Download> {
    if (!first) throw new Error(`${reference} has no layer; it may be an index of several images`);
    if (first.size > options.limits.downloadBytes) throw tooLargeToDownload(options.limits);
    const archive = await registry.blob(first.digest);
    if (digestOf(archive) !== first.digest) throw new Error(`the registry sent a damaged layer for ${reference}`);
    return {
      commit: describeArtifact(id, reference, annotations),
      async verify(keys) {
        const artifact = { reference: `${location.url.slice('oci://'.length)}@${id}`, plainHTTP: location.plainHTTP };
        // cosign must not find a Docker login of this machine.
        const env = { ...options.env, DOCKER_CONFIG: options.folder, HOME: options.folder };
        await verifyCosignSignature(
          { ...artifact, keys, login: registry.login },
          { env, scratch: options.folder, signal: options.signal },
        );
      },
      checkOut: () => unpack(archive, options),
    };
  }
  return { id, download };
}

function describeArtifact(id: string, reference: string, annotations: Record<string, string> = {}): Commit {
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
