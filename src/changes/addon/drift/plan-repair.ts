import type { Health } from '../../../kube/health.ts';
import { because } from '../../../model/reason.ts';
import { titleOf } from '../claims.ts';
import type { AddonJob, Need, Sighting } from '../types.ts';

export const hasDrifted = ({ found, mayBeAbsent }: Sighting): boolean =>
  found ? found.edits.length > 0 : !mayBeAbsent;

/** What another program has set may be how the addon is meant to work, as when it hardens its own webhook. */
const isTampered = ({ found }: Sighting): boolean => !found || found.edits.some(({ isByHand }) => isByHand);

function firstFew(texts: readonly string[], most: number, separator: string): string {
  return (
    texts.slice(0, most).join(separator) + (texts.length > most ? `${separator}and ${texts.length - most} more` : '')
  );
}

export function describeEdits({ found }: Sighting): string {
  if (!found) return 'deleted';
  const editors = [...new Set(found.edits.flatMap(({ by }) => by || []))];
  return `edited${editors.length > 0 ? ` by ${editors.join(' and ')}` : ''} at ${firstFew(
    found.edits.map(({ path }) => path),
    3,
    ', ',
  )}`;
}

export const describeDrift = (drifted: readonly Sighting[]): string =>
  firstFew(
    drifted.map((each) => `${titleOf(each.object)} was ${describeEdits(each)}`),
    3,
    '; ',
  );

export const drifted = (drift: string) => because('Drifted', `${drift}. To deliver it again, retry that cluster.`);

/** Whether all drift is to be undone: by the addon's setting, or because someone has asked for a retry. */
export const corrects = ({ spec, finished, target, checkpoint }: AddonJob): boolean =>
  spec.drift === 'Correct' || (!finished && target.attempt > (checkpoint?.settled?.attempt ?? 0));

/** Those to write again. A delivery undoes what was done by hand, so that the revision itself is what gets judged. */
export const toRepair = <Seen extends Sighting>(
  job: AddonJob,
  objects: readonly Seen[],
  isDelivering: boolean,
): Seen[] => objects.filter((each) => hasDrifted(each) && (corrects(job) || (isDelivering && isTampered(each))));

/** For drift that stays. Only tampering with what Sluice wrote makes a cluster unfit to judge a revision by. */
export function needOfUnrepaired(objects: readonly Sighting[], health: Health, isWrittenBySluice: boolean): Need {
  const left = objects.filter(hasDrifted);
  if (isWrittenBySluice && left.some(isTampered)) return { need: 'attention', drift: describeDrift(left) };
  return { need: 'health', health, remark: left.length > 0 ? drifted(describeDrift(left)) : undefined };
}
