import type { KubeClient } from '../../../kube/client.ts';
import type { Finding } from '../../../model/reason.ts';
import { compareVersions, isOlder } from '../../../model/version.ts';
import type { Inventory, Provider } from '../../../providers/contract.ts';
import { goalOf, pin } from '../steps/goal.ts';
import type { Pinned, UpgradeContent } from '../types.ts';
import { usageFindings } from './usage.ts';

export interface Checked {
  readonly pinned: Pinned;
  readonly findings: readonly Finding[];
}

/** The part of preflight that has to read more than the inventory and a snapshot. */
export async function checkLive(
  { wish, pinned: frozen }: UpgradeContent,
  { provider, inventory, client }: { provider: Provider; inventory: Inventory; client: KubeClient },
  signal: AbortSignal,
): Promise<Checked> {
  const offer = await provider.offer(signal);
  const own = frozen[provider.location];
  // A location that had nothing to offer when the revision was made may have been given it since.
  const pinned =
    own && (own.version !== undefined || wish.channel === 'Patch' || wish.channel === 'NodeImage')
      ? own
      : pin(wish, offer);
  const { version: from } = inventory.controlPlane;
  const to = goalOf(wish, pinned, from);
  if (!to || !isOlder(from, to)) return { pinned, findings: [] };
  const isWithdrawn = offer.versions.length > 0 && !offer.versions.some((each) => compareVersions(each, to) === 0);
  const message = `The provider does not offer ${to} for this cluster; it offers ${offer.versions.join(', ')}.`;
  const withdrawn: Finding[] = isWithdrawn ? [{ severity: 'Blocker', code: 'VersionNotOffered', message }] : [];
  return { pinned, findings: [...withdrawn, ...(await usageFindings(client, { from, to }, signal))] };
}
