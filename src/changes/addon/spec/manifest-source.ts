import { z } from 'zod';
import { manifest, objectName } from '../../../helm/objects/spec/manifest.ts';
import { contentDigest } from '../../../model/resources/content.ts';
import { secretKeyRef } from '../../../model/resources/secret.ts';
import { exactlyOneOf } from '../../../model/validation/unique.ts';

/** A Delivery lists the objects that it has applied, and must fit in etcd. */
export const maxManifestObjects = 2000;

const storedManifests = z.strictObject({
  content: contentDigest,
  kustomize: z.boolean().optional().describe('Kustomize built them.'),
  objects: z.array(objectName).describe('What the content holds, so that claims are known without it.'),
});
export type StoredManifests = z.infer<typeof storedManifests>;

const sourceFields = z.strictObject({
  inline: manifest.optional(),
  secretRef: secretKeyRef.optional().describe('YAML documents that must stay secret. They are taken as they are.'),
  stored: storedManifests.optional().describe('The loader sets it from path.'),
});

export const manifestSource = sourceFields.superRefine(exactlyOneOf('inline', 'secretRef', 'stored'));
export type ManifestSource = z.infer<typeof manifestSource>;

export const authoredManifestSource = sourceFields
  .extend({ path: z.string().min(1).optional() })
  .superRefine(exactlyOneOf('inline', 'path', 'secretRef', 'stored'));
export type AuthoredManifestSource = z.infer<typeof authoredManifestSource>;
