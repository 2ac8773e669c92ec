import { objectTitleOf } from '../../../changes/addon/spec/claims.ts';
import type { AddonRequest, Need, ObservedObject } from '../../../changes/addon/spec/types.ts';
import type { Health } from '../../../model/kubernetes/health.ts';
import { because } from '../../../model/reporting/reason.ts';

export const hasDrifted = ({ found, mayBeAbsent }: ObservedObject): boolean =>
  found ? found.edits.length > 0 : !mayBeAbsent;

function firstFew(texts: readonly string[], most: number, separator: string): string {
  return (
    texts.slice(0, most).join(separator) + (texts.length > most ? `${separator}and ${texts.length - most} more` : '')
  );
}

export function describeEdits({ found }: ObservedObject): string {
  if (!found) return 'deleted';
  const editors = [...new Set(found.edits.flatMap(({ by }) => by || []))];
  return `edited${editors.length > 0 ? ` by ${editors.join(' and ')}` : ''} at ${firstFew(
    found.edits.map(({ path }) => path),
    3,
    ', ',
  )}`;
}

export const describeDrift = (drifted: readonly ObservedObject[]): string =>
  firstFew(
    drifted.map((each) => `${objectTitleOf(each.object)} was ${describeEdits(each)}`),
    3,
    '; ',
  );

export const drifted = (drift: string) => because('Drifted', `${drift}. To deliver it again, retry that cluster.`);

export const isRetry = ({ finished, target, checkpoint }: AddonRequest): boolean =>
  !finished && target.attempt > (checkpoint?.settled?.attempt ?? 0);

/** Whether all drift is to be undone: by the addon's setting, or because someone has asked for a retry. */
export const corrects = (request: AddonRequest): boolean => request.spec.drift === 'Correct' || isRetry(request);

export const toRepair = <Seen extends ObservedObject>(request: AddonRequest, objects: readonly Seen[]): Seen[] =>
  objects.filter((each) => each.runsAgain || (corrects(request) && hasDrifted(each)));

/** Drift that stays is only reported. Where health has suffered since, it is named as the likely cause. */
export function needOfUnrepaired({ finished }: AddonRequest, objects: readonly ObservedObject[], health: Health): Need {
  const left = objects.filter(hasDrifted);
  const drift = left.length > 0 ? describeDrift(left) : undefined;
  return drift && finished && health.message
    ? { need: 'attention', drift: `${drift}. ${health.message}` }
    : { need: 'health', health, drift };
}
