// Sveltos pauses a cluster as soon as it is given an active window, and deploys nothing until that window opens. So a
// new cluster gets its window only once it has its addons.

import { hasStatus, type KubeClient } from '../../kube/client/client.ts';
import { labelsMatch, selectsEverything } from '../../model/expressions/selector.ts';
import { type KubeObject, pathOf } from '../../model/kubernetes/objects.ts';
import type { LabelSelector } from '../../model/kubernetes/schemas.ts';
import { listNames } from '../../model/reporting/wording.ts';
import type { SveltosCluster } from './patches.ts';

/** The field of a profile that holds each feature's addons. */
const featureFields = { Helm: 'helmCharts', Resources: 'policyRefs', Kustomize: 'kustomizationRefs' } as const;

interface ClusterReference {
  kind?: string;
  namespace?: string;
  name?: string;
}

type ProfileSpec = Partial<Record<(typeof featureFields)[keyof typeof featureFields], unknown[]>> & {
  syncMode?: string;
  clusterSelector?: LabelSelector;
  clusterRefs?: ClusterReference[];
};

/** A ClusterProfile, or a Profile if it has a namespace. */
type Profile = KubeObject<ProfileSpec, { matchingClusters?: ClusterReference[] }>;

type ClusterSummary = KubeObject<
  { clusterProfileSpec?: ProfileSpec },
  { featureSummaries?: { featureID: string; status?: string }[] }
>;

export interface SveltosAddons {
  readonly profiles: readonly Profile[];
  /** The cluster's ClusterSummaries. Sveltos makes one for each profile that matches. */
  readonly summaries: readonly ClusterSummary[];
}

export async function readSveltosAddons(
  client: KubeClient,
  { metadata: { namespace, name } }: SveltosCluster,
  signal: AbortSignal,
): Promise<SveltosAddons> {
  const list = async <Item>(plural: string, within?: string, labelSelector?: string): Promise<Item[]> => {
    const path = pathOf({ apiVersion: 'config.projectsveltos.io/v1beta1', plural }, { namespace: within });
    try {
      return (await client.list<Item>(path, { query: { labelSelector }, signal })).items;
    } catch (error) {
      // Sveltos may run without its addon controller.
      if (hasStatus(error, 404)) return [];
      throw error;
    }
  };
  const ofCluster = `projectsveltos.io/cluster-name=${name},projectsveltos.io/cluster-type=Sveltos`;
  const [clusterProfiles, profiles, summaries] = await Promise.all([
    list<Profile>('clusterprofiles'),
    list<Profile>('profiles', namespace),
    list<ClusterSummary>('clustersummaries', namespace, ofCluster),
  ]);
  return { profiles: [...clusterProfiles, ...profiles], summaries };
}

/** The selector is read too, since a profile's status lags behind a cluster that has just become ready. */
function matches({ metadata: own, spec = {}, status }: Profile, { metadata }: SveltosCluster): boolean {
  const { clusterSelector = {}, clusterRefs = [] } = spec;
  const isNamed = [...clusterRefs, ...(status?.matchingClusters ?? [])].some(
    ({ kind, namespace, name }) =>
      kind === 'SveltosCluster' && name === metadata.name && (own.namespace ?? namespace) === metadata.namespace,
  );
  // In Sveltos an empty selector matches no cluster.
  return isNamed || (!selectsEverything(clusterSelector) && labelsMatch(clusterSelector, metadata.labels ?? {}));
}

/** A ClusterSummary has a copy of its profile's annotations. */
const isDeploying = ({ metadata: { deletionTimestamp, annotations = {} } }: KubeObject, spec?: ProfileSpec): boolean =>
  !deletionTimestamp &&
  spec?.syncMode !== 'DryRun' &&
  !['profile.projectsveltos.io/paused', 'cluster.x-k8s.io/paused'].some((key) => key in annotations);

/** Sveltos does not try again after `FailedNonRetriable`, so waiting would gain nothing. */
const finalStates = ['Provisioned', 'FailedNonRetriable'];

function pendingFeaturesOf({ spec, status }: ClusterSummary): string[] {
  return Object.entries(featureFields).flatMap(([id, field]) => {
    const state = status?.featureSummaries?.find(({ featureID }) => featureID === id)?.status ?? 'not started';
    return spec?.clusterProfileSpec?.[field]?.length && !finalStates.includes(state) ? `${id}: ${state}` : [];
  });
}

const profileNameOf = ({ metadata }: Profile): string =>
  `${metadata.namespace ? 'Profile' : 'ClusterProfile'} ${metadata.name}`;

function ownerNameOf({ metadata }: ClusterSummary): string {
  const owner = metadata.ownerReferences?.find(({ kind }) => kind === 'ClusterProfile' || kind === 'Profile');
  return owner ? `${owner.kind} ${owner.name}` : `ClusterSummary ${metadata.name}`;
}

/** A cluster counts as new for this long. Otherwise one failing addon would keep it without a window for ever. */
const newForMs = 24 * 60 * 60_000;

/** Returns what a cluster without a window still waits for, or undefined if it may have one now. */
export function awaitedProvisioning(
  cluster: SveltosCluster,
  { profiles, summaries }: SveltosAddons,
  now: number,
): string | undefined {
  if (summaries.some(({ metadata }) => Date.parse(metadata.creationTimestamp ?? '') + newForMs <= now))
    return undefined;
  // No profile selects a cluster before it is ready.
  if (!cluster.status?.ready) return 'Sveltos reports it ready and has provisioned its addons';
  const summarized = new Set(summaries.map(ownerNameOf));
  const pending = [
    ...summaries
      .filter((each) => isDeploying(each, each.spec?.clusterProfileSpec) && pendingFeaturesOf(each).length > 0)
      .map((each) => `${ownerNameOf(each)} (${pendingFeaturesOf(each).join(', ')})`),
    ...profiles
      .filter((each) => isDeploying(each, each.spec) && matches(each, cluster) && !summarized.has(profileNameOf(each)))
      .map((each) => `${profileNameOf(each)} (no ClusterSummary yet)`),
  ];
  if (pending.length === 0) return undefined;
  const unpaused = cluster.spec?.paused ? 'it is unpaused and ' : '';
  return `${unpaused}Sveltos has provisioned ${listNames(pending, pending.length)}`;
}
