import type { KubeClient } from '../../../kube/client/client.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { compareVersions, isOlder, minorOf } from '../../../model/values/version.ts';
import type { ClusterProvider, Inventory, VersionOffer } from '../../../providers/contract/provider.ts';
import type { PinnedVersions, UpgradeContent } from '../decide/types.ts';
import { borrowPinnedVersions, goalOf, pinVersions } from '../decide/versions.ts';
import { type OtherChanges, usageFindings } from './api-usage.ts';

export interface LivePreflight {
  readonly pinned: PinnedVersions;
  readonly findings: readonly Finding[];
}

interface PreflightCluster extends OtherChanges {
  readonly provider: ClusterProvider;
  readonly inventory: Inventory;
  readonly client: KubeClient;
}

function pinnedFor(location: string, { wish, pinned, unread }: UpgradeContent, offer: VersionOffer): PinnedVersions {
  if (unread?.includes(location)) return borrowPinnedVersions(wish, Object.values(pinned), offer);
  const own = pinned[location];
  // A location that did not offer the version when the revision was made may offer it by now.
  return own && (own.version !== undefined || wish.channel === 'Patch' || wish.channel === 'NodeImage')
    ? own
    : pinVersions(wish, offer);
}

function nothingToBorrow({ pinned }: UpgradeContent, instead: string): Finding {
  const versions = [...new Set(Object.values(pinned).flatMap(({ version }) => version ?? []))];
  const message = `The provider offers this cluster none of the revision's versions (${versions.join(', ')}), and could not be asked when the revision was made. Upgrading to ${instead}, which it does offer, needs a new revision.`;
  return { severity: 'Blocker', code: 'VersionNotOffered', message };
}

/**
 * Runs the part of the preflight that reads more than the inventory and a snapshot: the offer, API usage and Helm
 * releases.
 */
export async function runLivePreflight(
  content: UpgradeContent,
  { provider, inventory, client, ...others }: PreflightCluster,
  signal: AbortSignal,
): Promise<LivePreflight> {
  const offer = await provider.offer(signal);
  const { wish } = content;
  const pinned = pinnedFor(provider.location, content, offer);
  const { version: from } = inventory.controlPlane;
  const to = goalOf(wish, pinned, from);
  // Only a location that borrows its versions can be offered the requested version and yet have no goal.
  const instead = to ? undefined : pinVersions(wish, offer).version;
  if (instead && minorOf(instead) >= minorOf(from)) return { pinned, findings: [nothingToBorrow(content, instead)] };
  if (!to || !isOlder(from, to)) return { pinned, findings: [] };
  const isWithdrawn = offer.versions.length > 0 && !offer.versions.some((each) => compareVersions(each, to) === 0);
  const message = `The provider does not offer ${to} for this cluster; it offers ${offer.versions.join(', ')}.`;
  const withdrawn: Finding[] = isWithdrawn ? [{ severity: 'Blocker', code: 'VersionNotOffered', message }] : [];
  return { pinned, findings: [...withdrawn, ...(await usageFindings(client, { from, to, ...others }, signal))] };
}
