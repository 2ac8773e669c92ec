// Reads which Istio revisions the Helm releases of a cluster name.

import pLimit from 'p-limit';
import { objectsAndHooksOf, type RenderedObject } from '../../../helm/manifest.ts';
import {
  decodeRecordSecret,
  type RecordSecret,
  type ReleaseRecord,
  recordSource,
} from '../../../helm/storage/records.ts';
import type { KubeClient } from '../../../kube/client/client.ts';
import { type KubeObject, pathOf, secrets } from '../../../model/kubernetes/objects.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { revisionLabel } from '../decide/istio/injection.ts';
import { revisionUsesOf } from '../decide/istio/releases.ts';
import type { InstalledRelease } from '../spec/types.ts';

const readsAtOnce = 4;

const labelOf = ({ metadata }: KubeObject, key: string): string => metadata.labels?.[key] ?? '';

/**
 * Returns the records that an upgrade could start from: helm reuses the values of the deployed version, and whoever
 * made a newer, failed one will try its values again.
 */
function currentOf(history: readonly KubeObject[]): KubeObject[] {
  const oldestFirst = history.toSorted((a, b) => Number(labelOf(a, 'version')) - Number(labelOf(b, 'version')));
  const newest = oldestFirst.at(-1);
  if (!newest || labelOf(newest, 'status') === 'uninstalled') return [];
  return [...new Set([oldestFirst.findLast((each) => labelOf(each, 'status') === 'deployed') ?? newest, newest])];
}

/** Parses only the documents that mention the label. Istio's base chart has a megabyte of CRDs that do not. */
function objectsWithLabel({ manifest = '', hooks }: ReleaseRecord): RenderedObject[] {
  const hasLabel = (text: string): boolean => text.includes(revisionLabel);
  return objectsAndHooksOf({
    manifest: manifest.split(/^---$/m).filter(hasLabel).join('---'),
    hooks: hooks?.filter((hook) => hasLabel(hook.manifest)),
  });
}

function releaseIn(secret: RecordSecret): InstalledRelease {
  const [name, namespace = ''] = [labelOf(secret, 'name'), secret.metadata.namespace];
  try {
    const record = decodeRecordSecret(secret);
    return { name, namespace: record.namespace ?? namespace, uses: revisionUsesOf(record, objectsWithLabel(record)) };
  } catch {
    // A damaged record of someone else's must not stop the waves, nor a rollback's restarts.
    return { name, namespace };
  }
}

/** Reads the releases of one cluster. A record is large, so it is read again only when it has changed. */
export class InstalledReleases {
  #byVersion = new Map<string, InstalledRelease | undefined>();

  /** `records` must be the objects of `recordSource`. */
  async read(client: KubeClient, records: readonly KubeObject[], signal: AbortSignal): Promise<InstalledRelease[]> {
    const ofHelm = records.filter(({ metadata }) => metadata.name.startsWith('sh.helm.release.'));
    const histories = [...groupBy(ofHelm, (each) => `${each.metadata.namespace}/${labelOf(each, 'name')}`).values()];
    const current = histories.map(currentOf);
    const keyOf = ({ metadata }: KubeObject): string => `${metadata.uid} ${metadata.resourceVersion}`;
    const read = async (record: KubeObject) => {
      const secret = await client.find<RecordSecret>(pathOf(secrets, record.metadata), { signal });
      return secret && releaseIn(secret);
    };
    const byVersion = new Map(
      await pLimit(readsAtOnce).map(
        current.flat(),
        async (each) => [keyOf(each), this.#byVersion.get(keyOf(each)) ?? (await read(each))] as const,
      ),
    );
    this.#byVersion = byVersion;
    return current.flatMap((history) => {
      const versions = history.flatMap((each) => byVersion.get(keyOf(each)) ?? []);
      const uses = versions.every((each) => each.uses) ? versions.flatMap((each) => each.uses ?? []) : undefined;
      return versions.slice(-1).map((newest) => ({ ...newest, uses }));
    });
  }
}

/** Lists a cluster's releases once, past any watch. */
export async function readInstalledReleases(client: KubeClient, signal: AbortSignal): Promise<InstalledRelease[]> {
  const { path, labelSelector } = recordSource;
  const { items } = await client.list<KubeObject>(path, { query: { labelSelector }, metadataOnly: true, signal });
  return new InstalledReleases().read(client, items, signal);
}
