import type { FileTree } from '../../sources/source.ts';
import type { Markers } from './build/markers.ts';
import type { Sources } from './build/sources.ts';
import type { ObjectIndex } from './objects.ts';
import type { SecretReferences } from './secrets.ts';

/** What the conversion of one environment works with. */
export interface EnvironmentContext {
  readonly environment: string;
  readonly tree: FileTree;
  readonly index: ObjectIndex;
  readonly sources: Sources;
  readonly markers: Markers;
  readonly secrets: SecretReferences;
  /** Every text in the values of the releases. A ConfigMap or Secret of such a name may be needed by a workload. */
  readonly mentions: Set<string>;
}
