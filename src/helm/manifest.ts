import { currentGroupOf, type KubeObject } from '../model/kubernetes/objects.ts';
import { messageOf } from '../model/reporting/errors.ts';
import { parseAllYaml, toYaml } from '../yaml/index.ts';
import type { ReleaseRecord } from './storage/records.ts';

export type RenderedObject = KubeObject & { apiVersion: string; kind: string };

/**
 * Returns the objects in what helm rendered. Throws if any of the text cannot be read, since a part would pass for the
 * whole.
 */
export function parseManifest(manifest: string): RenderedObject[] {
  try {
    return parseAllYaml(manifest).flatMap(itemsOf).filter(isRenderedObject);
  } catch (error) {
    throw new Error(`cannot read the manifest that helm rendered: ${messageOf(error)}`, { cause: error });
  }
}

function itemsOf(value: unknown): unknown[] {
  const { items } = Object(value);
  return Array.isArray(items) ? items.flatMap(itemsOf) : [value];
}

function isRenderedObject(value: unknown): value is RenderedObject {
  const { apiVersion, kind, metadata } = Object(value);
  return Boolean(apiVersion && kind && metadata?.name);
}

/** Replaces each object by what `rewrite` returns for it, or drops it. A document that does not change keeps its text. */
export function rewriteManifest(
  manifest: string,
  rewrite: (object: RenderedObject) => RenderedObject | undefined,
): string {
  const documents = manifest.split(/^---$/m).map((text) => {
    const objects = parseManifest(text);
    const rewritten = objects.map(rewrite);
    if (rewritten.every((object, index) => object === objects[index])) return text;
    return `\n${rewritten.flatMap((object) => (object ? toYaml(object) : [])).join('---\n')}`;
  });
  return documents.join('---');
}

/** Returns a key that is the same for every API version of an object. */
export const objectIdentityOf = ({ apiVersion, kind, metadata }: RenderedObject, defaultNamespace: string): string =>
  [currentGroupOf(apiVersion, kind), kind, metadata.namespace || defaultNamespace, metadata.name].join('/');

export const isHook = ({ metadata }: RenderedObject): boolean => metadata.annotations?.['helm.sh/hook'] !== undefined;

export const objectsAndHooksOf = ({ manifest = '', hooks }: Partial<ReleaseRecord> = {}): RenderedObject[] =>
  [manifest, ...(hooks ?? []).map((hook) => hook.manifest)].flatMap(parseManifest);
