import type { AuthoredAddonSpec } from '../changes/addon/spec/schema.ts';
import type { Selector } from '../model/expressions/selector.ts';
import type { Resource } from '../model/resources/resource.ts';
import type { Secret } from '../model/resources/secret.ts';
import type { FieldLocation } from './report.ts';

/** Clusters that the other tool treats alike, such as those of one Flux folder or of one helmfile environment. */
export interface Environment {
  /** Such as `staging`. It names a stage of the proposed Sequence, and says how early that stage comes. */
  readonly name: string;
  /** Left out if the tool's files do not say which clusters these are. They are then selected by a label. */
  readonly selector?: Selector;
}

/** One release or set of manifests, as one environment has it. All that have the same `id` become one Addon. */
export interface ConvertedAddon {
  /** Identifies it in every environment, such as `HelmRelease/NAMESPACE/NAME`. */
  readonly id: string;
  /** Names for the Addon, the best first. The first that no other addon prefers is taken, and made a valid name. */
  readonly names: readonly [string, ...string[]];
  readonly environment: Environment;
  /** Where the other tool declares it. */
  readonly location: FieldLocation;
  /** The `id` of each addon that must be healthy first. */
  readonly dependsOn?: readonly string[];
  /**
   * The spec, as it would be written in a file, but with absolute paths. A literal `${{` must be escaped. Secret values
   * and manifests of Secrets may be left in, since they are moved out later. A `clusterSelector` narrows the
   * environment's, and without a `sequence` the Addon follows the proposed one.
   */
  readonly spec: Partial<Omit<AuthoredAddonSpec, 'dependsOn'>>;
}

/** What an importer has made of another tool's files. What it could not convert is in the report, and not here. */
export interface Converted {
  readonly addons: readonly ConvertedAddon[];
  /** Resources of other kinds, such as Clusters and Sequences, which are written as they are. */
  readonly resources?: readonly { readonly resource: Resource; readonly location: FieldLocation }[];
  /** Secrets that the resources refer to, as far as the files have their plaintext. */
  readonly secrets?: readonly Secret[];
  /** Texts that the importer knows to be secret, whatever key they are under. */
  readonly secretTexts?: readonly string[];
  /** The environments from which a Sequence is proposed. By default, those of the addons. */
  readonly environments?: readonly Environment[];
}
