import type { FieldEdit } from '../decide/fields.ts';
import type { Manifest, ObjectName } from './manifest.ts';
import type { OwnerMarks } from './marks.ts';

/** One object as it was observed in a cluster. */
export interface ObservedObject {
  /** The name has the namespace that the object has in the cluster, if the cluster serves its kind. */
  readonly object: ObjectName;
  /** Unset if the object does not exist. */
  readonly found?: {
    readonly uid: string;
    readonly isTerminating: boolean;
    readonly marks: OwnerMarks;
    /** The fields that are not as declared. */
    readonly edits: readonly FieldEdit[];
  };
  /** The object's absence is no drift: it is excluded, has a TTL, or is of a kind that Kubernetes has removed. */
  readonly mayBeAbsent?: boolean;
  /** The object is a Job that its TTL has removed, and that is to be created again. */
  readonly runsAgain?: boolean;
}

/** A manifest as one cluster should have it. */
export interface DesiredObject {
  readonly manifest: Manifest;
  readonly digest: string;
}

export type WantedObject = ObservedObject & { readonly desired: DesiredObject };
