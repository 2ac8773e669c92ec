import type { ParsedDocument } from '../../../load/documents.ts';
import { decodeData } from '../../../model/kubernetes/secret-data.ts';
import { clusterType } from '../../../model/resources/cluster.ts';
import { isGitOpsToolKey } from '../../../model/resources/metadata.ts';
import { newResource, type Resource, resourceName } from '../../../model/resources/resource.ts';
import { looksSecret } from '../../../model/secrets/secret-values.ts';
import { check } from '../../../model/validation/schema-errors.ts';
import { generatedName } from '../../../model/values/digest.ts';
import { labels as labelsSchema } from '../../../model/values/labels.ts';
import { groupBy, unlessEmpty } from '../../../model/values/maps.ts';
import { detectSecrets } from '../../output/detect-secrets.ts';
import type { FieldLocation } from '../../report.ts';
import { secret } from '../schema.ts';
import { type KnownCluster, nameVariable, normalize, serverVariable } from './lookup.ts';

export const secretTypeLabel = 'argocd.argoproj.io/secret-type';

/** Returns `cluster`, `repository` or `repo-creds` for one of Argo CD's Secrets. */
export function secretTypeOf({ value }: Pick<ParsedDocument, 'value'>): unknown {
  const { kind, metadata } = Object(value);
  return kind === 'Secret' ? metadata?.labels?.[secretTypeLabel] : undefined;
}

/** Reads a Secret. Its mistakes are reported without the values, which `FieldLocation.read` would quote. */
export function readSecret(location: FieldLocation) {
  const { value, mistakes = [] } = check(secret, location.document.value);
  for (const { path } of mistakes) location.at(...path).refuse('is not valid in a Secret');
  return value && { metadata: value.metadata, data: { ...decodeData(value), ...value.stringData } };
}

/** Returns the name itself if Sluice allows it. */
export function sluiceNameOf(name: string): string {
  return (
    [name, normalize(name)].find((each) => resourceName.safeParse(each).success) ??
    generatedName(normalize(name) || 'cluster')
  );
}

export const serverKey = (server: string): string => server.replace(/\/+$/, '').replace(/(?<=\/\/)[^/]*@/, '');

/** An ARN or an ID of an account, zone or network looks as random as a key, but is what annotations are there for. */
const isIdentifier = (key: string, value: string): boolean =>
  /^(arn:aws[-\w]*:\S+|\/subscriptions\/\S+)$/.test(value) ||
  (/(_|-|\b)ids?$|[a-z]I[dD]s?$/.test(key) && !looksSecret('x', [key]));

/** kubectl and kapp keep a copy of the whole Secret in an annotation. */
const isCopyOfSecret = (value: string): boolean => /"kind"\s*:\s*"Secret"/.test(value);

export interface ClusterSecret {
  readonly cluster: KnownCluster;
  readonly location: FieldLocation;
}

/** Reads the cluster Secrets. Nothing of their `config` is kept, and no annotation that may be a credential unless `kept` has its key. */
export async function readClusterSecrets(
  locations: readonly FieldLocation[],
  kept: readonly string[],
): Promise<ClusterSecret[]> {
  const secrets = locations.flatMap((location) => {
    const read = readSecret(location);
    return read ? [{ location, ...read }] : [];
  });
  const detected = await detectSecrets(secrets.map(({ metadata }) => metadata.annotations ?? {}));
  const found = new Map<string, ClusterSecret>();
  for (const { location, metadata, data } of secrets) {
    const server = serverKey(data.server ?? '');
    const name = data.name || server;
    const { [secretTypeLabel]: _, ...given } = metadata.labels ?? {};
    const labels = location.at('metadata', 'labels').read(labelsSchema, given);
    const sluiceName = sluiceNameOf(name);
    if (!server) location.refuse('is a cluster Secret without a server');
    else if (found.has(sluiceName))
      location.refuse(`is a second cluster with the name ${sluiceName}; rename one of them`);
    else if (labels) {
      const annotations = sortAnnotations(metadata.annotations ?? {}, { detected, kept }, location);
      found.set(sluiceName, {
        location,
        cluster: { sluiceName, name, server, project: data.project ?? '', labels, ...annotations },
      });
      if (data.namespaces)
        location.warn(
          'RestrictionNotKept',
          "Argo CD may manage only some of this cluster's namespaces. Limit Sluice's credential likewise.",
        );
    }
  }
  return [...found.values()];
}

function mayBeCredential(key: string, value: string): boolean {
  const namesObject = /(namespace|service[-_]?account)$/i.test(key) && resourceName.safeParse(value).success;
  return !namesObject && !isIdentifier(key, value) && looksSecret(value, [key]);
}

function sortAnnotations(
  all: Record<string, string>,
  { detected, kept }: { detected: ReadonlySet<string>; kept: readonly string[] },
  location: FieldLocation,
): Pick<KnownCluster, 'annotations' | 'withheld'> {
  const isWithheld = ([key, value]: [string, string]): boolean => {
    if (isCopyOfSecret(value)) return true;
    if (kept.includes(key)) return false;
    if (isGitOpsToolKey(key) || key === 'managed-by') return true;
    if (!detected.has(value) && !mayBeCredential(key, value)) return false;
    location
      .at('metadata', 'annotations', key)
      .warn(
        'AnnotationWithheld',
        'Left out, since it may be a credential and variables are not secret. If it is none, name it with --keep-annotation.',
      );
    return true;
  };
  const sorted = groupBy(Object.entries(all), isWithheld);
  return {
    annotations: Object.fromEntries(sorted.get(false) ?? []),
    withheld: sorted.get(true)?.map(([key]) => key) ?? [],
  };
}

/** `used` says whether any addon reads the name or the address that a cluster has in Argo CD. */
export function clusterResource(
  { cluster, location }: ClusterSecret,
  used: { name: boolean; server: boolean },
): Resource {
  const { sluiceName, name, server, labels, annotations } = cluster;
  location.note(
    'CredentialsNotImported',
    'The Cluster is reached through a kubeconfig context of its name in Argo CD. To give Sluice a credential of its own, run sluice cluster register.',
  );
  const vars = {
    ...annotations,
    ...(used.name && name !== sluiceName && { [nameVariable]: name }),
    ...(used.server && { [serverVariable]: server }),
  };
  const spec = { connection: { context: name }, vars: unlessEmpty(vars) };
  return newResource(clusterType, { name: sluiceName, labels: unlessEmpty(labels) }, spec);
}
