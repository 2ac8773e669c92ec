// Says in one line what becomes of a release.
import parseVersion from 'semver/functions/parse.js';
import { sameJson } from '../../../model/values/digest.ts';
import { isRecordedVersion } from '../../chart.ts';
import { releaseKey } from '../../spec/release-name.ts';
import type { ReconcilerContext } from '../context.ts';
import { chartLabelOf } from '../spec/resolved.ts';
import type { ReleaseTransition } from './transitions.ts';

type Chart = { readonly name: string; readonly version: string };

export const chartBefore = ({ live, applied }: ReleaseTransition, { offline }: ReconcilerContext): Chart | undefined =>
  offline ? applied?.chart : live?.chart.metadata;

function isDowngrade(from: Chart, to: Chart): boolean {
  const [old, next] = [parseVersion(from.version), parseVersion(to.version)];
  return from.name === to.name && old !== null && next !== null && next.compare(old) < 0;
}

export function summaryOf(transition: ReleaseTransition, context: ReconcilerContext): string {
  const { wanted, applied, withdrawal, cause } = transition;
  const from = chartBefore(transition, context);
  const [before, after] = [from, wanted?.chart].map((chart) => chart && chartLabelOf(chart));
  const release = `Release ${releaseKey(transition)}`;
  if (!wanted)
    return withdrawal === 'Leave'
      ? `${release}: leave ${before} running, and stop managing it`
      : `${release}: UNINSTALL ${before}`;
  if (!from) return `${release}: install ${after}`;
  if (cause === 'Inputs') return `${release}: upgrade ${after}, because a Secret, label or variable has changed`;
  if (from.name !== wanted.chart.name || !isRecordedVersion(from.version, wanted.chart.version))
    return `${release}: ${isDowngrade(from, wanted.chart) ? 'DOWNGRADE' : 'upgrade'} ${before} to ${after}`;
  if (!applied) return `${release}: adopt ${after}, and upgrade it with this change's values, files and patches`;
  return `${release}: upgrade ${after} with changed ${sameJson(applied.patches, wanted.patches) ? 'values or files' : 'patches'}`;
}
