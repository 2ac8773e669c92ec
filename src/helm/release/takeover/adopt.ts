// Gives objects that were installed without a release, as Argo CD installs them, a first Helm revision. No hook runs,
// and only the objects' labels and annotations are written.
import type { KubeSession } from '../../../kube/connections.ts';
import { toYaml } from '../../../yaml/index.ts';
import { parseManifest, type RenderedObject } from '../../manifest.ts';
import { isChanged } from '../../objects/diff/diff.ts';
import { observeObject } from '../../objects/read.ts';
import { objectNameOf } from '../../objects/spec/manifest.ts';
import {
  adoptedAnnotation,
  appliedByLabel,
  digestAnnotation,
  instanceLabel,
  releaseMarks,
} from '../../objects/spec/marks.ts';
import type { ObservedObject } from '../../objects/spec/observed.ts';
import { transferObject } from '../../objects/write.ts';
import type { HelmOperation } from '../../program/client.ts';
import { appliesServerSide } from '../../program/flags.ts';
import { isSameRelease, type ReleaseName } from '../../spec/release-name.ts';
import {
  amendRecord,
  createRecord,
  encodeRecord,
  type ReleaseRecord,
  readHistory,
  readRecord,
} from '../../storage/records.ts';
import { placesThatDiffer } from '../compare/render/random.ts';
import { adoptingLabel } from '../decide/takeover.ts';
import { renderInputOf } from '../render/desired.ts';
import type { ClusterServices } from '../services.ts';
import type { ReleaseAction } from '../spec/actions.ts';
import type { ReleaseRequest } from '../spec/request.ts';
import { declarationsOf, pairWithFound } from './compare.ts';

/** The chart's version in a first revision whose objects are not what the addon's chart renders. */
const unknownVersion = '0.0.0-adopted';

const manifestOf = (objects: readonly RenderedObject[]): string =>
  objects.map((each) => `---\n${toYaml(each)}`).join('');

/** Gives an object helm's marks. */
export function adoptObject(
  seen: ObservedObject,
  release: ReleaseName,
  session: KubeSession,
  { labels: moreLabels, inheritsFields }: { labels?: Record<string, string>; inheritsFields?: boolean } = {},
): Promise<void> {
  const { labels, annotations } = releaseMarks(release);
  const adopted = seen.found?.marks.appliedBy === undefined ? { [adoptedAnnotation]: 'true' } : undefined;
  const tags = {
    labels: { ...labels, ...moreLabels, [appliedByLabel]: null },
    annotations: { ...annotations, [digestAnnotation]: null, ...adopted },
  };
  return transferObject(seen, { ...tags, inheritsFields }, 'helm', session);
}

/** Stores the objects as they were declared. That comes first, since adopting them erases who has declared what. */
async function createFirstRevision(
  { release, desired, takes }: ReleaseAction & { verb: 'adopt' },
  services: ClusterServices,
) {
  const { name, namespace } = release;
  const { serverSideApply: serverSide = true, force } = desired.options ?? {};
  const isServerSide = appliesServerSide(await services.helm.majorVersion(services.signal), { serverSide, force });
  const now = new Date(services.context.clock.now()).toISOString();
  const record: ReleaseRecord = {
    ...{ name, namespace, version: 1 },
    info: { status: 'deployed', description: 'Adopted from running objects', first_deployed: now, last_deployed: now },
    chart: { metadata: { apiVersion: 'v2', name: desired.chart.name, version: unknownVersion } },
    apply_method: isServerSide ? 'ssa' : undefined,
    manifest: manifestOf(await declarationsOf(takes, services)),
  };
  const labels = { status: 'deployed', version: '1', [adoptingLabel]: 'true' };
  await createRecord(services.kube.client, release, { labels, release: encodeRecord(record) }, services.signal);
}

/**
 * If the chart renders just these objects, the revision gets the chart and its values, and so needs no upgrade.
 * Otherwise an upgrade follows, whose rollback restores the objects. Calling this again finishes an interrupted adoption.
 */
export async function adoptAsFirstRevision(
  request: ReleaseRequest,
  action: ReleaseAction & { verb: 'adopt' },
  operation: HelmOperation,
  services: ClusterServices,
): Promise<void> {
  const { release, desired } = action;
  const { kube, helm, signal } = services;
  if (!release.latest) await createFirstRevision(action, services);
  const [first] = await readHistory(kube.client, release, signal);
  if (!first) return;
  const found = parseManifest((await readRecord(kube.client, release, first, signal))?.manifest ?? '');
  const mark = async (object: RenderedObject, labels?: Record<string, string>): Promise<void> => {
    const seen = await observeObject({ namespace: release.namespace, ...objectNameOf(object) }, undefined, services);
    const holder = seen.found?.marks.release;
    if (!holder || (labels && isSameRelease(holder, release)))
      await adoptObject(seen, release, services, { labels, inheritsFields: true });
  };
  for (const object of found) await mark(object);

  const input = await renderInputOf(release, desired, services.context.content);
  const install = await helm.dryRunInstall(input, operation);
  const rendered = parseManifest(install.manifest ?? '');
  const again = parseManifest((await helm.dryRunInstall(input, operation)).manifest ?? '');
  const random = new Set(placesThatDiffer(rendered, again, release.namespace).keys());
  const pairs = await pairWithFound(request, release, { found, rendered, random }, services);
  // Argo CD may have put the Application's name into a label of the chart.
  for (const object of rendered) {
    const instance = object.metadata.labels?.[instanceLabel];
    if (instance) await mark(object, { [instanceLabel]: instance });
  }

  await amendRecord(kube.client, { ...release, ...first }, signal, (record, labels) => {
    delete labels[adoptingLabel];
    record.manifest = manifestOf(pairs.flatMap((pair) => pair.before ?? []));
    const { chart, config, hooks } = install;
    if (!pairs.some(isChanged)) Object.assign(record, { chart, config, hooks });
  });
}
