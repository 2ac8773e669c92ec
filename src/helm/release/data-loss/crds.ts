// Applies the CRDs under a chart's crds/, which helm never updates, and records which release did.

import type { KubeSession } from '../../../kube/connections.ts';
import { awaitEstablished } from '../../../kube/crds/apply.ts';
import { type Definition, definitionPath, definitionsIn } from '../../../kube/crds/definition.ts';
import { migrateStoredObjects } from '../../../kube/crds/migration.ts';
import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import { mergeMappings, nestedAt } from '../../../model/values/merge.ts';
import { parseManifest, type RenderedObject } from '../../manifest.ts';
import { compareFields } from '../../objects/decide/fields.ts';
import { confirmReleaseMark, toObservedObject } from '../../objects/read.ts';
import { objectNameOf } from '../../objects/spec/manifest.ts';
import {
  definedByAnnotation,
  definitionDigestAnnotation,
  type ForeignOwner,
  instanceLabel,
} from '../../objects/spec/marks.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { parseReleaseKey, releaseKey } from '../../spec/release-name.ts';
import { listReleases, readHistory, readRecord } from '../../storage/records.ts';
import { applierOf } from '../decide/ownership.ts';
import type { ReleaseOwner } from '../spec/request.ts';

export interface CrdOwnership {
  /** The CRDs that are absent, are the release's own, or have no owner. */
  readonly writable: readonly RenderedObject[];
  /** The names of the other CRDs, by a description of their owner. */
  readonly left: ReadonlyMap<string, readonly string[]>;
}

export async function partitionCrdsByOwner(
  owner: ReleaseOwner,
  release: ReleaseName,
  definitions: readonly RenderedObject[],
  session: KubeSession,
): Promise<CrdOwnership> {
  const writable: RenderedObject[] = [];
  const left = new Map<string, string[]>();
  let installers: Promise<CrdInstaller[]> | undefined;
  const installerOf = async (name: string): Promise<string | undefined> => {
    installers ??= readInstallers(session);
    const keys = (await installers)
      .filter(({ files }) => files.some((text) => defines(text, name)))
      .map(({ key }) => key);
    return keys.includes(releaseKey(release)) ? undefined : keys[0];
  };
  for (const definition of definitions) {
    const other = await otherOwnerOf({ owner, release, installerOf }, definition, session);
    if (other) left.set(other, [...(left.get(other) ?? []), definition.metadata.name]);
    else writable.push(definition);
  }
  return { writable, left };
}

interface CrdOwnerQuery {
  readonly owner: ReleaseOwner;
  readonly release: ReleaseName;
  /** Returns another release that has the CRD in its crds/, unless this release has it there too. */
  installerOf(name: string): Promise<string | undefined>;
}

/**
 * Describes the CRD's owner, if that is not this release. A CRD outlives its owner and keeps the marks, so an owner
 * counts only while it is there.
 */
async function otherOwnerOf(
  { owner, release, installerOf }: CrdOwnerQuery,
  definition: RenderedObject,
  session: KubeSession,
) {
  const { kube, signal } = session;
  const object = objectNameOf(definition);
  const live = await kube.client.find<KubeObject>(definitionPath(definition), { signal });
  const { found } = await confirmReleaseMark(await toObservedObject({ object }, live, undefined, session), session);
  if (!live || !found) return undefined;
  const { foreign, release: templatedBy } = found.marks;
  const claimant = applierOf(owner, { object, found });
  if (claimant) return `the manifests of ${claimant.change}`;
  if (templatedBy)
    return releaseKey(templatedBy) === releaseKey(release) ? undefined : `release ${releaseKey(templatedBy)}`;
  const definedBy = live.metadata.annotations?.[definedByAnnotation];
  if (definedBy === releaseKey(release)) return undefined;
  if (definedBy && (await isInstalled(definedBy, session))) return `release ${definedBy}`;
  if (foreign && !isPredecessor(foreign, release))
    return `the ${foreign.tool} ${foreign.kind} ${foreign.name}, according to the labels or annotations ${[...foreign.labels, ...foreign.annotations].join(', ') || instanceLabel}`;
  const installer = await installerOf(object.name);
  return installer && `release ${installer}`;
}

