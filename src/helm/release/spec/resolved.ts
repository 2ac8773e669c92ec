// The releases of a revision, as they are stored, and as they are rendered for one cluster.
import type { Selector } from '../../../model/expressions/selector.ts';
import type { HelmOptions } from '../../spec/options.ts';
import type { Patch } from '../../spec/patch.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import type { HelmValues, ValuesSource } from './chart.ts';
import type { StoredValuesFile } from './values-files.ts';
import type { MaxVersionStep } from './version-steps.ts';

/** What an entry of `helmCharts`, or an override, asked a repository for. */
export interface RequestedChart {
  readonly chartName: string;
  /** A version or a range, as it was written. */
  readonly chartVersion: string;
  /** A digest of all the fields that say which chart is fetched, and from where. */
  readonly source: string;
  /** The highest version that a revision has had for this range. Without it, that is the chart's own version. */
  readonly highestTried?: string;
}

export interface ResolvedChart {
  readonly name: string;
  readonly version: string;
  /** The digest of the chart's files in the content store. */
  readonly content: string;
  /** The digest of the archive as its repository served it. */
  readonly archive?: string;
  readonly requested?: RequestedChart;
  /** For a chart from Git, the digest of its repository, tag or commit, and folder. */
  readonly git?: string;
  /** The chart, or one of its dependencies, has files under crds/. */
  readonly hasDefinitions: boolean;
}

export interface ResolvedOverride {
  readonly selector: Selector;
  readonly valuesFiles?: readonly StoredValuesFile[];
  readonly values?: HelmValues;
  readonly valuesFrom?: readonly ValuesSource[];
  readonly chart?: ResolvedChart;
  readonly patches?: readonly Patch[];
}

/** An entry of `helmCharts` whose charts have been fetched. It is stored as part of a revision. */
export interface ResolvedRelease extends ReleaseName {
  readonly chart: ResolvedChart;
  /** This is set only if a path has placeholders. Otherwise the files are part of `values`. */
  readonly valuesFiles?: readonly StoredValuesFile[];
  readonly values?: HelmValues;
  readonly overrides: readonly ResolvedOverride[];
  readonly valuesFrom: readonly ValuesSource[];
  /** The range that the entry states. The chart's own is in its Chart.yaml. */
  readonly kubeVersion?: string;
  readonly options?: HelmOptions;
  readonly patches?: readonly Patch[];
  /** This is set if the entry has `maxVersionStep`. */
  readonly steps?: VersionSteps;
}

/** The versions through which a cluster can reach a release's chart. */
export interface VersionSteps {
  readonly limit: MaxVersionStep;
  /** The highest minor that is known to exist, by major. */
  readonly lastMinors: Readonly<Record<string, number>>;
  /** There is at most one step for each minor or major, and the newest comes first. */
  readonly list: readonly VersionStep[];
}

export interface VersionStep {
  readonly chart: ResolvedChart;
  /** The earlier revision that had the chart, and its values. Without this, the step has the release's own values. */
  readonly delivered?: { readonly revision: number; readonly release: Omit<ResolvedRelease, 'chart'> };
}

/** The releases of an earlier revision, and what became of it. */
export interface PastReleases {
  readonly revision: number;
  readonly outcome: 'Passed' | 'Untried' | 'Stopped';
  readonly releases: readonly ResolvedRelease[];
}

export interface VersionChoice {
  /** The version to fetch, or a range that helm is to resolve. */
  readonly version: string;
  readonly requested: RequestedChart;
  /** An earlier revision has stored this very chart, so nothing needs to be fetched. */
  readonly stored?: ResolvedChart;
}

/** What a new revision takes over from the revisions before it. */
export interface EarlierReleases {
  /** A range that these releases have too keeps their version. */
  readonly kept: readonly ResolvedRelease[];
  /** The releases of the newest revision, which may have versions that have been given up. */
  readonly newest: readonly ResolvedRelease[];
  /** This is set if the revision of `kept` has halted or was cancelled. */
  readonly stopped?: { readonly lastDone: readonly ResolvedRelease[] };
  readonly updates?: ReleaseUpdates['updates'];
}

export interface ReleaseUpdates {
  /** The version that each followed range is to have now. A range that stays as it is has no entry. */
  readonly updates: Readonly<Record<string, string>>;
  readonly firstSeen: Record<string, string>;
  /** Says which repositories could not be read. */
  readonly error?: Error;
}

/** A release as one cluster should have it. It holds secrets, and is never stored. */
export interface DesiredRelease {
  readonly chart: ResolvedChart;
  readonly values: HelmValues;
  /** The options lack `test`, which changes nothing in the release. */
  readonly options?: HelmOptions;
  readonly runsTests?: boolean;
  /** Without any patch this is undefined, never empty. */
  readonly patches?: readonly Patch[];
  /** Identifies the chart, the values, the options and the patches, and reveals none of the secrets among the values. */
  readonly digest: string;
  /** The texts that must not appear in a message. */
  readonly secrets: readonly string[];
}

/** Returns a chart's name and version as `helm list` shows them. */
export const chartLabelOf = ({ name, version }: Pick<ResolvedChart, 'name' | 'version'>): string =>
  `${name}-${version}`;
