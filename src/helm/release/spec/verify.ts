import { z } from 'zod';
import type { FieldPath, Reference } from '../../../model/resources/resource.ts';
import { secretNameRef, secretReference } from '../../../model/resources/secret.ts';
import { exactlyOneOf } from '../../../model/validation/unique.ts';

const trustedKeys = z.strictObject({ secretRef: secretNameRef });

export const verify = z
  .strictObject({
    cosign: trustedKeys
      .optional()
      .describe('A Secret whose keys *.pub are cosign public keys. The chart must be in an OCI registry.'),
    provenance: trustedKeys
      .optional()
      .describe("A Secret whose keys *.asc are OpenPGP public keys, for the chart's .prov file."),
  })
  .superRefine(exactlyOneOf('cosign', 'provenance'))
  .describe('The chart is stored only if one of these keys has signed it.');
export type Verify = z.infer<typeof verify>;

export function canBeVerified(chart: { verify?: Verify; repositoryURL?: string }, context: z.RefinementCtx): void {
  if (chart.verify && !chart.repositoryURL)
    context.addIssue({ code: 'custom', path: ['verify'], message: 'needs repositoryURL' });
  else if (chart.verify?.cosign && !chart.repositoryURL?.startsWith('oci://'))
    context.addIssue({
      code: 'custom',
      path: ['verify', 'cosign'],
      message: 'needs a repositoryURL that starts with oci://; for a Helm repository, use provenance',
    });
}

export const verifyReferences = (given: Verify | undefined, path: FieldPath): Reference[] =>
  (['cosign', 'provenance'] as const).flatMap((method) =>
    secretReference(given?.[method]?.secretRef, [...path, method, 'secretRef']),
  );
