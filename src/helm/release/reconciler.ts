import type { PolicyRule } from '../../model/access/rbac.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';
import { HelmBinary } from '../program/binary.ts';
import { HelmClient } from '../program/client.ts';
import { SealedHelmClient } from '../program/sealed-client.ts';
import type { ReleaseName } from '../spec/release-name.ts';
import { type ActionAttempt, attemptAction } from './act/attempt.ts';
import { actOnRelease } from './act/helm/actions.ts';
import { deleteStuckPods } from './act/stuck-pods.ts';
import { ComparisonCache } from './compare/cache.ts';
import { compareReleases } from './compare/compare.ts';
import type { ReleaseComparison, ReleaseDifferences } from './compare/request.ts';
import type { ReconcilerContext } from './context.ts';
import { actionFindings } from './data-loss/action-findings.ts';
import { decideReleases, type ReleaseDecision } from './decide/decide.ts';
import { ReleaseObserver } from './observe/observer.ts';
import { secretsOfReleases } from './observe/secrets.ts';
import { ReleasePermissions, type ReleasePermissionsRequest } from './permissions/permissions.ts';
import { ComingReleases, type RenderedRelease } from './render/coming.ts';
import { secretsToHide } from './render/desired.ts';
import { type PreflightScope, preflightReleases } from './render/preflight.ts';
import { resolveChartVersion, resolveReleases } from './render/resolve.ts';
import { RiskyObjectRenderer } from './render/risky-objects.ts';
import type { ActionServices, ClusterServices, ReleaseServices } from './services.ts';
import type { ReconcilerAction, StepAction } from './spec/actions.ts';
import type { HelmChartSpec } from './spec/chart.ts';
import type { ReleaseCheckpoint } from './spec/checkpoint.ts';
import type { ReleaseObservation } from './spec/observation.ts';
import type { ReleaseRequest } from './spec/request.ts';
import type { EarlierReleases, ReleaseUpdates, ResolvedRelease } from './spec/resolved.ts';
import { type PlannedSteps, planVersionSteps } from './steps/plan.ts';
import { resolveVersionSteps, type VersionStepRequest } from './steps/resolve.ts';
import { adoptionOfPatched } from './takeover/patched.ts';
import { findIgnoredValues, type ValuesScope } from './values/ignored-values.ts';
import { chooseVersion } from './versions/choose.ts';
import { type FollowContext, findReleaseUpdates } from './versions/follow.ts';
import { ChartRepositories } from './versions/repositories.ts';

/**
 * Keeps a list of Helm releases on a cluster as a change wants them. It knows no kind of change: a driver describes its
 * change in a `ReleaseRequest`, stores the checkpoint of each decision, and then passes the decision's action to `act`.
 *
 * A change that has only releases calls `decide`. A change that also applies objects of its own calls `observe`,
 * `decideReleases` with its own steps, and `findDataLoss`, and runs its own actions through `attempt`.
 */
export class ReleaseReconciler {
  readonly #context: ReconcilerContext;
  readonly #binary: HelmBinary;
  readonly #helm: HelmClient;
  readonly #permissions: ReleasePermissions;
  readonly #riskyObjects: RiskyObjectRenderer;
  readonly #coming = new ComingReleases();
  readonly #observers = new Map<string, ReleaseObserver>();
  readonly #knownTimes = new Map<string, number | undefined>();
  #comparisonCache: ComparisonCache | undefined;

  constructor(context: ReconcilerContext) {
    this.#context = context;
    this.#binary = new HelmBinary(context.scratch, context.env, context.helmLimits);
    this.#helm = new (context.sealed ? SealedHelmClient : HelmClient)(this.#binary);
    this.#permissions = new ReleasePermissions(context, this.#helm);
    this.#riskyObjects = new RiskyObjectRenderer(context.content, this.#helm);
  }

