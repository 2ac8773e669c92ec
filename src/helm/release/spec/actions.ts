import type { PodName } from '../../../model/kubernetes/health.ts';
import type { ObservedObject, WantedObject } from '../../objects/spec/observed.ts';
import type { HelmOptions } from '../../spec/options.ts';
import type { ReleaseVersion } from '../../storage/records.ts';
import type { ObservedRelease } from './observation.ts';
import type { DesiredRelease } from './resolved.ts';

export type ReleaseAction = { release: ObservedRelease } & (
  | {
      verb: 'upgrade';
      desired: DesiredRelease;
      mark: string;
      /** Objects that exist, and that the release is to adopt. */
      takes?: readonly ObservedObject[];
      /** The release has objects already, and its records are elsewhere. */
      installsOver?: boolean;
    }
  /** Makes objects that were installed without a release the release's first revision. */
  | { verb: 'adopt'; desired: DesiredRelease; takes: readonly ObservedObject[] }
  /** Fetches the release's records from the namespace in which Flux has kept them. */
  | { verb: 'moveHistory' }
  | { verb: 'rollback'; to: number; options?: HelmOptions }
  | { verb: 'uninstall'; options?: HelmOptions }
  | { verb: 'unlock'; pending: ReleaseVersion; status: 'failed' | 'deployed' }
  | { verb: 'test' }
  | { verb: 'repair'; objects: readonly ObservedObject[] }
);

/** An action that the reconciler carries out. */
export type ReconcilerAction = ReleaseAction | { verb: 'deletePods'; release?: undefined; pods: readonly PodName[] };

/** An action on a change's `OwnedObjects`, which the change carries out itself. */
export type ObjectAction = { release?: undefined } & (
  | { verb: 'apply'; objects: readonly WantedObject[] }
  | { verb: 'prune'; objects: readonly ObservedObject[] }
);

export type StepAction = ReconcilerAction | ObjectAction;
