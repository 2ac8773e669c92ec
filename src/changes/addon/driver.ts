import { HelmBinary, HelmError } from '../../helm/binary.ts';
import { Releases } from '../../helm/releases.ts';
import { hasStatus } from '../../kube/client.ts';
import { timeoutOf } from '../../model/change.ts';
import type { Member } from '../../model/cluster.ts';
import { messageOf } from '../../model/errors.ts';
import type { Finding } from '../../model/reason.ts';
import { counted } from '../../model/wording.ts';
import type { Driver, DriverContext } from '../driver.ts';
import { compareAddon } from './compare/compare.ts';
import { decide } from './decide.ts';
import { actOnManifests } from './manifests/act.ts';
import { freezeManifests } from './manifests/desired.ts';
import { SecretManifests, secretSourcesOf } from './manifests/secret.ts';
import { secretTextsIn } from './objects/declared.ts';
import { outwaitsNamespace } from './objects/namespace.ts';
import { Overtaken, Rejected } from './objects/write.ts';
import { AddonObserver } from './observer.ts';
import { AddonPermissions, type AddonUsage } from './permissions.ts';
import { preflightAddon } from './preflight.ts';
import { actOnRelease, Obstructed } from './releases/act.ts';
import { redact } from './releases/desired.ts';
import { freezeReleases } from './releases/freeze.ts';
import type { AddonSpec } from './schema.ts';
import { SealedReleases } from './sealed.ts';
import type { AddonAction, AddonCase, AddonCheckpoint, AddonContent, AddonJob, AddonObservation } from './types.ts';

/** Delivers Helm charts as ordinary Helm releases, and manifests by server-side apply. */
export class AddonDriver implements Driver<AddonSpec, AddonContent, AddonObservation, AddonAction, AddonCheckpoint> {
  readonly #context: DriverContext;
  readonly #binary: HelmBinary;
  readonly #releases: Releases;
  readonly #permissions: AddonPermissions;
  readonly #secretManifests: SecretManifests;
  readonly #observers = new Map<string, AddonObserver>();

  constructor(context: DriverContext) {
    this.#context = context;
    this.#binary = new HelmBinary(context.scratch, context.env);
    this.#releases = new (context.sealed ? SealedReleases : Releases)(this.#binary);
    this.#permissions = new AddonPermissions(context, this.#releases);
    this.#secretManifests = new SecretManifests(context.sealed ? undefined : context.secrets);
  }

  async freeze(spec: AddonSpec, signal: AbortSignal): Promise<{ content: AddonContent; summary: string }> {
    const releases = await freezeReleases(spec, { context: this.#context, binary: this.#binary, signal });
    const manifests = await freezeManifests(spec, this.#context.content);
    const secretManifests = secretSourcesOf(spec);
    const parts = [
      ...releases.map(({ chart }) => `${chart.name}-${chart.version}`),
      ...(manifests.length > 0 ? [counted(manifests.length, 'object')] : []),
      ...new Set(secretManifests.map(({ name }) => `Secret ${name}`)),
    ];
    const content = {
      releases,
      ...(manifests.length > 0 && { manifests }),
      ...(secretManifests.length > 0 && { secretManifests }),
    };
    return { content, summary: parts.join(', ') };
  }

  preflight(content: AddonContent, clusters: readonly Member[], signal: AbortSignal): Promise<Finding[]> {
    return this.#secretManifests.into(content).then(
      (whole) => preflightAddon(whole, clusters, { context: this.#context, releases: this.#releases, signal }),
      (error) => [{ severity: 'Blocker', code: 'RenderFailed', object: 'spec.manifests', message: messageOf(error) }],
    );
  }

  async compare(cases: readonly AddonCase[], signal: AbortSignal) {
    const whole = await Promise.all(cases.map((each) => this.#secretManifests.intoCase(each)));
    // A diff against what is live would show any release or object that the spec cared to name.
    const context = this.#context.sealed ? { ...this.#context, offline: true } : this.#context;
    return compareAddon(whole, { context, releases: this.#releases, signal });
  }

  async permissions(usage: AddonUsage, signal: AbortSignal) {
    return this.#permissions.of({ ...usage, content: await this.#secretManifests.into(usage.content) }, signal);
  }

  async observe(job: AddonJob, wake: () => void, signal: AbortSignal): Promise<AddonObservation> {
    const observer = this.#observers.get(job.id) ?? new AddonObserver(job.id, this.#context);
    this.#observers.set(job.id, observer);
    const whole = await this.#secretManifests.intoJob(job);
    return { ...(await observer.observe(whole, wake, signal)), claimants: whole.claimants };
  }

  decide(job: AddonJob, observation: AddonObservation, now: number) {
    return decide({ ...job, claimants: observation.claimants ?? job.claimants }, observation, now);
  }

  async act(given: AddonJob, action: AddonAction, signal: AbortSignal): Promise<AddonCheckpoint | undefined> {
    const job = await this.#secretManifests.intoJob(given);
    const { checkpoint } = job;
    const link = await this.#context.connections.of(job.cluster);
    const tools = { context: this.#context, releases: this.#releases, link, signal };
    try {
      if (action.release) return void (await actOnRelease(job, action, tools));
      const objects = await actOnManifests(job, action, tools);
      return checkpoint && { ...checkpoint, objects };
    } catch (error) {
      if (await outwaitsNamespace(error, timeoutOf(job), tools)) return undefined;
      return checkpointAfter(error, action, checkpoint);
    } finally {
      this.#observers.get(job.id)?.distrust();
    }
  }

  forget(jobId: string): void {
    this.#observers.get(jobId)?.stop();
    this.#observers.delete(jobId);
  }
}

/** helm and the API server can refuse without leaving a record, so that goes into the checkpoint. Other errors are thrown on. */
function checkpointAfter(
  error: unknown,
  action: AddonAction,
  checkpoint: AddonCheckpoint | undefined,
): AddonCheckpoint | undefined {
  if (error instanceof Overtaken || (error instanceof HelmError && error.isLockedOut)) return undefined;
  if (!checkpoint?.effort || action.verb === 'unlock') throw error;
  const { effort } = checkpoint;
  if (error instanceof Obstructed) return { ...checkpoint, effort: { ...effort, obstacles: error.objects } };
  const isChartsFault = action.verb !== 'repair' && action.release && hasStatus(error, 400, 409, 422);
  if (!(error instanceof HelmError || error instanceof Rejected || isChartsFault)) throw error;
  return { ...checkpoint, effort: { ...effort, error: redact(messageOf(error), secretsIn(action)).slice(0, 1000) } };
}

const secretsIn = (action: AddonAction): readonly string[] =>
  action.verb === 'apply'
    ? action.objects.flatMap(({ desired }) => secretTextsIn(desired.manifest))
    : (action.release?.desired?.secrets ?? []);
