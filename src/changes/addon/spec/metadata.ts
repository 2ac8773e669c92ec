import type { Manifest } from '../../../helm/objects/spec/manifest.ts';

export type AddedMetadata = Pick<Manifest['metadata'], 'namespace' | 'labels' | 'annotations'>;

/** Returns the object with these labels and annotations, and with this namespace unless it has one. */
export const withMetadata = (object: Manifest, { namespace, labels, annotations }: AddedMetadata): Manifest => ({
  ...object,
  metadata: {
    ...object.metadata,
    ...(namespace && !object.metadata.namespace && { namespace }),
    ...(labels && { labels: { ...object.metadata.labels, ...labels } }),
    ...(annotations && { annotations: { ...object.metadata.annotations, ...annotations } }),
  },
});
