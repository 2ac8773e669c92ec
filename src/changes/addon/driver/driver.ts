import { secretTextsIn } from '../../../helm/objects/spec/declared.ts';
import { ReleaseReconciler } from '../../../helm/release/reconciler.ts';
import type { StepAction } from '../../../helm/release/spec/actions.ts';
import { withPlannedSteps } from '../../../helm/release/steps/plan.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import type {
  Driver,
  DriverContext,
  EarlierRevisions,
  NewRevision,
  PermissionsRequest,
  Updates,
} from '../../driver.ts';
import { earlierReleasesOf } from '../../earlier-releases.ts';
import { Observers } from '../../observers.ts';
import type { RenderedContent } from '../../other-changes.ts';
import { decideAddon } from '../decide/decide.ts';
import { manifestsFor } from '../decide/desired.ts';
import { addonReleaseRequestOf } from '../decide/release-request.ts';
import type { AddonSpec } from '../spec/schema.ts';
import type {
  AddonCheckpoint,
  AddonComparisonRequest,
  AddonContent,
  AddonObservation,
  AddonRequest,
} from '../spec/types.ts';
import { manifestAttemptOf } from './act.ts';
import { addonComparisonOf } from './compare.ts';
import { ManifestObserver } from './observer.ts';
import { resolveAddonContent } from './resolve.ts';
import { withStandIns } from './sealed.ts';
import { SecretManifests } from './secret-manifests.ts';

/** Delivers an addon's charts through the release reconciler, and its manifests by server-side apply. */
export class AddonDriver implements Driver<AddonSpec, AddonContent, AddonObservation, StepAction, AddonCheckpoint> {
  readonly decide = decideAddon;
  readonly #context: DriverContext;
  readonly #reconciler: ReleaseReconciler;
  readonly #secretManifests: SecretManifests;
  readonly #observers = new Observers((id) => new ManifestObserver(id));

  constructor(context: DriverContext) {
    this.#context = context;
    this.#reconciler = new ReleaseReconciler(context);
    this.#secretManifests = new SecretManifests(context.sealed ? undefined : context.secrets);
  }

  resolve(
    spec: AddonSpec,
    signal: AbortSignal,
    clusters: readonly FleetMember[],
    earlier?: EarlierRevisions<AddonContent>,
  ) {
    return resolveAddonContent(
      spec,
      { reconciler: this.#reconciler, context: this.#context, signal, clusters },
      earlier,
    );
  }

  findUpdates(
    spec: AddonSpec,
    earlier: EarlierRevisions<AddonContent>,
    firstSeen: Updates['firstSeen'],
    signal: AbortSignal,
  ) {
    const known = { earlier: earlierReleasesOf(earlier), firstSeen };
    return this.#reconciler.findUpdates(spec.helmCharts ?? [], 'spec.helmCharts', known, signal);
  }

  async preflight(
    content: AddonContent,
    clusters: readonly FleetMember[],
    signal: AbortSignal,
    asNew?: NewRevision<AddonContent>,
  ): Promise<Finding[]> {
    return [
      ...(await this.#preflightManifests(content, clusters)),
      ...(await this.#reconciler.preflight(
        content.releases,
        { clusters, field: 'spec.helmCharts', asNew: asNew && { ...asNew, before: asNew.before?.releases } },
        signal,
      )),
    ];
  }

  lint({ releases }: AddonContent, clusters: readonly FleetMember[], signal: AbortSignal, before?: AddonContent) {
    const scope = { clusters, field: 'spec.helmCharts', before: before?.releases };
    return this.#reconciler.findIgnoredValues(releases, scope, signal);
  }

  /** Returns a Blocker for the first cluster whose manifests cannot be read, or filled in. */
  async #preflightManifests(content: AddonContent, clusters: readonly FleetMember[]): Promise<Finding[]> {
    for (const cluster of content.manifests || content.secretManifests ? clusters : []) {
      try {
        manifestsFor(await this.#secretManifests.into(content, cluster), cluster);
      } catch (error) {
        const message = messageOf(error);
        return [
          { severity: 'Blocker', code: 'RenderFailed', object: 'spec.manifests', cluster: cluster.name, message },
        ];
      }
    }
    return [];
  }

  async compare(requests: readonly AddonComparisonRequest[], signal: AbortSignal) {
    const whole = await Promise.all(requests.map((each) => this.#secretManifests.intoComparison(each)));
    const comparisons = (this.#context.sealed ? withStandIns(whole) : whole).map(addonComparisonOf);
    const compared = await this.#reconciler.compare(comparisons, signal);
    return withPlannedSteps(compared, await this.#reconciler.planSteps(comparisons, signal));
  }

  async render(content: AddonContent, cluster: FleetMember, signal: AbortSignal): Promise<RenderedContent> {
    const releases = await Promise.all(content.releases.map((each) => this.#reconciler.render(each, cluster, signal)));
    const manifests = manifestsFor(await this.#secretManifests.into(content, cluster), cluster);
    return { releases, objects: [...releases.flatMap(({ objects }) => objects), ...manifests] };
  }

  async permissions(request: PermissionsRequest<AddonSpec, AddonContent, AddonCheckpoint>, signal: AbortSignal) {
    const { cluster, secrets, checkpoint, spec } = request;
    const content = await this.#secretManifests.into(request.content, cluster, secrets);
    const ownedObjects = { wanted: () => manifestsFor(content, cluster), inventory: checkpoint?.objects ?? [] };
    return this.#reconciler.permissions(
      { cluster, releases: content.releases, secrets, checkpoint, ownedObjects, deleteData: spec.deleteData },
      signal,
    );
  }

  async observe(delivery: AddonRequest, wake: () => void, signal: AbortSignal): Promise<AddonObservation> {
    const whole = await this.#secretManifests.intoRequest(delivery);
    const request = addonReleaseRequestOf(whole);
    const kube = await this.#context.connections.of(request.cluster);
    const observation = {
      ...(await this.#reconciler.observe(request, wake, signal)),
      manifests: await this.#observers.of(request.id).observe(request, whole.content, { kube, wake, signal }),
      releaseClaimants: whole.releaseClaimants,
    };
    const next = decideAddon(delivery, observation, request.now);
    if (next.outcome !== 'act') return observation;
    return { ...observation, findings: await this.#reconciler.findDataLoss(request, next.action, signal) };
  }

  async act(delivery: AddonRequest, action: StepAction, signal: AbortSignal): Promise<AddonCheckpoint | undefined> {
    const whole = await this.#secretManifests.intoRequest(delivery);
    const request = addonReleaseRequestOf(whole);
    const acting =
      action.verb === 'apply' || action.verb === 'prune'
        ? this.#reconciler.attempt(manifestAttemptOf(request, action, whole.leaving ?? whole.applied), signal)
        : this.#reconciler.act(request, action, signal);
    return acting.finally(() => this.#observers.of(request.id).invalidate());
  }

  async secretsOf(delivery: AddonRequest, signal: AbortSignal): Promise<string[]> {
    const whole = await this.#secretManifests.intoRequest(delivery);
    return [
      ...manifestsFor(whole.content, whole.cluster).flatMap(secretTextsIn),
      ...(await this.#reconciler.secretsOf(addonReleaseRequestOf(whole), signal)),
    ];
  }

  forget(requestId: string): void {
    this.#observers.forget(requestId);
    this.#reconciler.forget(requestId);
  }
}
