import type { KubeConnection } from '../../../kube/connections.ts';
import { type DeclaredObject, HealthWatch } from '../../../kube/health/watch.ts';
import type { WatchInterest } from '../../../kube/watch/watches.ts';
import { hasMessages, healthForDisplay, progressing } from '../../../model/kubernetes/health.ts';
import { hasTtl } from '../../../model/kubernetes/objects.ts';
import { redactSecretTexts } from '../../../model/secrets/redact.ts';
import { digestOfJson, sameJson } from '../../../model/values/digest.ts';
import { decodeFileSet } from '../../../system/files/file-set.ts';
import { isMadeFrom, isRecordedVersion } from '../../chart.ts';
import { parseManifest, type RenderedObject } from '../../manifest.ts';
import { objectNameOf } from '../../objects/spec/manifest.ts';
import { ObjectWatch, type WatchContext } from '../../objects/watch.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { parseReleaseKey, releaseKey } from '../../spec/release-name.ts';
import { hasTestsToPass } from '../../storage/hooks.ts';
import {
  isFromInstall,
  isRecordOf,
  managedByHelm,
  type ReleaseVersion,
  readHistory,
  readRecord,
  recordSource,
} from '../../storage/records.ts';
import type { ReconcilerContext } from '../context.ts';
import { rollbackMark, writeLabel } from '../decide/versions.ts';
import { desiredReleaseFor, secretsToHide } from '../render/desired.ts';
import type { LatestVersion, ObservedRelease } from '../spec/observation.ts';
import type { ReleaseRequest } from '../spec/request.ts';
import { chartLabelOf, type DesiredRelease } from '../spec/resolved.ts';
import { VersionStepObserver } from '../steps/observe.ts';
import { expectedObjectsIn, expectedObjectsOf } from './expected.ts';
import { healthCriteriaOf } from './health-query.ts';

type WatchedRelease = ReleaseName & { desired?: DesiredRelease };

interface RequestContext extends WatchContext {
  readonly request: ReleaseRequest;
}

/** The facts that are cached from a release record. The record itself is large, and holds secrets. */
interface RecordSummary extends Omit<LatestVersion, keyof ReleaseVersion | 'health' | 'objects'> {
  readonly of: string;
  readonly objects: readonly DeclaredObject[];
}

/** Watches the releases of one change on one cluster. It starts no helm process. */
export class ReleaseWatch {
  readonly #id: string;
  readonly #context: ReconcilerContext;
  readonly #summaries = new Map<string, RecordSummary>();
  readonly #watches = new Map<string, { health: HealthWatch; objects: ObjectWatch }>();
  readonly #steps = new VersionStepObserver();
  #writes = 0;
  #kube: KubeConnection | undefined;

  constructor(id: string, context: ReconcilerContext) {
    this.#id = id;
    this.#context = context;
  }

