// Works out which keys of Secrets a revision reads. The name of a Secret may differ by cluster.

import type { Labelled } from '../../model/expressions/expression.ts';
import { selects } from '../../model/expressions/selector.ts';
import { fitsAround, hasPlaceholders, textAroundPlaceholders } from '../../model/expressions/substitution.ts';
import { type InputUse, parseSecretKey } from '../../model/resources/inputs.ts';
import type { RolloutSpec } from '../../model/resources/rollout.ts';
import type { ChangeView } from '../cache/change-view.ts';
import { editsOn, inputsOf, keysAsWritten, keysFor } from './inputs.ts';

/** The keys that are read, each as NAME/KEY, and whether it must exist. */
export type SecretNeeds = ReadonlyMap<string, 'Required' | 'Optional'>;

type Reader = Pick<RolloutSpec, 'uses' | 'clusterSelector'>;

const varies = (use: InputUse): boolean => hasPlaceholders(keysAsWritten(use));

export const readsSecretsByCluster = ({ uses = [] }: Reader): boolean => uses.some(varies);

/** Returns whether the revision reads this Secret, or would for some cluster. */
export const mayReadSecret = ({ uses = [] }: Reader, name: string): boolean =>
  uses.flatMap(keysAsWritten).some((key) => fitsAround(textAroundPlaceholders(parseSecretKey(key).name), name));

/** Returns each cluster that the revision selects as it is now, and as it is rendered until its edits reach it. */
function clustersOf(view: ChangeView, { clusterSelector }: Reader): Labelled[] {
  const rollouts = [...view.rollouts.values()].sort((a, b) => a.spec.revision - b.spec.revision);
  return view.environment.clusters
    .members()
    .filter((cluster) => clusterSelector && selects(clusterSelector, cluster))
    .flatMap((cluster) => {
      const { spec, status } = view.deliveries.get(cluster.name) ?? {};
      const running = rollouts.find((each) => each.spec.revision === status?.wanted?.revision);
      return running ? [cluster, inputsOf({ cluster, spec }, running, editsOn(status, rollouts))] : [cluster];
    });
}

/** Returns the keys that these revisions read. A key is optional only if it is so wherever it is read. */
export function secretNeedsOf(view: ChangeView, revisions: readonly Reader[]): SecretNeeds {
  const reads = revisions.flatMap((revision) => {
    const clusters = readsSecretsByCluster(revision) ? clustersOf(view, revision) : [];
    return (revision.uses ?? []).map(({ selector = {}, secrets = [], optionalSecrets = [] }) => {
      const readers = clusters.filter((cluster) => selects(selector, cluster));
      const expand = (key: string): string[] =>
        hasPlaceholders(key) ? readers.flatMap((cluster) => keysFor([key], cluster)) : [key];
      return { required: secrets.flatMap(expand), optional: optionalSecrets.flatMap(expand) };
    });
  });
  return new Map([
    ...reads.flatMap(({ optional }) => optional.map((key) => [key, 'Optional'] as const)),
    ...reads.flatMap(({ required }) => required.map((key) => [key, 'Required'] as const)),
  ]);
}
