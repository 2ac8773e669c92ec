import pLimit from 'p-limit';
import { InvalidInput, messageOf, Refused } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { listNames } from '../../model/reporting/wording.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { newResource } from '../../model/resources/resource.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import { labelKey, labelValue } from '../../model/values/labels.ts';
import type { DiscoveredClusters } from '../../providers/contract/provider.ts';
import { type Account, clustersIn } from '../../providers/index.ts';
import { retryWhileBusy } from '../../providers/throttling.ts';
import type { RenderedResources } from '../files/render.ts';

type DiscoveredCluster = DiscoveredClusters['clusters'][number];

const longestName = 53;

/**
 * Turns a cloud's name, which may be long or have capitals and underscores, into a resource name. A name that is cut
 * gets a digest, and so stays unique.
 */
function asName(text: string): string {
  const name = text
    .toLowerCase()
    .replaceAll(/[^a-z0-9]+/g, '-')
    .replaceAll(/^-|-$/g, '');
  return name.length <= longestName ? name : `${name.slice(0, longestName - 7)}-${digestOfJson(text).slice(-6)}`;
}

/**
 * Returns a unique name for each cluster. A shared name gets the cluster's group or location, and failing that a
 * digest.
 */
function namesOf(clusters: readonly DiscoveredCluster[]): string[] {
  const fallbackNames = [
    ({ name, scope }: DiscoveredCluster) => `${name}-${scope}`,
    ({ name, provider }: DiscoveredCluster) => `${name}-${digestOfJson(provider).slice(-6)}`,
  ];
  let names = clusters.map(({ name }) => asName(name));
  for (const fallbackName of fallbackNames) {
    const shared = new Set(names.filter((name, index, all) => all.indexOf(name) !== index));
    names = clusters.map((each, index) =>
      shared.has(names[index] ?? '') ? asName(fallbackName(each)) : (names[index] ?? ''),
    );
  }
  return names;
}

const isLabel = ([key, value]: [string, string]): boolean =>
  labelKey.safeParse(key).success && labelValue.safeParse(value).success;

function clusterResourceOf({ provider, region, tags }: DiscoveredCluster, name: string) {
  const entries = Object.entries(tags);
  const labels = {
    ...Object.fromEntries(entries.filter(isLabel)),
    'sluice.dev/provider': Object.keys(provider).join(),
    'topology.kubernetes.io/region': region,
  };
  const unfit = entries.filter((entry) => !isLabel(entry)).map(([key]) => JSON.stringify(key));
  const message = `These tags cannot be Kubernetes labels, and are left out: ${listNames(unfit, unfit.length)}.`;
  const findings: Finding[] =
    unfit.length > 0 ? [{ severity: 'Warning', code: 'TagLeftOut', cluster: name, message }] : [];
  return { item: newResource(clusterType, { name, labels }, { connection: { provider: true }, provider }), findings };
}

function describeAccount(account: Account): string {
  if ('aks' in account) return `subscription ${account.aks.subscriptionId}`;
  return 'gke' in account ? `project ${account.gke.project}` : `region ${account.eks.region}`;
}

/** Returns a Cluster resource for each cluster in these accounts. It reads only the clouds, and writes nothing. */
export async function discover(
  accounts: readonly Account[],
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<RenderedResources> {
  const listings = await pLimit(4).map(accounts, (account) =>
    retryWhileBusy(() => clustersIn(account, env, signal), signal).catch((error) => {
      signal.throwIfAborted();
      throw error instanceof InvalidInput
        ? error
        : new Refused(`cannot list the clusters of ${describeAccount(account)}: ${messageOf(error)}`);
    }),
  );
  const all = listings.flatMap(({ clusters }) => clusters);
  const clusters = [...new Map(all.map((each) => [digestOfJson(each.provider), each])).values()];
  const names = namesOf(clusters);
  const requestedCluster = clusters
    .map((each, index) => clusterResourceOf(each, names[index] ?? ''))
    .sort((a, b) => a.item.metadata.name.localeCompare(b.item.metadata.name));
  const findings = requestedCluster.flatMap((each) => each.findings);
  const unanswered = listings.flatMap((each) => each.unanswered);
  if (unanswered.length > 0) {
    const message = `Clusters may be missing, since these locations did not answer: ${unanswered.join(', ')}.`;
    findings.push({ severity: 'Blocker', code: 'ListIncomplete', message });
  } else if (clusters.length === 0)
    findings.push({ severity: 'Warning', code: 'NoClusters', message: 'No cluster was found.' });
  return { items: requestedCluster.map(({ item }) => item), findings };
}
