import { parseAllDocuments } from 'yaml';
import type { KubeObject } from '../kube/objects.ts';
import { kubernetesYaml } from '../system/yaml.ts';
import type { ReleaseRecord } from './records.ts';

export type Manifested = KubeObject<{ ttlSecondsAfterFinished?: number }> & { apiVersion: string; kind: string };

/** The objects in what helm rendered. Like helm, it tolerates a key that appears twice. */
export function objectsIn(manifest: string): Manifested[] {
  return parseAllDocuments(manifest, { ...kubernetesYaml, uniqueKeys: false })
    .map((document) => document.toJS({ maxAliasCount: -1 }))
    .flatMap((value) => (Array.isArray(value?.items) ? value.items : [value]))
    .filter((value) => value?.apiVersion && value.kind && value.metadata?.name);
}

export const isHook = ({ metadata }: Manifested): boolean => metadata.annotations?.['helm.sh/hook'] !== undefined;

export const objectsAndHooksOf = ({ manifest = '', hooks }: Partial<ReleaseRecord> = {}): Manifested[] =>
  [manifest, ...(hooks ?? []).map((hook) => hook.manifest)].flatMap(objectsIn);
