import type { KubeSession } from '../../../kube/connections.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { decodeFileSet } from '../../../system/files/file-set.ts';
import { defaultValues } from '../../chart.ts';
import { ownerMarksOf } from '../../objects/spec/marks.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { releaseKey } from '../../spec/release-name.ts';
import {
  commandToMove,
  findObjectsOf,
  findStorageElsewhere,
  type ReleaseStorage,
} from '../../storage/other-drivers.ts';
import { type ReleaseVersion, readHistory, readRecord } from '../../storage/records.ts';
import { droppedKeys } from '../decide/dropped-values.ts';
import { isUnadoptedVersion } from '../decide/versions.ts';
import type { RiskyObjects } from '../render/risky-objects.ts';
import type { ClusterServices } from '../services.ts';
import { onlyForAddon } from '../spec/advice.ts';
import type { ReleaseOwner } from '../spec/request.ts';
import type { DesiredRelease } from '../spec/resolved.ts';
import { fluxHistoryFindings, isFluxHistory } from '../takeover/flux-history.ts';
import { partitionCrdsByOwner } from './crds.ts';
import { namespaceFindings, objectFindings } from './object-findings.ts';
import { rewriteLookupOf } from './rewrites.ts';

/** Returns the findings on what an install or an upgrade would take from a release that is there already. */
export async function adoptionFindings(
  owner: ReleaseOwner,
  release: ReleaseName & { history?: readonly ReleaseVersion[]; recordsIn?: string },
  desired: DesiredRelease,
  services: ClusterServices,
): Promise<Finding[]> {
  const history = release.history ?? (await readHistory(services.kube.client, recordsOf(release), services.signal));
  const latest = history.at(-1);
  if (!latest || latest.status === 'uninstalled')
    return [
      ...(await namespaceFindings(owner, [release.namespace], services)),
      ...(await installedElsewhere(owner, release, services)),
    ];
  const live = history.findLast(({ status }) => status === 'deployed') ?? latest;
  const memory = owner.checkpoint?.releases[releaseKey(release)];
  return isUnadoptedVersion(memory, live.version) ? droppedValues(release, live, desired, services) : [];
}

const recordsOf = ({ name, namespace, recordsIn = namespace }: ReleaseName & { recordsIn?: string }): ReleaseName => ({
  name,
  namespace: recordsIn,
});

async function droppedValues(
  release: ReleaseName,
  live: ReleaseVersion,
  { chart, values }: DesiredRelease,
  { kube, context, signal }: ClusterServices,
): Promise<Finding[]> {
  const record = await readRecord(kube.client, recordsOf(release), live, signal);
  const defaults = defaultValues(decodeFileSet(await context.content.get(chart.content)));
  const keys = droppedKeys(record?.config ?? {}, values, defaults);
  if (keys.length === 0) return [];
  // The keys come last, since a stored message is cut at a fixed length.
  const message = `Adopting release ${releaseKey(release)} would drop values that it has now. Copy them from \`helm get values ${release.name} -n ${recordsOf(release).namespace}\`, or add ValuesDropped to acknowledge. Their keys are: ${keys.sort().join(', ')}`;
  return [{ severity: 'Blocker', code: 'ValuesDropped', message }];
}

const describe = ({ kind, namespace }: ReleaseStorage): string => `${kind}s in the namespace ${namespace}`;

const recordElsewhere = (message: string): Finding[] => [{ severity: 'Blocker', code: 'RecordElsewhere', message }];

async function installedElsewhere(
  owner: ReleaseOwner,
  release: ReleaseName,
  { kube, signal }: KubeSession,
): Promise<Finding[]> {
  const title = `Release ${releaseKey(release)}`;
  const storage = await findStorageElsewhere(kube.client, release, signal);
  if (storage && isFluxHistory(storage)) return fluxHistoryFindings(release, storage, { kube, signal });
  if (storage) {
    return recordElsewhere(
      `${title} is already installed, but its Helm history is in ${describe(storage)}. Stop the tool that manages the release. Then move the history, so that Sluice adopts the release: \`${commandToMove(release, storage)}\``,
    );
  }
  // Sluice knows the objects of a release that it wrote, also after someone has deleted the records.
  if (owner.checkpoint?.releases[releaseKey(release)]) return [];
  // Sluice's own uninstall leaves adopted objects, with their marks.
  const objects = (await findObjectsOf(kube.client, release, signal)).filter((each) => !ownerMarksOf(each).isAdopted);
  if (objects.length === 0) return [];
  const titles = listNames(
    objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`),
    objects.length,
  );
  return recordElsewhere(
    `${title} has the objects ${titles}, but no Helm history that Sluice can find. If it was installed with another HELM_DRIVER, copy its values into ${owner.change} and stop the tool that manages it. Then add RecordElsewhere to acknowledge: Sluice installs over the objects and treats the release as adopted.`,
  );
}

/** A release with records in two places has another owner, whose objects an uninstall would delete. */
export async function uninstallFindings(
  owner: ReleaseOwner,
  release: ReleaseName,
  session: KubeSession,
): Promise<Finding[]> {
  const storage =
    !owner.settings.onWithdraw && (await findStorageElsewhere(session.kube.client, release, session.signal));
  if (!storage) return [];
  return recordElsewhere(
    `Release ${releaseKey(release)} is not uninstalled, because another tool has installed it too and keeps a Helm history in ${describe(storage)}. Delete that history if it is no longer used${onlyForAddon(owner, ', or set onWithdraw to Uninstall or Leave')}.`,
  );
}

/** Returns the data that writing a chart's CRDs and StatefulSets would lose, and the CRDs that belong to others. */
export async function chartFindings(
  owner: ReleaseOwner,
  release: ReleaseName,
  { definitions, templated }: RiskyObjects,
  session: KubeSession,
): Promise<Finding[]> {
  const { writable, left } = await partitionCrdsByOwner(owner, release, definitions, session);
  const warnings = [...left].map(([owner, names]): Finding => {
    const message = `Release ${releaseKey(release)} does not apply ${listNames(names, names.length)} from its chart's crds/ folder, because the owner is ${owner}.`;
    return { severity: 'Warning', code: 'CrdOwnedElsewhere', message };
  });
  const rewriteOf = rewriteLookupOf(owner, { ...release, templated }, session);
  const write = { objects: [...writable, ...templated], namespace: release.namespace, rewriteOf };
  return [...(await objectFindings(owner, write, session)), ...warnings];
}
