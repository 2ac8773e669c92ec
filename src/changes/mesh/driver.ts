import { HelmBinary } from '../../helm/binary.ts';
import { chartMetadata } from '../../helm/chart.ts';
import { Releases } from '../../helm/releases.ts';
import { timeoutOf } from '../../model/change.ts';
import type { Member } from '../../model/cluster.ts';
import { InvalidInput } from '../../model/errors.ts';
import { decodeBundle } from '../../system/bundle.ts';
import { releaseKey } from '../addon/claims.ts';
import { AddonDriver } from '../addon/driver.ts';
import type { Driver, DriverContext, Usage } from '../driver.ts';
import { compareMigration } from './compare.ts';
import { addonJobOf, asAddon } from './control-plane.ts';
import { decide, routeOf } from './decide.ts';
import { FleetScales } from './fleet-scale.ts';
import { readMesh } from './listing.ts';
import { MeshObserver } from './observer.ts';
import { migrationRules } from './permissions.ts';
import { chartFindings, isIstiod } from './plan-charts.ts';
import { deletePods, sendWave } from './restarts.ts';
import type { MeshMigrationSpec } from './schema.ts';
import { afterSending } from './steps/course.ts';
import { allReferences, stillInUse } from './steps/references.ts';
import { reversed } from './steps/step.ts';
import { terrainOf } from './steps/switches.ts';
import { createDefaultTag, outlivesRelease, type Reach, repoint } from './tags.ts';
import type { MeshAction, MeshCase, MeshCheckpoint, MeshContent, MeshJob, MeshObservation, Route } from './types.ts';

type Seen = MeshObservation | undefined;

/** Moves a cluster's proxies from one revision of Istio to another. */
export class MeshDriver implements Driver<MeshMigrationSpec, MeshContent, Seen, MeshAction, MeshCheckpoint> {
  readonly decide = decide;
  readonly #context: DriverContext;
  readonly #addon: AddonDriver;
  readonly #releases: Releases;
  readonly #scales = new FleetScales();
  readonly #observers = new Map<string, MeshObserver>();

  constructor(context: DriverContext) {
    this.#context = context;
    this.#addon = new AddonDriver(context);
    this.#releases = new Releases(new HelmBinary(context.scratch, context.env));
  }

  async freeze(spec: MeshMigrationSpec, signal: AbortSignal) {
    const { from, to } = spec;
    const { content, summary } = await this.#addon.freeze(asAddon(spec), signal).catch((error) => {
      if (!(error instanceof InvalidInput)) throw error;
      throw new InvalidInput(error.problems.map((each) => ({ ...each, field: underTo(each.field) })));
    });
    const chart = content.releases.find(isIstiod)?.chart;
    const version = chart && chartMetadata(decodeBundle(await this.#context.content.get(chart.content))).appVersion;
    return {
      content: { ...content, from: from.revision, to: to.revision, oldRelease: from.release, version },
      summary: [`${from.revision} to ${to.revision}`, summary].filter(Boolean).join(', '),
    };
  }

  /** An incompatible cluster stops only its own fleet, so `compare` reports it and vetting holds the fleet. */
  async preflight(content: MeshContent, clusters: readonly Member[], signal: AbortSignal) {
    const findings = await this.#addon.preflight({ releases: content.releases }, clusters, signal);
    return [...chartFindings(content), ...findings.map((each) => ({ ...each, object: underTo(each.object) }))];
  }

  compare(cases: readonly MeshCase[], signal: AbortSignal) {
    return compareMigration(cases, { ...this.#context, addon: this.#addon, signal });
  }

  async permissions(
    { spec, cluster, content, checkpoint }: Usage<MeshMigrationSpec, MeshContent, MeshCheckpoint>,
    signal: AbortSignal,
  ) {
    // To the addon driver, the old release is one that it once had and may have to uninstall.
    const old = content.oldRelease && {
      [releaseKey(content.oldRelease)]: { writes: [] },
    };
    const releases = { ...old, ...checkpoint?.releases?.releases };
    const usage = { spec: asAddon(spec), cluster, content: { releases: content.releases }, checkpoint: { releases } };
    return [...migrationRules(spec, content), ...(await this.#addon.permissions(usage, signal))];
  }

  async observe(job: MeshJob, wake: () => void, signal: AbortSignal): Promise<Seen> {
    const route = routeOf(job);
    if (!route) return void this.forget(job.id);
    const observer = this.#observers.get(job.id) ?? new MeshObserver(job.id, this.#scales);
    this.#observers.set(job.id, observer);
    const addonJob = addonJobOf(job);
    if (!addonJob) this.#addon.forget(`${job.id} releases`);
    const releases =
      addonJob && this.#addon.decide(addonJob, await this.#addon.observe(addonJob, wake, signal), job.now);
    const link = await this.#context.connections.of(job.cluster);
    const observation = { ...(await observer.observe(job, route, { link, wake, signal })), releases };
    if (job.vetting && decide(job, observation, job.now).outcome === 'done') observer.rest();
    return observation;
  }

  async act(job: MeshJob, action: MeshAction, signal: AbortSignal): Promise<MeshCheckpoint | undefined> {
    const reach = { link: await this.#context.connections.of(job.cluster), signal };
    const { checkpoint = {} } = job;
    const { route } = checkpoint;
    switch (action.verb) {
      case 'resume':
        return undefined;
      case 'unstick':
        return void (await deletePods(action.pods, reach));
      case 'wave':
        await sendWave(action, reach);
        return afterSending(checkpoint);
      case 'defaults':
        if (action.createsTag) await createDefaultTag(action.route, reach);
        for (const each of action.switches) await repoint(each, reach);
        return undefined;
      case 'helm': {
        if (route && action.action.verb === 'uninstall') await requireUnused(reversed(route), reach);
        const addonJob = addonJobOf(job);
        const releases = addonJob && (await this.#addon.act(addonJob, action.action, signal));
        return releases && { ...checkpoint, releases };
      }
      case 'uninstall': {
        await requireUnused(action.route, reach);
        const timeoutMs = timeoutOf(job);
        const spares = async (path: string) => outlivesRelease(path);
        const operation = { client: reach.link.client, timeoutMs, deleteData: false, spares, serverSide: true, signal };
        return void (await this.#releases.uninstall(action.release, operation));
      }
    }
  }

  forget(jobId: string): void {
    this.#observers.get(jobId)?.rest();
    this.#observers.delete(jobId);
    this.#scales.forget(jobId);
    this.#addon.forget(`${jobId} releases`);
  }
}

const underTo = (field: string | undefined) => field?.replace(/^spec\.helmCharts/, 'spec.to.helmCharts');

/** helm takes no precondition, so the cluster is read once more, past the watches, just before. */
async function requireUnused(route: Route, { link, signal }: Reach): Promise<void> {
  const mesh = await readMesh(link.client, [], signal);
  const use = stillInUse(route.from, allReferences(terrainOf(mesh), route));
  if (use) throw new Error(use.message);
}
