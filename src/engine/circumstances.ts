import { selects } from '../model/selector.ts';
import { isSwitchedOff, pauseOf } from '../model/switches.ts';
import type { KnownCluster } from './clusters.ts';
import type { Ledger } from './ledger.ts';
import type { Circumstances } from './standing.ts';

/** What the Cluster itself adds to its standing under the change that has this ledger and kill switch. */
export function circumstancesOf(
  { member, reachability, resource }: KnownCluster,
  { rollouts }: Ledger,
  killSwitch: string,
): Circumstances {
  const { paused, observeOnly, maintenancePolicy: policy } = member;
  return {
    reachability,
    paused,
    pause: paused ? pauseOf(resource.metadata) : undefined,
    observeOnly,
    disabled: isSwitchedOff(resource.metadata, killSwitch),
    policy,
    onboarding: policy !== undefined && !resource.status?.onboarded,
    selectedBy: rollouts
      .filter(({ spec }) => spec.clusterSelector && selects(spec.clusterSelector, member))
      .map(({ spec }) => spec.revision),
  };
}
