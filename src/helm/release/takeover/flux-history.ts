// Flux keeps a release's history in the namespace of its HelmRelease by default. helm looks for it where the release runs.
import pLimit from 'p-limit';
import { hasStatus } from '../../../kube/client/client.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { parseManifest } from '../../manifest.ts';
import { handoverBlockerOf } from '../../objects/decide/handover.ts';
import { observeObject } from '../../objects/read.ts';
import { objectNameOf } from '../../objects/spec/manifest.ts';
import { isFluxLabel } from '../../objects/spec/marks.ts';
import { type ReleaseName, releaseKey } from '../../spec/release-name.ts';
import { findStorageElsewhere, type ReleaseStorage } from '../../storage/other-drivers.ts';
import { amendRecord, createRecord, type RecordSecret, readHistory, recordPath } from '../../storage/records.ts';
import { movingFromLabel } from '../decide/takeover.ts';

/** Only Flux's labels on the objects show whether the history's writer has stopped, so no other history is moved. */
export const isFluxHistory = ({ kind, record }: ReleaseStorage): boolean =>
  kind === 'Secret' &&
  parseManifest(record.manifest ?? '').some(({ metadata }) => Object.keys(metadata.labels ?? {}).some(isFluxLabel));

/** Returns the other namespace in which Flux keeps the release's history, if there is one. */
export async function findFluxHistory(
  release: ReleaseName,
  { kube, signal }: KubeSession,
): Promise<string | undefined> {
  const storage = await findStorageElsewhere(kube.client, release, signal, 'Secret');
  return storage && isFluxHistory(storage) ? storage.namespace : undefined;
}

export const historyMoves = (release: ReleaseName, from: string): Finding => ({
  severity: 'Info',
  code: 'HistoryMoved',
  message: `Release ${releaseKey(release)} has its Helm history in the namespace ${from}. Sluice moves it to ${release.namespace} once Flux has let go, and reinstalls nothing.`,
});

/** Returns that the history is to be moved, after a Blocker if Flux still manages the release's objects. */
export async function fluxHistoryFindings(
  release: ReleaseName,
  { namespace, record }: ReleaseStorage,
  session: KubeSession,
): Promise<Finding[]> {
  const objects = await pLimit(8).map(parseManifest(record.manifest ?? ''), (object) =>
    observeObject({ namespace: release.namespace, ...objectNameOf(object) }, undefined, session),
  );
  const why = handoverBlockerOf(objects);
  const blockers: Finding[] = why ? [{ severity: 'Blocker', code: why.reason, message: why.message }] : [];
  return [...blockers, historyMoves(release, namespace)];
}

/** Copies every record to the release's namespace, and then deletes the originals. It may be repeated. */
export async function moveFluxHistory(release: ReleaseName, session: KubeSession): Promise<void> {
  const { signal } = session;
  const { client } = session.kube;
  const copied = await readHistory(client, release, signal);
  const from =
    copied.flatMap(({ labels }) => labels[movingFromLabel] ?? [])[0] ?? (await findFluxHistory(release, session));
  if (from === undefined) return;
  const source = { name: release.name, namespace: from };
  const originals = await readHistory(client, source, signal);
  for (const original of originals.filter(({ version }) => !copied.some((copy) => copy.version === version))) {
    const { data } = await client.call<RecordSecret>('GET', recordPath(source, original), { signal });
    await createRecord(
      client,
      release,
      { labels: { ...original.labels, [movingFromLabel]: from }, release: data.release },
      signal,
    );
  }
  for (const { uid, resourceVersion, version } of originals) {
    const body = { preconditions: { uid, resourceVersion } };
    await client.call('DELETE', recordPath(source, { version }), { body, signal }).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }
  for (const copy of await readHistory(client, release, signal))
    await amendRecord(client, { ...release, ...copy }, signal, (_, labels) => delete labels[movingFromLabel]);
}
