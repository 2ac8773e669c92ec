import type { KubeConnection } from '../../kube/connections.ts';
import { pathOf } from '../../model/kubernetes/objects.ts';
import { toYaml } from '../../yaml/index.ts';
import { objectIdentityOf, parseManifest, type RenderedObject } from '../manifest.ts';
import type { ReleaseName } from '../spec/release-name.ts';
import { amendRecord, type ReleaseVersion, readRecord } from './records.ts';

/**
 * Adds to the record of the `latest` version those objects of an `earlier` one that it dropped, but that still
 * exist: they hold data, or the upgrade failed before it deleted them. helm goes by that record alone, so an
 * uninstall would leave them behind, and a rollback by Helm 3 fails when it meets one.
 */
export async function recordLeftovers(
  { client, discovery }: KubeConnection,
  release: ReleaseName,
  { earlier, latest }: { earlier: number; latest: ReleaseVersion },
  signal: AbortSignal,
): Promise<void> {
  const objectsOf = async (version: number): Promise<RenderedObject[]> =>
    parseManifest((await readRecord(client, release, { version }, signal))?.manifest ?? '');
  const identity = (object: RenderedObject): string => objectIdentityOf(object, release.namespace);
  const exists = async ({ apiVersion, kind, metadata }: RenderedObject): Promise<boolean> => {
    const served = await discovery.find(apiVersion, kind, signal);
    if (!served) return false;
    const namespace = served.namespaced ? metadata.namespace || release.namespace : undefined;
    return (await client.find(pathOf(served, { namespace, name: metadata.name }), { signal })) !== undefined;
  };

  const recorded = new Set((await objectsOf(latest.version)).map(identity));
  const leftovers: string[] = [];
  for (const object of await objectsOf(earlier)) {
    if (!recorded.has(identity(object)) && (await exists(object))) leftovers.push(toYaml(object));
  }
  if (leftovers.length === 0) return;
  await amendRecord(client, { ...release, ...latest }, signal, (record) => {
    record.manifest = [record.manifest ?? '', ...leftovers].join('\n---\n');
  });
}
