import { HelmBinary } from '../../../helm/program/binary.ts';
import { HelmClient } from '../../../helm/program/client.ts';
import { actOnAddon } from '../../../helm/release/act/attempt.ts';
import { compareAddon } from '../../../helm/release/compare/compare.ts';
import { actionFindings } from '../../../helm/release/data-loss/action-findings.ts';
import { decide } from '../../../helm/release/decide/decide.ts';
import { AddonObserver } from '../../../helm/release/observe/observer.ts';
import { AddonPermissions, type AddonUsage } from '../../../helm/release/permissions/permissions.ts';
import { preflightAddon } from '../../../helm/release/render/preflight.ts';
import { RiskyObjectRenderer } from '../../../helm/release/render/risky-objects.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import type { Member } from '../../../model/resources/cluster.ts';
import type { Driver, DriverContext } from '../../driver.ts';
import { Observers } from '../../observers.ts';
import type { AddonSpec } from '../spec/schema.ts';
import type {
  AddonAction,
  AddonCase,
  AddonCheckpoint,
  AddonContent,
  AddonObservation,
  AddonRequest,
  AddonTools,
} from '../spec/types.ts';
import { freezeAddon } from './resolve.ts';
import { SealedHelmClient, withStandIns } from './sealed.ts';
import { SecretManifests } from './secret-manifests.ts';

/** Delivers Helm charts as ordinary Helm releases, and manifests by server-side apply. */
export class AddonDriver implements Driver<AddonSpec, AddonContent, AddonObservation, AddonAction, AddonCheckpoint> {
  /** A mesh migration runs helm through it too. */
  readonly releases: HelmClient;
  readonly #context: DriverContext;
  readonly #binary: HelmBinary;
  readonly #permissions: AddonPermissions;
  readonly #riskyObjects: RiskyObjectRenderer;
  readonly #secretManifests: SecretManifests;
  readonly #observers = new Observers((id) => new AddonObserver(id, this.#context));

  constructor(context: DriverContext) {
    this.#context = context;
    this.#binary = new HelmBinary(context.scratch, context.env);
    this.releases = new (context.sealed ? SealedHelmClient : HelmClient)(this.#binary);
    this.#permissions = new AddonPermissions(context, this.releases);
    this.#riskyObjects = new RiskyObjectRenderer(context.content, this.releases);
    this.#secretManifests = new SecretManifests(context.sealed ? undefined : context.secrets);
  }

  resolve(spec: AddonSpec, signal: AbortSignal) {
    return freezeAddon(spec, { context: this.#context, binary: this.#binary, signal });
  }

  preflight(content: AddonContent, clusters: readonly Member[], signal: AbortSignal): Promise<Finding[]> {
    return this.#secretManifests.into(content).then(
      (whole) => preflightAddon(whole, clusters, this.#tools(signal)),
      (error) => [{ severity: 'Blocker', code: 'RenderFailed', object: 'spec.manifests', message: messageOf(error) }],
    );
  }

  async compare(cases: readonly AddonCase[], signal: AbortSignal) {
    const whole = await Promise.all(cases.map((each) => this.#secretManifests.intoCase(each)));
    // A diff against what is live would show any release or object that the spec cared to name.
    const context = this.#context.sealed ? { ...this.#context, offline: true } : this.#context;
    return compareAddon(context.sealed ? withStandIns(whole) : whole, { ...this.#tools(signal), context });
  }

  async permissions(usage: AddonUsage, signal: AbortSignal) {
    return this.#permissions.of(
      { ...usage, content: await this.#secretManifests.into(usage.content, usage.secrets) },
      signal,
    );
  }

  async observe(request: AddonRequest, wake: () => void, signal: AbortSignal): Promise<AddonObservation> {
    const whole = await this.#secretManifests.intoJob(request);
    const seen = { ...(await this.#observers.of(request.id).observe(whole, wake, signal)), claimants: whole.claimants };
    // What an action would lose takes many reads to find out, so that is done only for the one that comes next.
    const next = this.decide(request, seen, request.now);
    if (next.outcome !== 'act') return seen;
    const kube = await this.#context.connections.of(request.cluster);
    return { ...seen, findings: await actionFindings(whole, next.action, { ...this.#tools(signal), kube }) };
  }

  decide(request: AddonRequest, observation: AddonObservation, now: number) {
    return decide({ ...request, claimants: observation.claimants ?? request.claimants }, observation, now);
  }

  async act(request: AddonRequest, action: AddonAction, signal: AbortSignal) {
    const whole = await this.#secretManifests.intoJob(request);
    return actOnAddon(whole, action, this.#tools(signal)).finally(() => this.#observers.of(request.id).invalidate());
  }

  forget(requestId: string): void {
    this.#observers.forget(requestId);
  }

  #tools(signal: AbortSignal): AddonTools {
    return { context: this.#context, releases: this.releases, riskyObjects: this.#riskyObjects, signal };
  }
}
