import type { Problem } from '../model/reporting/errors.ts';
import type { Finding } from '../model/reporting/reason.ts';
import type { Resource, ResourceType } from '../model/resources/resource.ts';
import type { Secret } from '../model/resources/secret.ts';
import type { Mistake } from '../model/validation/schema-errors.ts';

export interface LoadedResource {
  readonly type: ResourceType;
  readonly resource: Resource;
  /** If not, its spec is as it was written. It still counts as declared, so that its mistakes cause no others. */
  readonly valid: boolean;
  problemAt(mistake: Mistake): Problem;
}

export interface LoadedBundle {
  readonly resources: LoadedResource[];
  readonly secrets: Secret[];
  /** What local inputs have become, by digest. */
  readonly content: ReadonlyMap<string, Buffer>;
  /** Each file's own. Whether the resources fit together is for the caller to check. */
  readonly problems: Problem[];
  readonly findings: Finding[];
}
