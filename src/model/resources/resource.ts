import { z } from 'zod';
import type { Labelled } from '../expressions/expression.ts';
import type { Selector } from '../expressions/selector.ts';
import type { Labels } from '../values/labels.ts';

export const apiVersion = 'sluice.dev/v1alpha1';

/**
 * A name has at most 53 characters. That is Helm's limit for a release, and leaves room for the suffixes of generated
 * names.
 */
export const resourceName = z
  .string()
  .max(53, 'must be at most 53 characters')
  .regex(
    /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/,
    'must be lowercase letters, digits, "-" and ".", and start and end with a letter or digit',
  );

export const dnsLabel = z
  .string()
  .regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, 'must be at most 63 lowercase letters, digits and inner "-"');

export const timestamp = z.iso.datetime();
/** A time as people may write it: in any offset, but with one. */
export const rfc3339 = z.iso.datetime({ offset: true });
export const toTimestamp = (epochMs: number): string => new Date(epochMs).toISOString();

export interface Metadata {
  name: string;
  labels?: Labels;
  annotations?: Record<string, string>;
  finalizers?: string[];
}

export interface StoredMetadata extends Metadata {
  uid: string;
  /** This grows with every write to the store. */
  resourceVersion: string;
  /** This grows when the spec changes or deletion is requested. */
  generation: number;
  creationTimestamp: string;
  deletionTimestamp?: string;
}

export interface Resource<Spec = unknown> {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  spec: Spec;
}

export interface Stored<Spec = unknown, Status = unknown> extends Resource<Spec> {
  metadata: StoredMetadata;
  status?: Status;
}

/**
 * A kind of resource. Its schemas are the one source of its types and its validation. They have no
 * defaults, so what is stored is what was written, and a default that changes never looks like an edit.
 */
export interface ResourceType<Spec = unknown, Status = unknown> {
  readonly kind: string;
  readonly plural: string;
  readonly shortNames: readonly string[];
  /** The columns of `kubectl get`: each heading, with the path of a string or integer field. */
  readonly columns: Readonly<Record<string, string>>;
  readonly author: 'user' | 'sluice';
  readonly spec: z.ZodType<Spec>;
  readonly status: z.ZodType<Status>;
  /** Lists the other resources that this one names. */
  references?(spec: Spec): Reference[];
  /** Lists a change's selectors besides clusterSelector, each with the words by which a message names it. */
  selectors?(spec: Spec): { subject: string; selector: Selector }[];
  /** Lists what a change takes for itself on a cluster, so that no other change may have it. */
  claims?(spec: Spec): Claim[];
}

/** Something that a change takes for itself on a cluster, such as a Helm release. */
export interface Claim {
  what: string;
  path: FieldPath;
  /** The version of what the change puts there, as it was written. */
  version?: string;
  /** This is set if the claim holds on only some of the change's clusters. */
  holdsOn?(cluster: Labelled): boolean;
}

export interface Reference {
  kind: string;
  name: string;
  /** A key that the Secret must have. */
  key?: string;
  /** The named resource may be applied later, so files are valid without it. */
  mayFollow?: boolean;
  /** Where in the spec the name stands. */
  path: FieldPath;
}

export type FieldPath = readonly PropertyKey[];

export function isA<Spec, Status>(type: ResourceType<Spec, Status>, stored: Stored): stored is Stored<Spec, Status> {
  return stored.kind === type.kind;
}

export function newResource<Spec>(type: ResourceType<Spec>, metadata: Metadata, spec: Spec): Resource<Spec> {
  return { apiVersion, kind: type.kind, metadata, spec };
}

/** Returns the reference in a field, or none if the field is unset. */
export function referenceTo(kind: string, name: string | undefined, path: FieldPath): Reference[] {
  return name === undefined ? [] : [{ kind, name, path }];
}