  async observe(request: ReleaseRequest, watchContext: WatchContext): Promise<ObservedRelease[]> {
    const { kube, wake } = watchContext;
    this.#kube = kube;
    const releases = await this.#releasesOf(request);
    // The watch is in place before anything is read, so that no change falls between the two.
    await kube.watches.follow(this.#id, releases.map(interestIn), wake);
    this.#keepOnly(releases.map(releaseKey));
    const atSteps = await this.#steps.observe(releases, request, watchContext);
    return Promise.all(atSteps.map((release) => this.#observeRelease(release, { ...watchContext, request })));
  }

  /** Call after a write, which the watches may not show yet. */
  invalidate(): void {
    this.#writes++;
    for (const { objects } of this.#watches.values()) objects.invalidate();
  }

  stop(): void {
    this.#kube?.watches.unfollow(this.#id);
    this.#keepOnly([]);
  }

  #keepOnly(keys: readonly string[]): void {
    for (const [key, { health, objects }] of this.#watches) {
      if (keys.includes(key)) continue;
      health.stop();
      objects.stop();
      this.#watches.delete(key);
      this.#summaries.delete(key);
    }
  }

  async #releasesOf(request: ReleaseRequest): Promise<WatchedRelease[]> {
    const { cluster, checkpoint } = request;
    const wanted = await Promise.all(
      request.releases.map(async (release) => {
        const desired = await desiredReleaseFor(release, cluster, request.secrets);
        return { name: release.name, namespace: release.namespace, desired };
      }),
    );
    const others = Object.keys(checkpoint?.releases ?? {})
      .filter((key) => !wanted.some((release) => releaseKey(release) === key))
      .map(parseReleaseKey);
    return [...wanted, ...inRemovalOrder(others, request)];
  }

  async #observeRelease(release: WatchedRelease, context: RequestContext): Promise<ObservedRelease> {
    const { request, kube, signal } = context;
    const key = releaseKey(release);
    const history = await readHistory(kube.client, release, signal);
    const newest = history.at(-1);
    if (!newest) return { ...release, history };
    const { summary, justRead } = await this.#summaryOf(release, newest, context);
    if (!summary) return this.#observeRelease(release, context);
    const { of, objects, ...facts } = summary;
    const follower = `${this.#id}/${key}`;
    const watches = this.#watches.get(key) ?? {
      health: new HealthWatch(follower, managedByHelm),
      objects: new ObjectWatch(follower, managedByHelm),
    };
    this.#watches.set(key, watches);
    const observedObjects = await watches.objects.observe({
      ...context,
      objects: release.desired && ['deployed', 'failed', 'uninstalling'].includes(newest.status) ? objects : [],
      version: digestOfJson([of, request.settings.driftExclusions]),
      expectations: async () =>
        justRead
          ? expectedObjectsOf(justRead, release, request)
          : expectedObjectsIn(await readRecord(kube.client, release, newest, signal), release, request),
    });
    const health =
      newest.status === 'deployed'
        ? await watches.health.judge({
            ...context,
            ...healthCriteriaOf(request, context),
            objects,
            version: `${of} ${this.#writes}`,
            isOwn: writeLabel in newest.labels,
          })
        : progressing(`Release ${key} is ${newest.status}`);
    const secrets = hasMessages(health) ? await secretsToHide(request, release) : [];
    const shown = healthForDisplay(health, (message) => redactSecretTexts(message, secrets));
    return { ...release, history, latest: { ...newest, ...facts, health: shown, objects: observedObjects } };
  }

  /** Returns no summary if the record has gone. If the record had to be read, its objects are returned too, for one use. */
  async #summaryOf(
    release: WatchedRelease,
    newest: ReleaseVersion,
    { kube, signal }: RequestContext,
  ): Promise<{ summary?: RecordSummary; justRead?: RenderedObject[] }> {
    const { desired } = release;
    const of = [newest.uid, newest.resourceVersion, desired?.digest].join();
    const known = this.#summaries.get(releaseKey(release));
    if (known?.of === of) return { summary: known };
    const record = await readRecord(kube.client, release, newest, signal);
    if (!record) return {};
    const justRead = parseManifest(record.manifest ?? '');
    const { version } = record.chart.metadata;
    const rolledBackTo = /^Rollback to (\d+)/.exec(record.info.description ?? '')?.[1];
    const hasDesiredValues = desired !== undefined && sameJson(record.config ?? {}, desired.values);
    const mayMatch = hasDesiredValues && isRecordedVersion(version, desired.chart.version);
    const summary: RecordSummary = {
      of,
      chart: chartLabelOf(record.chart.metadata),
      marks: [newest.uid, newest.labels[writeLabel] ?? '', rolledBackTo ? rollbackMark(Number(rolledBackTo)) : ''],
      serverSide: record.apply_method === 'ssa',
      isFromInstall: isFromInstall(record),
      hasTestsToPass: hasTestsToPass(record),
      installedIn: record.namespace,
      hasDesiredValues,
      hasDesiredChart:
        mayMatch && isMadeFrom(record, decodeFileSet(await this.#context.content.get(desired.chart.content))),
      objects: justRead.map((object) => ({
        namespace: release.namespace,
        ...objectNameOf(object),
        transient: hasTtl(object),
      })),
    };
    this.#summaries.set(releaseKey(release), summary);
    return { summary, justRead };
  }
}

/** A watch keeps this closure for good. If a method made it, it would keep that method's request in memory too. */
const interestIn = ({ name, namespace }: ReleaseName): WatchInterest => ({
  source: recordSource,
  concerns: (record) => isRecordOf(record, { name, namespace }),
});

/** Sorts releases in the reverse of the order in which they were installed. */
function inRemovalOrder(releases: ReleaseName[], { leaving }: ReleaseRequest): ReleaseName[] {
  const order = leaving?.map(releaseKey) ?? [];
  return releases.toSorted((a, b) => order.indexOf(releaseKey(b)) - order.indexOf(releaseKey(a)));
}
