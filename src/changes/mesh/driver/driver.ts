import type { Member } from '../../../model/resources/cluster.ts';
import { AddonDriver } from '../../addon/driver/driver.ts';
import type { Driver, DriverContext, PermissionsRequest } from '../../driver.ts';
import { Observers } from '../../observers.ts';
import { decide, routeOf } from '../decide/decide.ts';
import { releasesJobId } from '../decide/release-request.ts';
import type { MeshMigrationSpec } from '../spec/schema.ts';
import type {
  MeshAction,
  MeshCase,
  MeshCheckpoint,
  MeshContent,
  MeshObservation,
  MeshRequest,
  MeshTools,
} from '../spec/types.ts';
import { actOnMesh } from './act.ts';
import { compareMigration } from './compare.ts';
import { FleetScales } from './fleet-scale.ts';
import { MeshObserver } from './observer.ts';
import { migrationRules } from './permissions.ts';
import { freezeMigration, preflightMigration } from './resolve.ts';

type Seen = MeshObservation | undefined;

/** Moves a cluster's proxies from one revision of Istio to another. */
export class MeshDriver implements Driver<MeshMigrationSpec, MeshContent, Seen, MeshAction, MeshCheckpoint> {
  readonly decide = decide;
  readonly #context: DriverContext;
  readonly #addon: AddonDriver;
  readonly #scales = new FleetScales();
  readonly #observers = new Observers((id) => new MeshObserver(id, this.#scales));

  constructor(context: DriverContext) {
    this.#context = context;
    this.#addon = new AddonDriver(context);
  }

  resolve(spec: MeshMigrationSpec, signal: AbortSignal) {
    return freezeMigration(spec, this.#tools(signal));
  }

  preflight(content: MeshContent, clusters: readonly Member[], signal: AbortSignal) {
    return preflightMigration(content, clusters, this.#tools(signal));
  }

  compare(cases: readonly MeshCase[], signal: AbortSignal) {
    return compareMigration(cases, this.#tools(signal));
  }

  permissions(usage: PermissionsRequest<MeshMigrationSpec, MeshContent, MeshCheckpoint>, signal: AbortSignal) {
    return migrationRules(usage, this.#tools(signal));
  }

  async observe(request: MeshRequest, wake: () => void, signal: AbortSignal): Promise<Seen> {
    const route = routeOf(request);
    if (!route) return void this.forget(request.id);
    return this.#observers.of(request.id).observe(request, route, { ...this.#tools(signal), wake });
  }

  act(request: MeshRequest, action: MeshAction, signal: AbortSignal) {
    return actOnMesh(request, action, this.#tools(signal));
  }

  forget(requestId: string): void {
    this.#observers.forget(requestId);
    this.#addon.forget(releasesJobId(requestId));
  }

  #tools(signal: AbortSignal): MeshTools {
    return { context: this.#context, addon: this.#addon, signal };
  }
}
