import type { FieldEdit } from '../../../helm/objects/decide/fields.ts';
import type { OwnerMarks } from '../../../helm/objects/spec/marks.ts';
import type { HelmClient } from '../../../helm/program/client.ts';
import type { RiskyObjectRenderer } from '../../../helm/release/render/risky-objects.ts';
import type { HelmOptions, HelmValues, ValuesSource } from '../../../helm/release/spec/chart.ts';
import type { ReleaseName, ReleaseVersion } from '../../../helm/storage/records.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import type { Selector } from '../../../model/expressions/selector.ts';
import type { Health, JobRun, PodName } from '../../../model/kubernetes/health.ts';
import type { Finding, Reason } from '../../../model/reporting/reason.ts';
import type { SecretKeyRef } from '../../../model/resources/secret.ts';
import type { CallContext, ComparisonRequest, DeliveryRequest } from '../../driver.ts';
import type { Manifest, ObjectName } from './manifest-source.ts';
import type { AddonSpec } from './schema.ts';

export interface ResolvedChart {
  readonly name: string;
  readonly version: string;
  /** The digest of its files in the content store. */
  readonly content: string;
  /** The digest of the archive as its repository served it. */
  readonly archive?: string;
  readonly hasDefinitions: boolean;
}

export interface ResolvedRelease extends ReleaseName {
  readonly chart: ResolvedChart;
  readonly values?: HelmValues;
  readonly overrides: readonly {
    selector: Selector;
    values?: HelmValues;
    valuesFrom?: readonly ValuesSource[];
    chart?: ResolvedChart;
  }[];
  readonly valuesFrom: readonly ValuesSource[];
  readonly options?: HelmOptions;
}

export interface AddonContent {
  readonly releases: readonly ResolvedRelease[];
  /** With their placeholders, in the order in which they are applied. */
  readonly manifests?: readonly Manifest[];
  readonly secretManifests?: readonly SecretKeyRef[];
}

/** A release as one cluster should have it. It holds secrets, and is never stored. */
export interface DesiredRelease {
  readonly chart: ResolvedChart;
  readonly values: HelmValues;
  /** Without `test`, which changes nothing in the release. */
  readonly options?: HelmOptions;
  readonly runsTests?: boolean;
  /** Stands for the chart and the values, and tells nothing of the secrets among them. */
  readonly digest: string;
  /** Texts that must not appear in a message. */
  readonly secrets: readonly string[];
}

/** One object as a cluster has it. */
export interface ObservedObject {
  /** With the namespace that it has in the cluster, if its kind is served. */
  readonly object: ObjectName;
  /** Unset if it does not exist. */
  readonly found?: {
    readonly uid: string;
    readonly isTerminating: boolean;
    readonly marks: OwnerMarks;
    /** Where it is not as declared. */
    readonly edits: readonly FieldEdit[];
  };
  /** Its absence is no drift: it is excluded, or removes itself once it has done its work. */
  readonly mayBeAbsent?: boolean;
  /** It is a Job that its TTL has removed, and that is to be created again. */
  readonly runsAgain?: boolean;
}

/** The newest version of a release. */
export interface LatestVersion extends ReleaseVersion {
  /** As `helm list` shows it. */
  readonly chart: string;
  /** What this version can be told apart by; see `Write.mark`. */
  readonly marks: readonly string[];
  readonly serverSide: boolean;
  /** helm wrote it in an install, and not in an upgrade or a rollback. */
  readonly isFromInstall?: boolean;
  readonly hasTestsToPass?: boolean;
  /** The namespace of its objects, as its record has it. */
  readonly installedIn?: string;
  readonly hasDesiredChart: boolean;
  readonly hasDesiredValues: boolean;
  readonly health: Health;
  readonly objects: readonly ObservedObject[];
}

export interface ObservedRelease extends ReleaseName {
  /** Unset for a release that Sluice has written to, and that the target does not have. */
  readonly desired?: DesiredRelease;
  readonly history: readonly ReleaseVersion[];
  readonly latest?: LatestVersion;
}

/** A manifest as one cluster should have it. */
export interface DesiredObject {
  readonly manifest: Manifest;
  readonly digest: string;
}

export interface ObservedManifests {
  /** Stands for all the desired objects. */
  readonly digest: string;
  readonly wanted: readonly (ObservedObject & { readonly desired: DesiredObject })[];
  /** Applied before, and not in the target. In the order in which they are removed. */
  readonly unwanted: readonly ObservedObject[];
  readonly health: Health;
}

export interface AddonObservation {
  /** Those that the target has, in their order, and then the others. */
  readonly releases: readonly ObservedRelease[];
  readonly manifests?: ObservedManifests;
  /** The job's, with the objects that they keep in Secrets. */
  readonly claimants?: AddonRequest['claimants'];
  /** Those of `Effort.obstacles`. */
  readonly obstacles?: readonly ObservedObject[];
  /** The data that the next action would lose. */
  readonly findings?: readonly Finding[];
}

/** A version of a release that Sluice wrote, set out to write, or adopted. */
export interface WrittenVersion {
  readonly version: number;
  /** The number alone proves nothing, since someone else may have taken it first. */
  readonly mark: string;
  readonly digest: string;
  readonly chart?: string;
}

