import type { KubeClient } from '../../kube/client/client.ts';
import { Discovery } from '../../kube/discovery/discovery.ts';
import { objectsAndHooksOf, type RenderedObject, rewriteManifest } from '../manifest.ts';
import type { ReleaseName } from '../spec/release-name.ts';
import { amendRecord, type ReleaseVersion, readRecord } from './records.ts';

const typeOf = ({ apiVersion, kind }: RenderedObject): string => `${apiVersion} ${kind}`;

/**
 * Repairs a record that names an API version which the cluster no longer serves, since helm can do nothing with such
 * a release. Each such object or hook is given the version at which its kind is served now, and is taken out of the
 * record if the kind is gone. Returns the version as it is listed afterwards.
 */
export async function repairRemovedApis<Version extends ReleaseVersion>(
  client: KubeClient,
  release: ReleaseName,
  version: Version,
  signal: AbortSignal,
): Promise<Version> {
  // The cluster's shared Discovery may remember a version that has just been removed.
  const discovery = new Discovery(client);
  const objects = objectsAndHooksOf(await readRecord(client, release, version, signal));
  const replacements = new Map<string, string | undefined>();
  for (const [type, { apiVersion, kind }] of new Map(objects.map((each) => [typeOf(each), each]))) {
    const served = await discovery.findAtAnyVersion(apiVersion, kind, signal);
    if (served?.apiVersion !== apiVersion) replacements.set(type, served?.apiVersion);
  }
  if (replacements.size === 0) return version;

  const repaired = (manifest: string): string =>
    rewriteManifest(manifest, (object) => {
      if (!replacements.has(typeOf(object))) return object;
      const apiVersion = replacements.get(typeOf(object));
      return apiVersion ? { ...object, apiVersion } : undefined;
    });
  const resourceVersion = await amendRecord(client, { ...release, ...version }, signal, (record) => {
    record.manifest = repaired(record.manifest ?? '');
    record.hooks = record.hooks
      ?.map((hook) => ({ ...hook, manifest: repaired(hook.manifest) }))
      .filter(({ manifest }) => manifest.trim() !== '');
  });
  return { ...version, resourceVersion: resourceVersion ?? version.resourceVersion };
}
