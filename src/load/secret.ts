import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { isPinnedCopyName } from '../model/resources/inputs.ts';
import { authoredMetadata } from '../model/resources/metadata.ts';
import { type Secret, secretKey } from '../model/resources/secret.ts';
import { isDecryptedSecretName } from '../model/secrets/decrypted.ts';
import { isInlineSecretName } from '../model/secrets/inline-secret.ts';

/** A Kubernetes Secret, as `kubectl create secret --dry-run=client -o yaml` prints one. */
export const secretDocument = z.strictObject({
  apiVersion: z.literal('v1'),
  kind: z.literal('Secret'),
  metadata: authoredMetadata
    .refine(({ name }) => !isInlineSecretName(name), {
      path: ['name'],
      message: "is reserved for the Secrets in an Addon's manifests; choose another name",
    })
    .refine(({ name }) => !isDecryptedSecretName(name), {
      path: ['name'],
      message: 'is reserved for what SOPS has decrypted; choose another name',
    })
    .refine(({ name }) => !isPinnedCopyName(name), {
      path: ['name'],
      message: 'is reserved for the earlier values of Secrets; choose another name',
    }),
  type: z.string().optional(),
  immutable: z.boolean().optional(),
  data: z
    .record(
      secretKey,
      z
        .string()
        .refine((text) => z.base64().safeParse(text.replaceAll(/\s/g, '')).success, {
          message: 'must be base64; plain text goes under stringData',
          abort: true,
        })
        .refine(
          (text) => isUtf8(Buffer.from(text, 'base64')),
          'is not UTF-8 text once decoded, and Sluice keeps only text; to deliver binary data, put the Secret among the manifests',
        ),
    )
    .optional(),
  stringData: z.record(secretKey, z.string()).optional(),
});

export function secretOf({ metadata, data = {}, stringData }: z.infer<typeof secretDocument>): Secret {
  const decoded = Object.entries(data).map(([key, base64]) => [key, Buffer.from(base64, 'base64').toString()]);
  return { name: metadata.name, data: { ...Object.fromEntries(decoded), ...stringData } };
}
