import { distance } from 'fastest-levenshtein';
import type { Finding } from '../../../model/reporting/reason.ts';
import type { Taint, Toleration } from '../objects.ts';
import { isLive } from '../pods.ts';
import { formatTaint, formatToleration, tolerates } from '../taints.ts';
import type { Check } from './scenario.ts';

/** How a toleration that does not match a taint differs from one that would, if it seems to be meant for it. */
function flawOf({ key = '', operator, value = '', effect }: Toleration, taint: Taint): string | undefined {
  const hasValue = operator === 'Exists' || value === (taint.value ?? '');
  const hasEffect = !effect || effect === taint.effect;
  if (key === taint.key) return [!hasValue && 'value', !hasEffect && 'effect'].filter(Boolean).join(' and ');
  const isTypo = key !== '' && distance(key.toLowerCase(), taint.key.toLowerCase()) <= (taint.key.length > 3 ? 1 : 0);
  return isTypo && hasValue && hasEffect ? 'spelling of the key' : undefined;
}

export const nearMisses: Check = (scenario) => {
  const { added, before, workloads } = scenario;
  const samples = workloads.all.flatMap(({ sample }) => sample ?? []);
  const pods = [...samples, ...before.pods.filter(isLive)];
  return added.flatMap((taint) => {
    const misses = pods.filter(
      ({ spec }) => !tolerates(spec, taint) && spec.tolerations?.some((each) => flawOf(each, taint)),
    );
    return [...scenario.byWorkload(misses)].flatMap(([object, [pod]]): Finding | [] => {
      const toleration = pod?.spec.tolerations?.find((each) => flawOf(each, taint));
      if (!toleration) return [];
      const message = `${object} has the toleration ${formatToleration(toleration)}, which misses ${formatTaint(taint)} by the ${flawOf(toleration, taint)}.`;
      return { severity: 'Warning', code: 'NearMiss', object, message };
    });
  });
};
