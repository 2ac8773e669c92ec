import { z } from 'zod';
import { isMapping } from '../values/merge.ts';
import { type FieldPath, type Reference, resourceName } from './resource.ts';

/** A secret in Sluice's own store. Resources refer to it by name and never hold its contents. */
export interface Secret {
  name: string;
  data: Record<string, string>;
  /** The set or Source that applied it. A write that leaves this out keeps the stored value. */
  set?: string;
}

export interface StoredSecret extends Secret {
  /** The version changes when the data does, and tells nothing about the data. */
  version: string;
}

/** Reads secrets. With `key`, only that key is needed, and a reader may give the version that is pinned for it. */
export interface SecretReader {
  get(name: string, key?: string): Promise<StoredSecret | undefined>;
  /**
   * Returns other recent values of a pinned key. A cluster may still quote one of them, so messages must hide them too.
   */
  otherValues?(name: string, key: string): Promise<string[]>;
}

/** This text stands for the value of a secret wherever that is not given out. */
export const withheld = 'sluiceWithheld';

/** A plan that cannot read a Secret uses this as its value. It is valid both as one value and as a mapping of values. */
export const standInText = `${withheld}: ${withheld}`;

export const secretKey = z.string().regex(/^[-\w.]{1,253}$/, 'must be letters, digits, "-", "_" and "."');

/** A reference to a whole Secret. */
export const secretNameRef = z.strictObject({ name: resourceName });

/** Returns the entries whose keys have one of these endings, such as `.asc`. */
export const entriesEndingIn = ({ data }: Secret, ...endings: string[]): [key: string, value: string][] =>
  Object.entries(data).filter(([key]) => endings.some((ending) => key.endsWith(ending)));

export const secretKeyRef = z.strictObject({ name: resourceName, key: secretKey });
export type SecretKeyRef = z.infer<typeof secretKeyRef>;

export function secretReference(ref: { name: string; key?: string } | undefined, path: FieldPath): Reference[] {
  return ref ? [{ kind: 'Secret', ...ref, path: [...path, 'name'] }] : [];
}

/** Client-side `kubectl apply` keeps a copy of the whole object in this annotation. */
export const lastAppliedAnnotation = 'kubectl.kubernetes.io/last-applied-configuration';

/**
 * Returns a resource without the data of any Secret that is written into it, and without kubectl's copy of the whole.
 */
export function withoutSecretData(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutSecretData);
  if (!isMapping(value)) return value;
  const parts = Object.entries(value).flatMap(([key, part]) => {
    if (key === lastAppliedAnnotation) return [];
    const isData = value.kind === 'Secret' && (key === 'data' || key === 'stringData');
    return [[key, isData ? withheld : withoutSecretData(part)]];
  });
  return Object.fromEntries(parts);
}
