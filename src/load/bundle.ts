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

export interface LoadedBundle {
  readonly resources: LoadedResource[];
  readonly secrets: Secret[];
  /** The content made from local charts and manifests, by digest. */
  readonly content: ReadonlyMap<string, Buffer>;
  /** The problems within each file. The caller must check whether the resources fit together. */
  readonly problems: Problem[];
  readonly findings: Finding[];
}
