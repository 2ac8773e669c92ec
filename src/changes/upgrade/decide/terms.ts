import type { KubernetesTerms } from '../../../model/resources/kubernetes-terms.ts';
import { compareVersions } from '../../../model/values/version.ts';
import type { UpgradeContent } from './types.ts';

/** Says which versions a revision leads to. Where locations differ, the driver corrects this once it sees a cluster. */
export function upgradeTermsOf({ wish, pinned }: UpgradeContent): KubernetesTerms {
  const locations = Object.values(pinned);
  const [goal = wish.version] = locations.flatMap(({ version }) => version ?? []).sort(compareVersions);
  const steps = [...new Set(locations.flatMap((each) => each.steps))].sort(compareVersions);
  return goal || wish.channel === 'Patch' ? { upgrade: { goal, steps } } : {};
}
