import type { Problem } from '../model/reporting/errors.ts';
import type { Finding } from '../model/reporting/reason.ts';
import type { Resource, ResourceType } from '../model/resources/resource.ts';
import type { Secret } from '../model/resources/secret.ts';
import type { Mistake } from '../model/validation/schema-errors.ts';

export interface LoadedResource {
  readonly type: ResourceType;
  readonly resource: Resource;
  /**
   * An invalid resource keeps its spec as it was written. It counts as declared, so that its mistakes cause no others.
   */
  readonly valid: boolean;
  problemAt(mistake: Mistake): Problem;
}

/** An encrypted file that the source has no means to decrypt. */
export interface UndecryptedFile {
  readonly file: string;
  readonly cause: string;
  /** The names of the bundle's Secrets that have stand-ins in place of the file's values. */
  readonly secrets: readonly string[];
}

export interface LoadedBundle {
  readonly resources: LoadedResource[];
  readonly secrets: Secret[];
  /** The content made from local charts and manifests, by digest. */
  readonly content: ReadonlyMap<string, Buffer>;
  /** The problems within each file. The caller must check whether the resources fit together. */
  readonly problems: Problem[];
  readonly findings: Finding[];
  /** A bundle with such files can be planned, but not applied. */
  readonly undecrypted?: readonly UndecryptedFile[];
}
