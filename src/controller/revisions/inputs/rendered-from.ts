import type { ChangeView } from '../../../engine/cache/change-view.ts';
import { inputsOf, rendersDifferently, withCurrentData } from '../../../engine/edits/inputs.ts';
import { rolloutsInOrder } from '../../../engine/edits/next-edit.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import type { Rollout } from '../../../model/resources/rollout.ts';
import type { SecretVersions } from '../../../worker/pinned-reader.ts';
import { pinsOf } from './pinned-secrets.ts';

/** Returns the inputs from which a driver renders `revision`, with `edits` on top, for one cluster. */
export function renderedFrom(
  view: ChangeView,
  cluster: FleetMember,
  { revision, edits }: { revision: Rollout; edits: readonly Rollout[] },
): { cluster: FleetMember; pins: SecretVersions } {
  const inputs = inputsOf({ cluster, spec: view.deliveries.get(cluster.name)?.spec }, revision, edits);
  // Labels that the content does not read keep their current values, since a driver may use them in other ways.
  const { labels, vars } = inputs;
  const isEdited = labels !== cluster.labels && rendersDifferently(revision, inputs, withCurrentData(inputs, cluster));
  return {
    cluster: isEdited ? { ...cluster, labels, vars } : cluster,
    pins: { current: inputs.secrets, all: pinsOf(rolloutsInOrder(view)) },
  };
}
