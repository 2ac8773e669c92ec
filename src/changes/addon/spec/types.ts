import type { Manifest, ObjectName } from '../../../helm/objects/spec/manifest.ts';
import type { ObservedObject, WantedObject } from '../../../helm/objects/spec/observed.ts';
import type { ReleaseCheckpoint } from '../../../helm/release/spec/checkpoint.ts';
import type { ReleaseObservation } from '../../../helm/release/spec/observation.ts';
import type { ReleaseClaimant, ReleaseOwner, ReleaseRequest } from '../../../helm/release/spec/request.ts';
import type { ResolvedRelease } from '../../../helm/release/spec/resolved.ts';
import type { Selector } from '../../../model/expressions/selector.ts';
import type { Health } from '../../../model/kubernetes/health.ts';
import type { SecretSource } from '../../../model/resources/secret-source.ts';
import type { ComparisonRequest, DeliveryRequest } from '../../driver.ts';
import type { AddonSpec } from './schema.ts';

/** What a revision of an addon delivers. It is stored, so its fields cannot be renamed. */
export interface AddonContent {
  readonly releases: readonly ResolvedRelease[];
  readonly kubeVersion?: string;
  /** The manifests still have their placeholders, and are in the order in which they are applied. */
  readonly manifests?: readonly Manifest[];
  readonly secretManifests?: readonly SecretSource[];
  /** The alternatives of each entry that has overrides. The two lists above hold the manifests of them all. */
  readonly alternatives?: readonly (readonly ResolvedAlternative[])[];
}

/** An entry's own source, or one of its overrides, as positions in the lists of an AddonContent. */
export interface ResolvedAlternative {
  readonly selector?: Selector;
  readonly manifests: readonly number[];
  readonly secretManifests: readonly number[];
}

/** An object that the addon has applied, or set out to apply. */
export interface AppliedObject extends ObjectName {
  /** The digest that an object with a TTL was applied with. */
  readonly ran?: string;
}

export interface AddonCheckpoint extends ReleaseCheckpoint {
  /** The inventory of the manifests. */
  readonly objects?: readonly AppliedObject[];
}

export interface ObservedManifests {
  /** Identifies all the desired objects together. */
  readonly digest: string;
  readonly wanted: readonly WantedObject[];
  /** The objects that were applied before and are no longer wanted, in the order of their removal. */
  readonly unwanted: readonly ObservedObject[];
  readonly health: Health;
}

export interface AddonObservation extends ReleaseObservation {
  readonly manifests?: ObservedManifests;
  /** The request's `releaseClaimants`, with the objects that addons keep in Secrets. */
  readonly releaseClaimants?: readonly ReleaseClaimant[];
}

export type AddonRequest = DeliveryRequest<AddonSpec, AddonContent, AddonCheckpoint>;

export type AddonComparisonRequest = ComparisonRequest<AddonSpec, AddonContent, AddonCheckpoint>;

/** An addon on one cluster, in the terms of the release reconciler. */
export interface AddonOwner extends ReleaseOwner {
  readonly checkpoint?: AddonCheckpoint;
}

export type AddonReleaseRequest = ReleaseRequest & AddonOwner;