  /** Fetches and stores the charts. Throws InvalidInput, whose problems name `field`: the path of the list in the change. */
  resolve(
    charts: readonly HelmChartSpec[],
    field: string,
    signal: AbortSignal,
    earlier?: EarlierReleases,
  ): Promise<ResolvedRelease[]> {
    const services = { context: this.#context, binary: this.#binary, signal, kept: earlier?.kept ?? [] };
    const choice = { earlier, repositories: this.repositories(signal), now: this.#context.clock.now() };
    return resolveReleases(charts, field, { ...services, chooseVersion: (spec) => chooseVersion(spec, choice) });
  }

  /** Adds the steps of `maxVersionStep` to what `resolve` has returned. Throws InvalidInput. */
  resolveSteps(releases: readonly ResolvedRelease[], request: VersionStepRequest, signal: AbortSignal) {
    const choice = { repositories: this.repositories(signal), now: this.#context.clock.now() };
    const services = { ...this.#services(signal), binary: this.#binary, kept: [] };
    const fetch = (spec: HelmChartSpec) =>
      resolveChartVersion(spec, { ...services, chooseVersion: (each) => chooseVersion(each, choice) });
    return resolveVersionSteps(releases, request, { ...services, ...choice, fetch });
  }

  /** Returns the steps that each cluster takes under `maxVersionStep`, and a Blocker where one is missing. */
  planSteps(comparisons: readonly ReleaseComparison[], signal: AbortSignal): Promise<PlannedSteps> {
    return planVersionSteps(comparisons, this.#services(signal));
  }

  /** Returns the newer versions that the charts with `follow` are due to have. Pass those to `resolve`. */
  findUpdates(
    charts: readonly HelmChartSpec[],
    field: string,
    known: Pick<FollowContext, 'earlier' | 'firstSeen'>,
    signal: AbortSignal,
  ): Promise<ReleaseUpdates> {
    const now = this.#context.clock.now();
    return findReleaseUpdates(charts, field, { ...known, repositories: this.repositories(signal), now });
  }

  repositories(signal: AbortSignal): ChartRepositories {
    return new ChartRepositories({
      context: this.#context,
      binary: this.#binary,
      knownTimes: this.#knownTimes,
      signal,
    });
  }

  /** Returns a Blocker for each release that does not render for one of the clusters. */
  preflight(releases: readonly ResolvedRelease[], where: PreflightScope, signal: AbortSignal): Promise<Finding[]> {
    return preflightReleases(releases, where, this.#services(signal));
  }

  /** Returns a Warning for each key in the values that its chart does not use. */
  findIgnoredValues(releases: readonly ResolvedRelease[], where: ValuesScope, signal: AbortSignal): Promise<Finding[]> {
    return findIgnoredValues(releases, where, this.#services(signal));
  }

  /** Returns what would change on each group of alike clusters. It stores nothing, and shows no secret. */
  compare(comparisons: readonly ReleaseComparison[], signal: AbortSignal): Promise<ReleaseDifferences> {
    const { sealed, offline, readsCatalog = !offline } = this.#context;
    // A diff against what is live would show any release or object that a viewer's spec cared to name.
    const context = sealed ? { ...this.#context, offline: true, readsCatalog } : this.#context;
    this.#comparisonCache ??= new ComparisonCache(context);
    return compareReleases(comparisons, { ...this.#services(signal), context, cache: this.#comparisonCache });
  }

  /** Renders a release as the cluster would get it. It is for plans, since the results are kept. */
  render(release: ResolvedRelease, cluster: FleetMember, signal: AbortSignal): Promise<RenderedRelease> {
    return this.#coming.render(release, cluster, this.#services(signal));
  }

  permissions(request: ReleasePermissionsRequest, signal: AbortSignal): Promise<PolicyRule[]> {
    return this.#permissions.rulesFor(request, signal);
  }

  /** Reads the releases and their objects. Until `forget`, it calls `wake` whenever they may have changed. */
  async observe(request: ReleaseRequest, wake: () => void, signal: AbortSignal): Promise<ReleaseObservation> {
    const observer = this.#observers.get(request.id) ?? new ReleaseObserver(request.id, this.#context);
    this.#observers.set(request.id, observer);
    return observer.observe(request, { kube: await this.#context.connections.of(request.cluster), wake, signal });
  }

  /**
   * Returns the data that an action would lose. That takes many reads, so call it only for the action that comes next,
   * and then decide again with the result as the observation's `findings`.
   */
  async findDataLoss(request: ReleaseRequest, action: StepAction, signal: AbortSignal): Promise<Finding[]> {
    return actionFindings(request, action, await this.#clusterServices(request.cluster, signal));
  }

  /** Observes the releases, and returns a decision whose action has been checked for loss of data. */
  async decide(request: ReleaseRequest, wake: () => void, signal: AbortSignal): Promise<ReleaseDecision> {
    const observation = await this.observe(request, wake, signal);
    const decision = decideReleases(request, observation, request.now);
    if (decision.outcome !== 'act') return decision;
    const findings = await this.findDataLoss(request, decision.action, signal);
    return decideReleases(request, { ...observation, findings }, request.now);
  }

  /** The request must have the checkpoint of the decision. Returns a newer checkpoint if there is something to record. */
  async act(
    request: ReleaseRequest,
    action: ReconcilerAction,
    signal: AbortSignal,
  ): Promise<ReleaseCheckpoint | undefined> {
    const secrets = action.release ? await secretsToHide(request, action.release) : [];
    const run = async (services: ActionServices) => {
      if (!action.release) return void (await deleteStuckPods(action.pods, services));
      const adopted = await adoptionOfPatched(request, action, services);
      return adopted ?? void (await actOnRelease(request, action, services));
    };
    return this.attempt({ request, action, secrets, run }, signal);
  }

  /** Runs a change's own action with the retries and the error handling that `act` has. */
  async attempt<Checkpoint extends ReleaseCheckpoint>(
    attempt: ActionAttempt<Checkpoint>,
    signal: AbortSignal,
  ): Promise<Checkpoint | undefined> {
    const { id, cluster } = attempt.request;
    const services = await this.#clusterServices(cluster, signal);
    return attemptAction(attempt, services).finally(() => this.#observers.get(id)?.invalidate());
  }

  /** Uninstalls a release that no request manages. Objects that hold data stay, and so do those whose API path `keeps` accepts. */
  async uninstallUnmanaged(
    release: ReleaseName,
    { cluster, timeoutMs, keeps }: { cluster: FleetMember; timeoutMs: number; keeps(path: string): boolean },
    signal: AbortSignal,
  ): Promise<void> {
    const { client } = await this.#context.connections.of(cluster);
    const spares = async (path: string) => keeps(path);
    await this.#helm.uninstall(release, { client, timeoutMs, deleteData: false, spares, serverSide: true, signal });
  }

  /** Returns the secrets that the containers of the releases may know. */
  async secretsOf(request: ReleaseRequest, signal: AbortSignal): Promise<string[]> {
    return secretsOfReleases(request, await this.#clusterServices(request.cluster, signal));
  }

  /** Stops watching for a request. */
  forget(requestId: string): void {
    this.#observers.get(requestId)?.stop();
    this.#observers.delete(requestId);
  }

  #services(signal: AbortSignal): ReleaseServices {
    return { context: this.#context, helm: this.#helm, riskyObjects: this.#riskyObjects, signal };
  }

  async #clusterServices(cluster: FleetMember, signal: AbortSignal): Promise<ClusterServices> {
    return { ...this.#services(signal), kube: await this.#context.connections.of(cluster) };
  }
}
