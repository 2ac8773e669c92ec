import { releaseKey } from '../../../changes/addon/spec/claims.ts';
import type {
  AddonRequest,
  DesiredRelease,
  LatestVersion,
  ObservedRelease,
} from '../../../changes/addon/spec/types.ts';
import type { DriverContext } from '../../../changes/driver.ts';
import type { KubeConnection } from '../../../kube/connections.ts';
import { type DeclaredObject, HealthWatch } from '../../../kube/health/watch.ts';
import type { WatchInterest } from '../../../kube/watch/watches.ts';
import { hasMessages, healthForDisplay, progressing } from '../../../model/kubernetes/health.ts';
import { digestOfJson, sameJson } from '../../../model/values/digest.ts';
import { decodeBundle } from '../../../system/bundle.ts';
import { isMadeFrom } from '../../chart.ts';
import { parseManifest, type RenderedObject } from '../../manifest.ts';
import type { ExpectedObject } from '../../objects/read.ts';
import { declaredByRelease } from '../../objects/spec/declared.ts';
import { ObjectWatch, type WatchContext } from '../../objects/watch.ts';
import { hasTestsToPass } from '../../storage/hooks.ts';
import {
  isFromInstall,
  isRecordOf,
  managedByHelm,
  type ReleaseName,
  type ReleaseRecord,
  type ReleaseVersion,
  readHistory,
  readRecord,
  recordSource,
} from '../../storage/records.ts';
import { rollbackMark, writeLabel } from '../decide/release-state.ts';
import { desiredReleaseFor, redactSecretTexts, secretsToHide } from '../render/desired.ts';
import { healthCriteriaOf } from './health-query.ts';

type Subject = ReleaseName & { desired?: DesiredRelease };

interface Look extends WatchContext {
  readonly request: AddonRequest;
}

/** What the objects of a release should be. They are repaired under helm's own name, so that its next upgrade can drop their fields. */
const expectationsFor = (
  objects: readonly RenderedObject[],
  release: ReleaseName,
  { spec }: Pick<AddonRequest, 'spec'>,
): ExpectedObject[] =>
  objects.map((object) => ({
    manifest: declaredByRelease(object, release),
    manager: 'helm',
    exclusions: spec.driftExclusions ?? [],
  }));

export const expectationsOf = (
  record: ReleaseRecord | undefined,
  release: ReleaseName,
  request: Pick<AddonRequest, 'spec'>,
): ExpectedObject[] => expectationsFor(parseManifest(record?.manifest ?? ''), release, request);

/** What is kept of a release record, which is large and holds secrets. */
interface Digest extends Omit<LatestVersion, keyof ReleaseVersion | 'health' | 'objects'> {
  readonly of: string;
  readonly objects: readonly DeclaredObject[];
}

/** Watches the releases of one addon on one cluster. It starts no helm process. */
export class ReleaseWatch {
  readonly #id: string;
  readonly #context: DriverContext;
  readonly #digests = new Map<string, Digest>();
  readonly #watches = new Map<string, { health: HealthWatch; objects: ObjectWatch }>();
  #writes = 0;
  #kube: KubeConnection | undefined;

  constructor(id: string, context: DriverContext) {
    this.#id = id;
    this.#context = context;
  }

  async observe(request: AddonRequest, watching: WatchContext): Promise<ObservedRelease[]> {
    const { kube, wake } = watching;
    this.#kube = kube;
    const subjects = await this.#subjectsOf(request);
    // The watch is in place before anything is read, so that no change falls between the two.
    await kube.watches.follow(this.#id, subjects.map(interestIn), wake);
    this.#keepOnly(subjects.map(releaseKey));
    return Promise.all(subjects.map((subject) => this.#observeRelease(subject, { ...watching, request })));
  }

  /** After a write, which the watches may not show yet. */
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
      this.#digests.delete(key);
    }
  }

  async #subjectsOf(request: AddonRequest): Promise<Subject[]> {
    const { content, cluster, checkpoint } = request;
    const wanted = await Promise.all(
      (content?.releases ?? []).map(async (release) => {
        const desired = await desiredReleaseFor(release, cluster, request.secrets);
        return { name: release.name, namespace: release.namespace, desired };
      }),
    );
    const others = Object.keys(checkpoint?.releases ?? {})
      .filter((key) => !wanted.some((release) => releaseKey(release) === key))
      .map((key) => ({ namespace: key.slice(0, key.indexOf('/')), name: key.slice(key.indexOf('/') + 1) }));
    return [...wanted, ...inRemovalOrder(others, request)];
  }

