import type { ReleaseName, ReleaseVersion } from '../../helm/records.ts';
import type { Health } from '../../kube/health.ts';
import type { Selector } from '../../model/selector.ts';
import type { Case, Job } from '../driver.ts';
import type { Values, ValuesSource } from './releases/schema.ts';
import type { AddonSpec } from './schema.ts';

export interface FrozenChart {
  readonly name: string;
  readonly version: string;
  /** The digest of its files in the content store. */
  readonly content: string;
  /** The digest of the archive as its repository served it. */
  readonly archive?: string;
  readonly hasDefinitions: boolean;
}

export interface FrozenRelease extends ReleaseName {
  readonly chart: FrozenChart;
  readonly values?: Values;
  readonly overrides: readonly { selector: Selector; values?: Values; chart?: FrozenChart }[];
  readonly valuesFrom: readonly ValuesSource[];
}

export interface AddonContent {
  readonly releases: readonly FrozenRelease[];
}

/** A release as one cluster should have it. It holds secrets, and is never stored. */
export interface Desired {
  readonly chart: FrozenChart;
  readonly values: Values;
  /** Stands for the chart and the values, and tells nothing of the secrets among them. */
  readonly digest: string;
  /** Texts that must not appear in a message. */
  readonly secrets: readonly string[];
}

/** The newest version of a release. */
export interface Latest extends ReleaseVersion {
  /** As `helm list` shows it. */
  readonly chart: string;
  /** What this version can be told apart by; see `Write.mark`. */
  readonly marks: readonly string[];
  readonly serverSide: boolean;
  readonly hasDesiredChart: boolean;
  readonly hasDesiredValues: boolean;
  readonly health: Health;
}

export interface ObservedRelease extends ReleaseName {
  /** Unset for a release that Sluice has written to, and that the target does not have. */
  readonly desired?: Desired;
  readonly history: readonly ReleaseVersion[];
  readonly latest?: Latest;
}

/** The releases that the target has, in their order, and then the others. */
export type AddonObservation = readonly ObservedRelease[];

/** A version of a release that Sluice wrote, set out to write, or adopted. */
export interface Write {
  readonly version: number;
  /** The number alone proves nothing, since someone else may have taken it first. */
  readonly mark: string;
  readonly digest: string;
  readonly chart?: string;
}

export interface ReleaseMemory {
  /** The version that was deployed when Sluice came. */
  readonly baseline?: number;
  /** Oldest first. */
  readonly writes: readonly Write[];
  readonly uninstalling?: boolean;
}

/** The attempt at one target with one set of inputs. */
export interface Effort {
  readonly key: string;
  /** How often the step named by `step` has been begun. */
  readonly tries: number;
  readonly step?: string;
  readonly error?: string;
  readonly waiting?: { readonly what: string; readonly since: number };
}

export interface AddonCheckpoint {
  /** By `namespace/name`. */
  readonly releases: Readonly<Record<string, ReleaseMemory>>;
  readonly effort?: Effort;
}

export type AddonAction = { release: ObservedRelease } & (
  | { verb: 'upgrade'; desired: Desired; mark: string }
  | { verb: 'rollback'; to: number }
  | { verb: 'uninstall' }
  | { verb: 'unlock'; pending: ReleaseVersion }
);

export type AddonJob = Job<AddonSpec, AddonContent, AddonCheckpoint>;

export type AddonCase = Case<AddonSpec, AddonContent, AddonCheckpoint>;