export interface ManagedRelease {
  /** The version that was deployed when Sluice came. */
  readonly baseline?: number;
  /** Oldest first. */
  readonly writes: readonly WrittenVersion[];
  readonly uninstalling?: boolean;
  /** The version that Sluice set out to uninstall had failed. Its record no longer says so. */
  readonly hadFailed?: boolean;
  /** The UID of a record whose uninstall was taken back. Its objects have to be written again. */
  readonly reinstated?: string;
  /** Those it was last given, which an uninstall needs when no revision has the release any more. */
  readonly options?: HelmOptions;
  /** It was installed over objects that were there before Sluice. */
  readonly hasAdoptedObjects?: boolean;
}

/** The attempt at one target with one set of inputs. */
export interface StepProgress {
  readonly key: string;
  /** How often the step named by `step` has been begun. */
  readonly tries: number;
  readonly step?: string;
  readonly error?: string;
  /** How many of those attempts at manifests ran to their end. The others were interrupted. */
  readonly completedTries?: number;
  /** What held the last attempt up for the whole timeout, through no fault of the revision. */
  readonly holdup?: Reason;
  /** The objects over which helm refused that step, because they were not the release's. */
  readonly obstacles?: readonly ObjectName[];
  /** What was not deleted, because it owns data. */
  readonly kept?: readonly string[];
  /** `progress` has the furthest that each awaited object has come, by title. */
  readonly waiting?: {
    readonly what: string;
    readonly since: number;
    readonly progress?: Readonly<Record<string, number>>;
  };
  /** The stuck pods that have been deleted. Each is deleted once. */
  readonly deletedPods?: readonly string[];
}

/** `key` is that of the effort during which the Job was created. */
export type RecordedJobRun = JobRun & { readonly key: string };

/** An object that the addon has applied, or set out to apply. */
export interface AppliedObject extends ObjectName {
  /** For one that removes itself: the digest that it was applied with. */
  readonly ran?: string;
}

export interface AddonCheckpoint {
  /** By `namespace/name`. */
  readonly releases: Readonly<Record<string, ManagedRelease>>;
  readonly objects?: readonly AppliedObject[];
  readonly effort?: StepProgress;
  /** The last effort that came to its end. While its key holds, whatever differs is drift. */
  readonly settled?: { readonly key: string; readonly attempt: number };
  /** When the effort with this `key` began, which DaemonSets ran then, and on which nodes their pods were in trouble. */
  readonly before?: {
    readonly key: string;
    readonly revision: number;
    readonly at: number;
    readonly daemonSets?: readonly string[];
    readonly troubledNodes?: Readonly<Record<string, readonly string[]>>;
  };
  /** Of the Jobs that remove themselves, by title. */
  readonly runs?: Readonly<Record<string, RecordedJobRun>>;
  /** The latest repairs, by a digest of what had drifted. */
  readonly repairs?: readonly { readonly of: string; readonly at: number }[];
  /** `what` is a digest of what was concluded. */
  readonly observed?: { readonly at: number; readonly what: string };
}

export type ReleaseAction = {
  release: ObservedRelease;
} /** With `installsOver`, the release has objects already, and its records are elsewhere. */ & (
  | {
      verb: 'upgrade';
      desired: DesiredRelease;
      mark: string;
      takes?: readonly ObservedObject[];
      installsOver?: boolean;
    }
  | { verb: 'rollback'; to: number; options?: HelmOptions }
  | { verb: 'uninstall'; options?: HelmOptions }
  | { verb: 'unlock'; pending: ReleaseVersion; status: 'failed' | 'deployed' }
  | { verb: 'test' }
  | { verb: 'repair'; objects: readonly ObservedObject[] }
);

export type ManifestAction = { release?: undefined } & (
  | { verb: 'apply'; objects: ObservedManifests['wanted'] }
  | { verb: 'prune'; objects: readonly ObservedObject[] }
);

export type AddonAction =
  ReleaseAction | ManifestAction | { verb: 'deletePods'; release?: undefined; pods: readonly PodName[] };

/** What a release, or the manifests, need next. */
export type Need =
  /** `drift` says what is being undone, where that is all that the action is for. */
  | { need: 'action'; action: AddonAction; description: string; drift?: string }
  /** It is as it should be, and only its health is left to judge, or it has drift that is only reported. */
  | { need: 'health'; health: Health; drift?: string }
  /** Someone else is writing to it. */
  | { need: 'turn'; latest: LatestVersion }
  /** It was as it should be, and someone has changed it. */
  | { need: 'attention'; drift: string }
  /** It is someone else's. */
  | { need: 'consent'; why: Reason }
  /** It has been deleted, and is not gone yet. */
  | { need: 'patience'; message: string }
  | { need: 'nothing' };

export interface AddonTools extends CallContext {
  readonly releases: HelmClient;
  readonly riskyObjects: RiskyObjectRenderer;
}

/** What an action is given. `onKept` is told of each object that it does not delete because it owns data. */
export type ActionTools = AddonTools & KubeSession & { onKept(description: string): void };

export type AddonRequest = DeliveryRequest<AddonSpec, AddonContent, AddonCheckpoint>;

export type AddonCase = ComparisonRequest<AddonSpec, AddonContent, AddonCheckpoint>;

/** All that says whose a release or an object is. */
export type ReleaseOwner = Pick<AddonRequest, 'change' | 'spec' | 'cluster' | 'checkpoint' | 'claimants'>;