  async #observeRelease(subject: Subject, observe: Look): Promise<ObservedRelease> {
    const { request, kube, signal } = observe;
    const key = releaseKey(subject);
    const history = await readHistory(kube.client, subject, signal);
    const newest = history.at(-1);
    if (!newest) return { ...subject, history };
    const { digest, justRead } = await this.#digestOf(subject, newest, observe);
    if (!digest) return this.#observeRelease(subject, observe);
    const { of, objects, ...facts } = digest;
    const follower = `${this.#id}/${key}`;
    const watches = this.#watches.get(key) ?? {
      health: new HealthWatch(follower, managedByHelm),
      objects: new ObjectWatch(follower, managedByHelm),
    };
    this.#watches.set(key, watches);
    const observedObjects = await watches.objects.observe({
      ...observe,
      objects: subject.desired && ['deployed', 'failed', 'uninstalling'].includes(newest.status) ? objects : [],
      version: digestOfJson([of, request.spec.driftExclusions]),
      expectations: async () =>
        justRead
          ? expectationsFor(justRead, subject, request)
          : expectationsOf(await readRecord(kube.client, subject, newest, signal), subject, request),
    });
    const health =
      newest.status === 'deployed'
        ? await watches.health.judge({
            ...observe,
            ...healthCriteriaOf(request, observe),
            objects,
            version: `${of} ${this.#writes}`,
            isOwn: writeLabel in newest.labels,
          })
        : progressing(`Release ${key} is ${newest.status}`);
    const secrets = hasMessages(health) ? await secretsToHide(request, subject) : [];
    const shown = healthForDisplay(health, (message) => redactSecretTexts(message, secrets));
    return { ...subject, history, latest: { ...newest, ...facts, health: shown, objects: observedObjects } };
  }

  /** Without a digest if the record has gone. If it had to be read, its whole objects come along for this look. */
  async #digestOf(
    subject: Subject,
    newest: ReleaseVersion,
    { kube, signal }: Look,
  ): Promise<{ digest?: Digest; justRead?: RenderedObject[] }> {
    const { desired } = subject;
    const of = [newest.uid, newest.resourceVersion, desired?.digest].join();
    const known = this.#digests.get(releaseKey(subject));
    if (known?.of === of) return { digest: known };
    const record = await readRecord(kube.client, subject, newest, signal);
    if (!record) return {};
    const justRead = parseManifest(record.manifest ?? '');
    const { name, version } = record.chart.metadata;
    const rolledBackTo = /^Rollback to (\d+)/.exec(record.info.description ?? '')?.[1];
    const hasDesiredValues = desired !== undefined && sameJson(record.config ?? {}, desired.values);
    const mayMatch = hasDesiredValues && desired.chart.version === version;
    const digest: Digest = {
      of,
      chart: `${name}-${version}`,
      marks: [newest.uid, newest.labels[writeLabel] ?? '', rolledBackTo ? rollbackMark(Number(rolledBackTo)) : ''],
      serverSide: record.apply_method === 'ssa',
      isFromInstall: isFromInstall(record),
      hasTestsToPass: hasTestsToPass(record),
      installedIn: record.namespace,
      hasDesiredValues,
      hasDesiredChart:
        mayMatch && isMadeFrom(record, decodeBundle(await this.#context.content.get(desired.chart.content))),
      objects: justRead.map(({ apiVersion, kind, metadata, spec }) => ({
        apiVersion,
        kind,
        namespace: metadata.namespace || subject.namespace,
        name: metadata.name,
        transient: spec?.ttlSecondsAfterFinished !== undefined,
      })),
    };
    this.#digests.set(releaseKey(subject), digest);
    return { digest, justRead };
  }
}

/** A watch keeps this for good. Made in a method, it would keep that turn's job alive too. */
const interestIn = ({ name, namespace }: ReleaseName): WatchInterest => ({
  source: recordSource,
  concerns: (record) => isRecordOf(record, { name, namespace }),
});

/** The reverse of the order in which they were installed. */
function inRemovalOrder(releases: ReleaseName[], { leaving }: AddonRequest): ReleaseName[] {
  const order = leaving?.releases.map(releaseKey) ?? [];
  return releases.toSorted((a, b) => order.indexOf(releaseKey(b)) - order.indexOf(releaseKey(a)));
}
