import { fleetLabel } from '../../../model/resources/fleet.ts';
import { sameJson } from '../../../model/values/digest.ts';
import {
  checkFleetLimits,
  type MeshCheckOptions,
  type MeshFinding,
  type Scale,
  scaleOf,
} from '../decide/check/check.ts';
import type { Mesh } from '../spec/objects.ts';
import { fleetCounts } from '../spec/rules/rule.ts';
import { rulesInForce } from '../spec/rules/schema.ts';
import type { MeshRequest } from '../spec/types.ts';

interface FleetMembers {
  readonly members: Map<string, { scale: Scale; wake(): void }>;
  broken: readonly string[];
}

/**
 * Adds up the clusters of each fleet, for the limits that hold for all of them together. It keeps nothing across a
 * restart, after which every cluster is prechecked again before its fleet starts: the last one then sees the whole.
 */
export class FleetScales {
  readonly #fleets = new Map<string, FleetMembers>();

  /**
   * Returns the findings of the cluster's fleet. When a limit comes to be broken or kept, the fleet's other clusters
   * are woken.
   */
  check(request: MeshRequest, mesh: Mesh, checkOptions: MeshCheckOptions, wake: () => void): MeshFinding[] {
    if (!rulesInForce(checkOptions).some(({ builtIn }) => fleetCounts.some((each) => each === builtIn))) return [];
    this.forget(request.id);
    const key = `${request.change} ${request.cluster.labels[fleetLabel]}`;
    const fleet: FleetMembers = this.#fleets.get(key) ?? { members: new Map(), broken: [] };
    const scale = scaleOf(mesh);
    const findings = checkFleetLimits([scale, ...[...fleet.members.values()].map((each) => each.scale)], checkOptions);
    const broken = findings.map(({ code }) => code);
    if (!sameJson(broken, fleet.broken)) for (const other of fleet.members.values()) other.wake();
    fleet.broken = broken;
    fleet.members.set(request.id, { scale, wake });
    this.#fleets.set(key, fleet);
    return findings;
  }

  forget(requestId: string): void {
    for (const { members } of this.#fleets.values()) members.delete(requestId);
  }
}
