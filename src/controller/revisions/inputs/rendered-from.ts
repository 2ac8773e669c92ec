import type { ChangeView } from '../../../engine/cache/change-view.ts';
import { inputsOf, rendersDifferently } from '../../../engine/edits/inputs.ts';
import { rolloutsInOrder } from '../../../engine/edits/next-edit.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import type { Rollout } from '../../../model/resources/rollout.ts';
import type { SecretVersions } from '../../../worker/pinned-reader.ts';
import { pinsOf } from './pinned-secrets.ts';

/** Returns the labels and Secrets from which a driver renders `revision`, with `edits` on top, for one cluster. */
export function renderedFrom(
  view: ChangeView,
  cluster: FleetMember,
  { revision, edits }: { revision: Rollout; edits: readonly Rollout[] },
): { cluster: FleetMember; pins: SecretVersions } {
  const inputs = inputsOf({ cluster, spec: view.deliveries.get(cluster.name)?.spec }, revision, edits);
  // Labels that the content does not read keep their current values, since a driver may use them in other ways.
  const isRelabelled =
    inputs.labels !== cluster.labels && rendersDifferently(revision, inputs, { ...inputs, labels: cluster.labels });
  return {
    cluster: isRelabelled ? { ...cluster, labels: inputs.labels } : cluster,
    pins: { current: inputs.secrets, all: pinsOf(rolloutsInOrder(view)) },
  };
}
