import { z } from 'zod';
import { hasValidPlaceholders } from '../../../model/expressions/substitution.ts';

const identity = {
  apiVersion: z
    .string()
    .regex(/^([a-z0-9][-a-z0-9.]*\/)?[a-z][a-z0-9]*$/, 'must be a version or GROUP/VERSION, such as apps/v1'),
  kind: z.string().regex(/^[A-Za-z][-A-Za-z0-9]*$/, 'must be the name of a kind, such as ConfigMap'),
};

const name = z.string().refine((text) => !/^\.{0,2}$/.test(text), 'must name the object');

const texts = z.record(z.string(), z.string()).optional();

/** Only what Sluice itself needs is checked. The rest is left to the API server. */
export const manifest = z
  .looseObject({
    ...identity,
    metadata: z.looseObject({ name, namespace: z.string().optional(), labels: texts, annotations: texts }),
  })
  .superRefine(hasValidPlaceholders);

export type Manifest = z.infer<typeof manifest>;

/** An object's name as a manifest gives it: the namespace may be left out, or be given for a kind that has none. */
export const objectName = z.strictObject({ ...identity, namespace: z.string().optional(), name });

export type ObjectName = z.infer<typeof objectName>;

export const objectNameOf = ({
  apiVersion,
  kind,
  metadata: { namespace, name },
}: Pick<Manifest, 'apiVersion' | 'kind'> & { metadata: Pick<ObjectName, 'namespace' | 'name'> }): ObjectName => ({
  apiVersion,
  kind,
  ...(namespace ? { namespace } : {}),
  name,
});
