import type { Member } from '../../../model/resources/cluster.ts';
import { AddonDriver } from '../../addon/driver/driver.ts';
import type { Driver, DriverContext, PermissionsRequest } from '../../driver.ts';
import { Observers } from '../../observers.ts';
import { decideMigration, migrationRouteOf } from '../decide/decide.ts';
import { releasesJobId } from '../decide/release-request.ts';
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
import { FleetScales } from './fleet-scale.ts';
import { MeshObserver } from './observer.ts';
import { migrationRules } from './permissions.ts';
import { preflightMigration, resolveMigration } from './resolve.ts';

type Seen = MeshObservation | undefined;

/** Moves a cluster's proxies from one revision of Istio to another. */
export class MeshDriver implements Driver<MeshMigrationSpec, MeshContent, Seen, MeshAction, MeshCheckpoint> {
  readonly decide = decideMigration;
  readonly #context: DriverContext;
  readonly #addon: AddonDriver;
  readonly #scales = new FleetScales();
  readonly #observers = new Observers((id) => new MeshObserver(id, this.#scales));

  constructor(context: DriverContext) {
    this.#context = context;
    this.#addon = new AddonDriver(context);
  }

  resolve(spec: MeshMigrationSpec, signal: AbortSignal) {
    return resolveMigration(spec, this.#services(signal));
  }

  preflight(content: MeshContent, clusters: readonly Member[], signal: AbortSignal) {
    return preflightMigration(content, clusters, this.#services(signal));
  }

  compare(cases: readonly MeshComparisonRequest[], signal: AbortSignal) {
    return compareMigration(cases, this.#services(signal));
  }

  permissions(usage: PermissionsRequest<MeshMigrationSpec, MeshContent, MeshCheckpoint>, signal: AbortSignal) {
    return migrationRules(usage, this.#services(signal));
  }

  async observe(request: MeshRequest, wake: () => void, signal: AbortSignal): Promise<Seen> {
    const route = migrationRouteOf(request);
    if (!route) return void this.forget(request.id);
    return this.#observers.of(request.id).observe(request, route, { ...this.#services(signal), wake });
  }

  act(request: MeshRequest, action: MeshAction, signal: AbortSignal) {
    return actOnMesh(request, action, this.#services(signal));
  }

  forget(requestId: string): void {
    this.#observers.forget(requestId);
    this.#addon.forget(releasesJobId(requestId));
  }

  #services(signal: AbortSignal): MeshServices {
    return { context: this.#context, addon: this.#addon, signal };
  }
}
