import { z } from 'zod';
import { patchTarget } from '../../../helm/spec/patch.ts';
import { parseGoDuration } from '../../../model/values/duration.ts';

/** Returns the schema of a mapping in which every field may be left out, and no other field is allowed. */
export const optionalFields = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).partial();

export const text = z.string();
export const flag = z.boolean();
export const textMap = z.record(text, text);
export const goDuration = text.refine((given) => parseGoDuration(given) !== undefined, 'must be a duration such as 5m');
export const localReference = z.strictObject({ name: text });

export const sourceReference = <const Kinds extends readonly string[]>(kinds: Kinds) =>
  optionalFields({ apiVersion: text, namespace: text }).extend({ kind: z.enum(kinds), name: text });

export const kubeConfig = optionalFields({
  secretRef: localReference.extend({ key: text.optional() }),
  configMapRef: localReference,
}).refine((given) => given.secretRef ?? given.configMapRef, 'needs secretRef or configMapRef');
export type KubeConfig = z.infer<typeof kubeConfig>;

export const dependency = optionalFields({ namespace: text, readyExpr: text }).extend({ name: text });
export type Dependency = z.infer<typeof dependency>;

export const commonMetadata = optionalFields({ labels: textMap, annotations: textMap });

export const ignoreRule = z.strictObject({ paths: z.array(text), target: patchTarget.optional() });
export type IgnoreRule = z.infer<typeof ignoreRule>;

export const healthCheckExpression = optionalFields({ kind: text, inProgress: text, failed: text }).extend({
  apiVersion: text,
  current: text,
});
export type HealthCheckExpression = z.infer<typeof healthCheckExpression>;

/** The fields that a Kustomization and a post-renderer pass to Kustomize. Only the beta versions have the last two. */
export const kustomizeFields = {
  patches: z.array(z.strictObject({ patch: text, target: patchTarget.optional() })),
  images: z.array(optionalFields({ newName: text, newTag: text, digest: text }).extend({ name: text })),
  patchesStrategicMerge: z.array(z.record(text, z.unknown())),
  patchesJson6902: z.array(z.strictObject({ patch: z.array(z.unknown()), target: patchTarget })),
};
