import { sameJson } from '../../../model/values/digest.ts';
import { withChartVersion } from '../../chart.ts';
import { isHook, parseManifest } from '../../manifest.ts';
import { pairObjects } from '../../objects/diff/pair.ts';
import { declaredByRelease } from '../../objects/spec/declared.ts';
import { type ReleaseName, releaseKey } from '../../spec/release-name.ts';
import { isFromInstall, type ReleaseRecord, readRecord } from '../../storage/records.ts';
import { placesThatDiffer, withEarlierValues } from '../compare/render/random.ts';
import { writeOf } from '../decide/release-state.ts';
import { isUnadoptedVersion, withWrite } from '../decide/versions.ts';
import { renderInputOf } from '../render/desired.ts';
import type { ClusterServices } from '../services.ts';
import type { ReleaseAction } from '../spec/actions.ts';
import type { ReleaseCheckpoint } from '../spec/checkpoint.ts';
import type { ReleaseRequest } from '../spec/request.ts';
import type { DesiredRelease } from '../spec/resolved.ts';

/**
 * Returns whether a record of the desired chart and values also has the desired patches. A record does not list the
 * patches of Flux's or helmfile's post-renderer, so this renders the chart and compares the objects.
 */
export async function hasDesiredPatches(
  release: ReleaseName & { record: ReleaseRecord; isStoredElsewhere?: boolean },
  desired: DesiredRelease,
  { helm, kube, context, signal }: ClusterServices,
): Promise<boolean> {
  const { record, namespace, isStoredElsewhere } = release;
  const input = await renderInputOf(release, desired, context.content);
  const asRecorded = { ...input, chart: withChartVersion(input.chart, record.chart.metadata.version) };
  const access = { client: kube.client, signal, isUpgrade: !isFromInstall(record) && !isStoredElsewhere };
  const render = async () => (await helm.preview(asRecorded, access)).filter((each) => !isHook(each));
  const rendered = await render();
  const pairs = pairObjects(parseManifest(record.manifest ?? ''), rendered, namespace);
  const areSame = (random: ReadonlySet<string>): boolean =>
    pairs
      .map((pair) => withEarlierValues(pair, random))
      .every(
        ({ before, after }) =>
          before && after && sameJson(declaredByRelease(before, release), declaredByRelease(after, release)),
      );
  return areSame(new Set()) || areSame(new Set(placesThatDiffer(rendered, await render(), namespace).keys()));
}

/**
 * If a release that is being adopted already has the desired patches, this returns a checkpoint that records it as up to
 * date. The caller stores that, and does not upgrade.
 */
export async function adoptionOfPatched(
  { checkpoint }: ReleaseRequest,
  action: ReleaseAction,
  services: ClusterServices,
): Promise<Pick<ReleaseCheckpoint, 'releases'> | undefined> {
  const { release } = action;
  const { latest } = release;
  const managed = checkpoint?.releases[releaseKey(release)];
  if (action.verb !== 'upgrade' || !action.desired.patches || !managed || latest?.status !== 'deployed')
    return undefined;
  if (!latest.hasDesiredChart || !latest.hasDesiredValues || !isUnadoptedVersion(managed, latest.version))
    return undefined;
  const record = await readRecord(services.kube.client, release, latest, services.signal);
  if (!record || !(await hasDesiredPatches({ ...release, record }, action.desired, services))) return undefined;
  const adopted = withWrite(managed, { version: latest.version, mark: latest.uid, ...writeOf(action.desired) });
  return { releases: { ...checkpoint?.releases, [releaseKey(release)]: adopted } };
}