interface CrdInstaller {
  readonly key: string;
  /** The texts of the files under the release's crds/. */
  readonly files: readonly string[];
}

/**
 * helm puts no mark on what it installs from crds/, so only the charts in the release records tell who installed a CRD.
 */
async function readInstallers({ kube: { client }, signal }: KubeSession): Promise<CrdInstaller[]> {
  const installers: CrdInstaller[] = [];
  for (const release of await listReleases(client, signal)) {
    const files = ((await readRecord(client, release, release, signal))?.chart.files ?? [])
      .filter(({ name }) => /^crds\/.*\.(ya?ml|json)$/.test(name))
      .map(({ data }) => Buffer.from(data ?? '', 'base64').toString());
    installers.push({ key: releaseKey(release), files });
  }
  return installers;
}

const defines = (text: string, name: string): boolean =>
  text.includes(name) && parseManifest(text).some(({ metadata }) => metadata.name === name);

async function isInstalled(key: string, { kube, signal }: KubeSession): Promise<boolean> {
  const latest = (await readHistory(kube.client, parseReleaseKey(key), signal)).at(-1);
  return latest !== undefined && latest.status !== 'uninstalled';
}

/**
 * Returns whether a Flux HelmRelease is the former manager of this release. Flux labels the crds/ of a HelmRelease too,
 * and by default names the release `NAME` or `TARGET_NAMESPACE-NAME`.
 */
function isPredecessor({ kind, name: key }: ForeignOwner, { name, namespace }: ReleaseName): boolean {
  const own = key.split('/').at(-1);
  return kind === 'HelmRelease' && (name === own || name === `${namespace}-${own}`);
}

/** Call only once `objectFindings` has found no Blocker in these CRDs that is not acknowledged. */
export async function applyCrds(release: ReleaseName, writable: readonly RenderedObject[], session: KubeSession) {
  await migrateCrdObjects(writable, session);
  const applied: Definition[] = [];
  for (const definition of writable) applied.push(await applyCrd(release, definition, session));
  await awaitEstablished(session.kube.client, applied, session.signal);
}

/** A CRD that is as it was last applied is not written again, so an interrupted attempt keeps its progress. */
async function applyCrd(release: ReleaseName, definition: RenderedObject, { kube, signal }: KubeSession) {
  const path = definitionPath(definition);
  const digest = digestOfJson([releaseKey(release), definition]).slice(-32);
  const marks = { [definedByAnnotation]: releaseKey(release), [definitionDigestAnnotation]: digest };
  const marked = mergeMappings([{ ...definition }, { metadata: { annotations: marks } }]);
  const live = await kube.client.find<Definition>(path, { signal });
  if (!live) return kube.client.apply<Definition>(path, marked, signal);
  const { edits, toApply } = compareFields(marked, live, { manager: 'sluice', isExcluded: () => false });
  if (live.metadata.annotations?.[definitionDigestAnnotation] === digest && edits.length === 0) return live;
  // A CA injector's bundle stays. All else is the chart's, also where another tool has applied the CRD before.
  const caBundle = Object(toApply.spec).conversion?.webhook?.clientConfig?.caBundle;
  const injected = caBundle && nestedAt('spec.conversion.webhook.clientConfig.caBundle', caBundle);
  return kube.client.apply<Definition>(path, mergeMappings([marked, injected || undefined]), signal);
}

/** Migrates the stored objects of each CRD among `objects` that is about to drop a stored version. */
export async function migrateCrdObjects(objects: readonly KubeObject[], { kube, signal }: KubeSession): Promise<void> {
  for (const definition of definitionsIn(objects)) await migrateStoredObjects(kube.client, definition, signal);
}
