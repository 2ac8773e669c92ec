import { hasStatus, type KubeClient } from '../../kube/client/client.ts';
import { type Definition, definitionPath, definitionsIn, isDefinitionKind } from '../../kube/crds/definition.ts';
import { lossesOf, type Replacement } from '../../kube/crds/losses.ts';
import { parseManifest, type RenderedObject, rewriteManifest } from '../manifest.ts';
import type { ReleaseName } from '../spec/release-name.ts';
import { amendRecord, type ReleaseVersion, readRecord } from './records.ts';

/**
 * Prepares a rollback to `target`, whose templates may have an older CRD. Where that would drop a field in use or a
 * stored version, the record of `target` is given the versions that the cluster has now. helm then leaves them as
 * they are, and the record that it writes agrees with the cluster.
 */
export async function keepCrdVersions(
  client: KubeClient,
  release: ReleaseName,
  target: ReleaseVersion,
  signal: AbortSignal,
): Promise<void> {
  const manifest = (await readRecord(client, release, target, signal))?.manifest ?? '';
  const kept = new Map<string, RenderedObject>();
  for (const desired of definitionsIn(parseManifest(manifest))) {
    const live = await client.find<Definition>(definitionPath(desired), { signal });
    if (live && (await mayLoseData(client, { live, desired }, signal)))
      kept.set(desired.metadata.name, withVersionsOf(live, desired) as RenderedObject);
  }
  if (kept.size === 0) return;
  await amendRecord(client, { ...release, ...target }, signal, (record) => {
    record.manifest = rewriteManifest(
      manifest,
      (object) => (isDefinitionKind(object) && kept.get(object.metadata.name)) || object,
    );
  });
}

/**
 * Returns true also if the credential may not list the CRD's objects, since a rollback must not wait for a permission.
 */
const mayLoseData = (client: KubeClient, replacement: Replacement, signal: AbortSignal) =>
  lossesOf(client, replacement, signal).then(
    ({ fields, versions }) => fields.length + versions.length > 0,
    (error) => {
      if (hasStatus(error, 403)) return true;
      throw error;
    },
  );

function withVersionsOf({ spec: { versions, conversion } }: Definition, older: Definition): Definition {
  const { webhook } = conversion ?? {};
  // The CA bundle is renewed by whatever injected it, and so stays out of the record.
  const withoutBundle = webhook && {
    ...conversion,
    webhook: { ...webhook, clientConfig: { ...webhook.clientConfig, caBundle: undefined } },
  };
  return {
    ...older,
    spec: {
      ...older.spec,
      versions,
      conversion: older.spec.conversion?.webhook ? older.spec.conversion : withoutBundle,
    },
  };
}
