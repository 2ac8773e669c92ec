import { z } from 'zod';
import { type FieldPath, type Reference, resourceName } from './resource.ts';

/** A secret in Sluice's own store. Resources refer to it by name and never hold its contents. */
export interface Secret {
  name: string;
  data: Record<string, string>;
}

export interface StoredSecret extends Secret {
  /** Changes when the data does, and tells nothing about it. */
  version: string;
}

export const secretKey = z.string().regex(/^[-\w.]{1,253}$/, 'must be letters, digits, "-", "_" and "."');

export const secretKeyRef = z.strictObject({ name: resourceName, key: secretKey });
export type SecretKeyRef = z.infer<typeof secretKeyRef>;

export function secretReference(ref: { name: string; key?: string } | undefined, path: FieldPath): Reference[] {
  return ref ? [{ kind: 'Secret', ...ref, path: [...path, 'name'] }] : [];
}
