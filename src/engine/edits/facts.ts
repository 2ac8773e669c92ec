import type { Labelled } from '../../model/expressions/expression.ts';
import type { Delivery } from '../../model/resources/delivery.ts';
import { controlsOf, type EditStanding, type Standing } from '../state/delivery-facts.ts';
import type { Track } from '../state/scope-state.ts';
import { editsOn, inputsOf, rendersDifferently } from './inputs.ts';

/** Where a cluster stands with each edit that concerns it. Only edits later than its revision can. */
function editStandings(track: Track, cluster: Labelled, { spec, status }: Partial<Delivery>): EditStanding[] {
  const revision =
    status?.wanted?.intent === 'Withdraw' ? undefined : track.ledger.rollout(status?.wanted?.revision ?? 0);
  if (!revision) return [];
  const edits = track.editRollouts().filter((edit) => edit.spec.revision > revision.spec.revision);
  const present = editsOn(status, edits);
  const inputs = inputsOf({ cluster, spec }, revision, present);
  return edits.flatMap((edit): EditStanding[] => {
    const number = edit.spec.revision;
    const withIt = edits.filter((each) => each === edit || present.includes(each));
    // A cluster that has a superseded edit is judged again, since that edit was never proven.
    const affected =
      !present.includes(edit) &&
      (present.some((each) => edit.spec.edit?.supersedes.includes(each.spec.revision)) ||
        rendersDifferently(revision, inputs, inputsOf({ cluster, spec }, revision, withIt)));
    const record = status?.edits?.find((each) => each.revision === number);
    if (!affected && !record?.wanted) return [];
    const controls = spec?.edits?.find((each) => each.revision === number);
    return [{ revision: number, affected, wanted: record?.wanted, ...controlsOf(controls, record) }];
  });
}

/** Adds the cluster's edits to its standing. While its work is for an edit, its revision counts as finished. */
export function withEdits(
  standing: Standing,
  track: Track,
  cluster: Labelled,
  delivery: Partial<Delivery> = {},
): Standing {
  if (track.edits.length === 0) return standing;
  const edits = editStandings(track, cluster, delivery);
  if (edits.length === 0) return standing;
  const { edit, progress, refresh } = delivery.status?.work ?? {};
  const own = progress !== 'Finished' && !refresh ? edits.find(({ revision }) => revision === edit) : undefined;
  return own && progress
    ? { ...standing, edits, progress: 'Finished', editing: { revision: own.revision, progress } }
    : { ...standing, edits };
}
