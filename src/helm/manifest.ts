import { currentGroupOf, type KubeObject } from '../model/kubernetes/objects.ts';
import { messageOf } from '../model/reporting/errors.ts';
import { parseAllYaml, toYaml } from '../yaml/index.ts';
import type { ReleaseRecord } from './storage/records.ts';

export type Manifested = KubeObject<{ ttlSecondsAfterFinished?: number }> & { apiVersion: string; kind: string };

/** The objects in what helm rendered. Throws if any of it cannot be read, since a part would pass for the whole. */
export function objectsIn(manifest: string): Manifested[] {
  try {
    return parseAllYaml(manifest).flatMap(itemsOf).filter(isManifested);
  } catch (error) {
    throw new Error(`cannot read the manifest that helm rendered: ${messageOf(error)}`, { cause: error });
  }
}

function itemsOf(value: unknown): unknown[] {
  const { items } = Object(value);
  return Array.isArray(items) ? items.flatMap(itemsOf) : [value];
}

function isManifested(value: unknown): value is Manifested {
  const { apiVersion, kind, metadata } = Object(value);
  return Boolean(apiVersion && kind && metadata?.name);
}

/** Replaces each object by what `rewrite` returns for it, or drops it. A document that does not change keeps its text. */
export function rewriteManifest(manifest: string, rewrite: (object: Manifested) => Manifested | undefined): string {
  const documents = manifest.split(/^---$/m).map((text) => {
    const objects = objectsIn(text);
    const rewritten = objects.map(rewrite);
    if (rewritten.every((object, index) => object === objects[index])) return text;
    return `\n${rewritten.flatMap((object) => (object ? toYaml(object) : [])).join('---\n')}`;
  });
  return documents.join('---');
}

/** The same for every API version of an object. */
export const identityOf = ({ apiVersion, kind, metadata }: Manifested, defaultNamespace: string): string =>
  [currentGroupOf(apiVersion, kind), kind, metadata.namespace || defaultNamespace, metadata.name].join('/');

export const isHook = ({ metadata }: Manifested): boolean => metadata.annotations?.['helm.sh/hook'] !== undefined;

export const objectsAndHooksOf = ({ manifest = '', hooks }: Partial<ReleaseRecord> = {}): Manifested[] =>
  [manifest, ...(hooks ?? []).map((hook) => hook.manifest)].flatMap(objectsIn);
