import { readHistory, recordSource } from '../../../helm/storage/records.ts';
import type { KubeConnection, KubeSession } from '../../../kube/connections.ts';
import { type Catalog, readCatalog } from '../../../kube/discovery/catalog.ts';
import { podProblem } from '../../../kube/health/decide/pods.ts';
import { withCause } from '../../../kube/health/decide/status.ts';
import {
  type WorkloadObject as Controller,
  isWorkloadKind,
  judgeWorkload,
} from '../../../kube/health/decide/workloads.ts';
import type { WatchSource } from '../../../kube/watch/informer.ts';
import { type Health, healthy, progressing } from '../../../model/kubernetes/health.ts';
import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import type { Observer } from '../../observers.ts';
import { checkMesh, kindsToRead, type MeshFinding } from '../decide/check/check.ts';
import { checkOptionsOf } from '../decide/check/options.ts';
import { decideMigration } from '../decide/decide.ts';
import { type MeshWorkload, workloadsOf } from '../decide/istio/workloads.ts';
import { meshReleaseRequestOf, releaseRequestId } from '../decide/release-request.ts';
import { isRollingBack } from '../decide/step.ts';
import type { Mesh } from '../spec/objects.ts';
import { restartsOf } from '../spec/schema.ts';
import type { MeshObservation, MeshRequest, MeshServices, MigrationRoute } from '../spec/types.ts';
import { checkFleetScale } from './fleet-scale.ts';
import { assembleMesh, listEndpointsOf } from './listing.ts';
import { injectionProblem } from './probe.ts';
import { InstalledReleases } from './releases.ts';

/** Only a Deployment says in its status that it cannot create pods. The other kinds leave an Event. */
const creationFailures: WatchSource = { path: '/api/v1/events', fieldSelector: 'reason=FailedCreate' };

type Failure = KubeObject & { involvedObject: { uid?: string }; lastTimestamp?: string; message?: string };

/** How long an answer is reused where no watch keeps it current. */
const cacheMs = { catalogMs: 60_000, injectionMs: 5000 };

function healthOf({ kind, controller, pods }: MeshWorkload): Health {
  const verdict = controller && isWorkloadKind(kind) ? judgeWorkload(kind, controller as Controller, false) : healthy;
  if (verdict.state !== 'Progressing' && verdict.state !== 'Failed') return healthy;
  return progressing(withCause(verdict.message, pods.map(podProblem).find(Boolean)));
}

/** Watches the mesh of one cluster for one migration. */
export class MeshObserver implements Observer {
  readonly #id: string;
  readonly #installed = new InstalledReleases();
  #kube: KubeConnection | undefined;
  #catalog: { catalog: Catalog; at: number } | undefined;
  #lastInjection: { revision: string; at: number } | undefined;

  constructor(id: string) {
    this.#id = id;
  }

  async observe(
    request: MeshRequest,
    route: MigrationRoute,
    { context, reconciler, wake, signal }: MeshServices & { wake(): void },
  ): Promise<MeshObservation> {
    const releaseRequest = meshReleaseRequestOf(request);
    if (!releaseRequest) reconciler.forget(releaseRequestId(request.id));
    const releases = releaseRequest && (await reconciler.decide(releaseRequest, wake, signal));
    const kube = await context.connections.of(request.cluster);
    const observation = { ...(await this.#observeMesh(request, route, { kube, wake, signal })), releases };
    // A cluster that has passed its precheck is not watched while it waits, but still counts toward its fleet's limits.
    if (request.precheck && decideMigration(request, observation, request.now).outcome === 'done')
      kube.watches.unfollow(this.#id);
    return observation;
  }

  stop(): void {
    this.#kube?.watches.unfollow(this.#id);
  }

  async #observeMesh(
    request: MeshRequest,
    route: MigrationRoute,
    session: KubeSession & { wake(): void },
  ): Promise<MeshObservation> {
    const { kube, wake, signal } = session;
    const checkOptions = checkOptionsOf(request.spec, request.content);
    const isChecked = !request.finished && !isRollingBack(request);
    const endpoints = listEndpointsOf(
      await this.#catalogOf(kube, request.now, signal),
      isChecked ? kindsToRead(checkOptions) : [],
    );
    const sources: WatchSource[] = endpoints.map(({ path, labelSelector }) => ({
      path,
      ...(labelSelector && { labelSelector }),
    }));
    const readsEvents = restartsOf(request.spec).some((kind) => kind !== 'Deployment');
    const readsReleases = isRollingBack(request) || (!request.precheck && request.phase !== 'prepare');
    const interests = [
      ...sources,
      ...(readsEvents ? [creationFailures] : []),
      ...(readsReleases ? [recordSource] : []),
    ].map((source) => ({
      source,
      concerns: () => true,
    }));
    this.#kube = kube;
    await kube.watches.follow(this.#id, interests, wake);
    const records = readsReleases ? kube.watches.items(recordSource) : [];
    const installed = await this.#installed.read(kube.client, records, signal);
    const mesh = assembleMesh(
      endpoints,
      sources.map((source) => kube.watches.items(source)),
    );
    const failures = readsEvents ? (kube.watches.items(creationFailures) as Failure[]) : [];
    const ofFleet = await checkFleetScale(request, mesh, checkOptions);
    let findings: MeshFinding[] | undefined;
    const oldRelease = request.phase === 'finalize' && !isRollingBack(request) && request.content?.oldRelease;
    const history = oldRelease ? await readHistory(kube.client, oldRelease, signal) : [];
    return {
      mesh,
      installed,
      workloads: workloadsOf(mesh),
      healthOf,
      creationFailureOf: ({ uid }, since) =>
        failures.find(
          ({ involvedObject, lastTimestamp = '' }) => involvedObject.uid === uid && lastTimestamp >= since.slice(0, 19),
        )?.message,
      findings: () => (findings ??= [...checkMesh(mesh, checkOptions), ...ofFleet]),
      injectionProblem: await this.#probe(request, mesh, isRollingBack(request) ? route.from : route.to, session),
      hasOldRelease: history.length > 0 && history.at(-1)?.status !== 'uninstalled',
    };
  }

  async #catalogOf({ client }: KubeConnection, now: number, signal: AbortSignal): Promise<Catalog> {
    if (!this.#catalog || now - this.#catalog.at > cacheMs.catalogMs)
      this.#catalog = { catalog: await readCatalog(client, signal), at: now };
    return this.#catalog.catalog;
  }

  /**
   * Returns why the revision does not inject. A dry run stores nothing, but an audit log shows it as a write, so a
   * cluster in Observe mode is not probed.
   */
  async #probe(request: MeshRequest, mesh: Mesh, revision: string, { kube, signal }: KubeSession) {
    const isNeedless =
      request.precheck || request.finished || request.cluster.observeOnly || request.spec.mode === 'Observe';
    const wasJustInjecting =
      this.#lastInjection?.revision === revision && request.now - this.#lastInjection.at < cacheMs.injectionMs;
    if (isNeedless || wasJustInjecting) return undefined;
    const problem = await injectionProblem(kube.client, mesh, revision, signal);
    this.#lastInjection = problem ? undefined : { revision, at: request.now };
    return problem;
  }
}
