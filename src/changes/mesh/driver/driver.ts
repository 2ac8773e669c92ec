import { ReleaseReconciler } from '../../../helm/release/reconciler.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import type { Driver, DriverContext, EarlierRevisions, PermissionsRequest } from '../../driver.ts';
import { Observers } from '../../observers.ts';
import { decideMigration, migrationRouteOf } from '../decide/decide.ts';
import { meshReleaseRequestOf, releaseRequestId } from '../decide/release-request.ts';
import type { MeshMigrationSpec } from '../spec/schema.ts';
import type {
  MeshAction,
  MeshCheckpoint,
  MeshComparisonRequest,
  MeshContent,
  MeshObservation,
  MeshRequest,
  MeshServices,
} from '../spec/types.ts';
import { actOnMesh } from './act.ts';
import { compareMigration } from './compare.ts';
import { MeshObserver } from './observer.ts';
import { migrationRules } from './permissions.ts';
import { chartsField, preflightMigration, resolveMigration } from './resolve.ts';

type MaybeObserved = MeshObservation | undefined;

/** Moves a cluster's proxies from one revision of Istio to another. */
export class MeshDriver implements Driver<MeshMigrationSpec, MeshContent, MaybeObserved, MeshAction, MeshCheckpoint> {
  readonly decide = decideMigration;
  readonly #context: DriverContext;
  readonly #reconciler: ReleaseReconciler;
  readonly #observers = new Observers((id) => new MeshObserver(id));

  constructor(context: DriverContext) {
    this.#context = context;
    this.#reconciler = new ReleaseReconciler(context);
  }

  resolve(
    spec: MeshMigrationSpec,
    signal: AbortSignal,
    _: readonly FleetMember[],
    earlier?: EarlierRevisions<MeshContent>,
  ) {
    return resolveMigration(spec, this.#services(signal), earlier);
  }

  preflight(content: MeshContent, clusters: readonly FleetMember[], signal: AbortSignal) {
    return preflightMigration(content, clusters, this.#services(signal));
  }

  lint({ releases }: MeshContent, clusters: readonly FleetMember[], signal: AbortSignal, before?: MeshContent) {
    const scope = { clusters, field: chartsField, before: before?.releases };
    return this.#reconciler.findIgnoredValues(releases, scope, signal);
  }

  compare(cases: readonly MeshComparisonRequest[], signal: AbortSignal) {
    return compareMigration(cases, this.#services(signal));
  }

  permissions(usage: PermissionsRequest<MeshMigrationSpec, MeshContent, MeshCheckpoint>, signal: AbortSignal) {
    return migrationRules(usage, this.#services(signal));
  }

  async observe(request: MeshRequest, wake: () => void, signal: AbortSignal): Promise<MaybeObserved> {
    const route = migrationRouteOf(request);
    if (!route) return void this.forget(request.id);
    return this.#observers.of(request.id).observe(request, route, { ...this.#services(signal), wake });
  }

  act(request: MeshRequest, action: MeshAction, signal: AbortSignal) {
    return actOnMesh(request, action, this.#services(signal));
  }

  async secretsOf(request: MeshRequest, signal: AbortSignal): Promise<string[]> {
    const releaseRequest = meshReleaseRequestOf(request);
    return releaseRequest ? this.#reconciler.secretsOf(releaseRequest, signal) : [];
  }

  forget(requestId: string): void {
    this.#observers.forget(requestId);
    this.#reconciler.forget(releaseRequestId(requestId));
  }

  #services(signal: AbortSignal): MeshServices {
    return { context: this.#context, reconciler: this.#reconciler, signal };
  }
}
