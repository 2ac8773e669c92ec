import { isMapping, textsIn } from '../../../model/values/merge.ts';
import type { RenderedObject } from '../../manifest.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import type { Manifest } from './manifest.ts';
import { isFluxLabel, type MetadataPatch, releaseMarks, sourceAnnotation } from './marks.ts';

/**
 * Moves a Secret's `stringData` into `data`. The server would do so too, but then nobody would own the keys, and they
 * could be neither compared nor removed.
 */
function asStored(object: Manifest): Manifest {
  const { stringData, ...rest } = object;
  if (object.apiVersion !== 'v1' || object.kind !== 'Secret' || !isMapping(stringData)) return object;
  const encoded = Object.entries(stringData).map(([key, text]) => [
    key,
    Buffer.from(String(text ?? '')).toString('base64'),
  ]);
  return { ...rest, data: { ...Object(object.data), ...Object.fromEntries(encoded) } };
}

/** Returns an object with its owner's marks, and without the server's metadata, which a copy from `kubectl get` has. */
export function withMarks(object: Manifest, tags: MetadataPatch): Manifest {
  const { uid, resourceVersion, generation, creationTimestamp, managedFields, selfLink, ...metadata } = object.metadata;
  const merged = (field: keyof MetadataPatch): Record<string, string> => ({
    ...metadata[field],
    ...Object(tags[field]),
  });
  return {
    ...asStored(object),
    metadata: { ...metadata, labels: merged('labels'), annotations: merged('annotations') },
  };
}

/**
 * Returns an object of a release record as helm wrote it. Flux's labels are left out: its records have them, but a
 * handover removes them.
 */
export function declaredByRelease(object: RenderedObject, release: ReleaseName): Manifest {
  const labels = Object.fromEntries(Object.entries(object.metadata.labels ?? {}).filter(([key]) => !isFluxLabel(key)));
  const namespace = object.metadata.namespace || release.namespace;
  return withMarks({ ...object, metadata: { ...object.metadata, namespace, labels } }, releaseMarks(release));
}

/**
 * Returns the texts that a message must not quote: a Secret's decoded data, and every value of an object that came out
 * of a Secret.
 */
export function secretTextsIn(object: Manifest): string[] {
  const data = object.kind === 'Secret' ? asStored(object).data : undefined;
  const decoded = Object.values(data ?? {}).map((base64) => Buffer.from(String(base64), 'base64').toString());
  if (!object.metadata.annotations?.[sourceAnnotation]) return decoded;
  const names = [object.apiVersion, object.kind, object.metadata.name, object.metadata.namespace];
  return [...decoded, ...textsIn(object).filter((text) => !names.includes(text))];
}
