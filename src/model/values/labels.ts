import { z } from 'zod';

export const labelKey = z
  .string()
  .regex(
    /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/,
    'must be a Kubernetes label key, such as "environment" or "example.com/tier"',
  );

export const labelValue = z
  .string()
  .regex(
    /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/,
    'must be a Kubernetes label value: at most 63 letters, digits and inner "-", "_" or "."',
  );

export const labels = z.record(labelKey, labelValue);
export type Labels = z.infer<typeof labels>;
