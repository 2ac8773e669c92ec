import { z } from 'zod';
import { manifest, objectName } from '../../../helm/objects/spec/manifest.ts';
import { selector } from '../../../model/expressions/selector.ts';
import { contentDigest } from '../../../model/resources/content.ts';
import { dnsLabel } from '../../../model/resources/resource.ts';
import { secretSource } from '../../../model/resources/secret-source.ts';
import { exactlyOneOf } from '../../../model/validation/unique.ts';
import { labelKey, labels } from '../../../model/values/labels.ts';

/** A Delivery lists the objects that it has applied, and must fit in etcd. */
export const maxManifestObjects = 2000;

const storedManifests = z.strictObject({
  content: contentDigest,
  kustomize: z.boolean().optional().describe('Kustomize built the objects.'),
  objects: z
    .array(objectName)
    .describe('The objects in the content, so that conflicts can be found without reading it.'),
});
export type StoredManifests = z.infer<typeof storedManifests>;

const sourceFields = z.strictObject({
  inline: manifest.optional().describe('One Kubernetes object.'),
  secretRef: secretSource
    .optional()
    .describe(
      'A Secret with YAML documents. Placeholders in them are not filled in, and a plan shows only their names.',
    ),
  stored: storedManifests.optional().describe('What path held when it was applied. Sluice sets this.'),
});

export type ManifestSource = z.infer<typeof sourceFields>;

const authoredFields = sourceFields.extend({
  path: z
    .string()
    .min(1)
    .optional()
    .describe("A file, a folder with its subfolders, or a Kustomize folder, relative to the Addon's file."),
  namespace: dnsLabel.optional().describe('The namespace of those objects under path that give none.'),
  commonMetadata: z
    .strictObject({ labels: labels.optional(), annotations: z.record(labelKey, z.string()).optional() })
    .optional()
    .describe('Labels and annotations for each object under path. They win over its own, and change no selector.'),
});
export type AuthoredManifestSource = z.infer<typeof authoredFields>;

const overridesOf = <Override>(override: z.ZodType<Override>) =>
  z
    .array(override)
    .min(1)
    .optional()
    .describe('Other manifests for some clusters. The last one that selects a cluster replaces the entry there.');

/** An entry with overrides may have no source of its own, and then gives the other clusters nothing. */
const hasOneSource =
  <Field extends string>(...fields: Field[]) =>
  (entry: Partial<Record<Field | 'overrides', unknown>>, context: z.RefinementCtx): void => {
    if (!entry.overrides || fields.some((field) => entry[field] !== undefined)) exactlyOneOf(...fields)(entry, context);
  };

const oneStoredSource = hasOneSource('inline', 'secretRef', 'stored');

function oneAuthoredSource(source: AuthoredManifestSource, context: z.RefinementCtx): void {
  hasOneSource('inline', 'path', 'secretRef', 'stored')(source, context);
  for (const field of ['namespace', 'commonMetadata'] as const)
    if (source[field] && !source.path) context.addIssue({ code: 'custom', path: [field], message: 'needs path' });
}

export const manifestEntry = sourceFields
  .extend({ overrides: overridesOf(sourceFields.extend({ selector }).superRefine(oneStoredSource)) })
  .superRefine(oneStoredSource);
export type ManifestEntry = z.infer<typeof manifestEntry>;

export const authoredManifestEntry = authoredFields
  .extend({ overrides: overridesOf(authoredFields.extend({ selector }).superRefine(oneAuthoredSource)) })
  .superRefine(oneAuthoredSource);
export type AuthoredManifestEntry = z.infer<typeof authoredManifestEntry>;
