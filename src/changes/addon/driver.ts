import { HelmBinary, HelmError } from '../../helm/binary.ts';
import { recordLeftovers } from '../../helm/leftovers.ts';
import { markFailed } from '../../helm/records.ts';
import { type Operation, Releases } from '../../helm/releases.ts';
import { hasStatus } from '../../kube/client.ts';
import type { Member } from '../../model/cluster.ts';
import { messageOf } from '../../model/errors.ts';
import { decodeBundle } from '../../system/bundle.ts';
import type { Driver, DriverContext } from '../driver.ts';
import { compareAddon } from './compare/compare.ts';
import { decide, timeoutOf } from './decide.ts';
import { AddonPermissions, type AddonUsage } from './permissions.ts';
import { preflightAddon } from './preflight.ts';
import { redact } from './releases/desired.ts';
import { freezeAddon } from './releases/freeze.ts';
import { AddonObserver } from './releases/observer.ts';
import { writeLabel } from './releases/plan-release.ts';
import type { AddonSpec } from './schema.ts';
import type { AddonAction, AddonCase, AddonCheckpoint, AddonContent, AddonJob, AddonObservation } from './types.ts';

/** Delivers Helm charts as ordinary Helm releases. */
export class AddonDriver implements Driver<AddonSpec, AddonContent, AddonObservation, AddonAction, AddonCheckpoint> {
  readonly decide = decide;
  readonly #context: DriverContext;
  readonly #binary: HelmBinary;
  readonly #releases: Releases;
  readonly #permissions: AddonPermissions;
  readonly #observers = new Map<string, AddonObserver>();

  constructor(context: DriverContext) {
    this.#context = context;
    this.#binary = new HelmBinary(context.scratch, context.env);
    this.#releases = new Releases(this.#binary);
    this.#permissions = new AddonPermissions(context, this.#releases);
  }

  freeze(spec: AddonSpec, signal: AbortSignal) {
    return freezeAddon(spec, { context: this.#context, binary: this.#binary, signal });
  }

  preflight(content: AddonContent, clusters: readonly Member[], signal: AbortSignal) {
    return preflightAddon(content, clusters, { context: this.#context, releases: this.#releases, signal });
  }

  compare(cases: readonly AddonCase[], signal: AbortSignal) {
    return compareAddon(cases, { context: this.#context, releases: this.#releases, signal });
  }

  permissions(usage: AddonUsage, signal: AbortSignal) {
    return this.#permissions.of(usage, signal);
  }

  observe(job: AddonJob, wake: () => void, signal: AbortSignal): Promise<AddonObservation> {
    const observer = this.#observers.get(job.id) ?? new AddonObserver(job.id, this.#context);
    this.#observers.set(job.id, observer);
    return observer.observe(job, wake, signal);
  }

  /** helm can fail without leaving a record, so its error goes into the checkpoint. */
  async act(job: AddonJob, action: AddonAction, signal: AbortSignal): Promise<AddonCheckpoint | undefined> {
    const { checkpoint } = job;
    try {
      await this.#perform(job, action, signal);
      return undefined;
    } catch (error) {
      if (error instanceof HelmError && error.isLockedOut) return undefined;
      const isChartsFault = error instanceof HelmError || hasStatus(error, 400, 409, 422);
      if (!isChartsFault || !checkpoint?.effort || action.verb === 'unlock') throw error;
      const message = redact(messageOf(error), action.release.desired?.secrets ?? []).slice(0, 1000);
      return { ...checkpoint, effort: { ...checkpoint.effort, error: message } };
    }
  }

  forget(jobId: string): void {
    this.#observers.get(jobId)?.stop();
    this.#observers.delete(jobId);
  }

  async #perform(job: AddonJob, action: AddonAction, signal: AbortSignal): Promise<void> {
    const link = await this.#context.connections.of(job.cluster);
    const { client } = link;
    const { release } = action;
    const { latest, history } = release;
    const operation: Operation = {
      client,
      timeoutMs: timeoutOf(job),
      deleteData: job.spec.deleteData ?? false,
      serverSide: latest?.serverSide ?? true,
      signal,
    };
    switch (action.verb) {
      case 'unlock':
        return markFailed(client, { ...release, ...action.pending }, signal);
      case 'rollback':
        if (latest) await recordLeftovers(link, release, { earlier: action.to, latest }, signal);
        return this.#releases.rollback(release, action.to, operation);
      case 'uninstall': {
        const earlier = history.slice(0, -1).findLast(({ status }) => status === 'deployed')?.version;
        if (latest && earlier) await recordLeftovers(link, release, { earlier, latest }, signal);
        return this.#releases.uninstall(release, operation);
      }
      case 'upgrade': {
        const { chart, values } = action.desired;
        const files = decodeBundle(await this.#context.content.get(chart.content));
        const rendering = { name: release.name, namespace: release.namespace, chart: files, values };
        // An older CRD could drop fields or versions that stored objects use, so a rollback leaves CRDs as they are.
        if (chart.hasDefinitions && job.target.intent !== 'Restore')
          await this.#releases.applyDefinitions(rendering, operation);
        return this.#releases.upgrade(rendering, { [writeLabel]: action.mark }, operation);
      }
    }
  }
}
