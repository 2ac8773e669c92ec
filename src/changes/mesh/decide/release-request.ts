// The new control plane's charts are delivered by the addon driver, as an addon that only the migration knows of.
import { baselineRevision } from '../../../model/resources/delivery.ts';
import { type AddonSpec, releaseBlockers } from '../../addon/spec/schema.ts';
import type { AddonCase, AddonContent, AddonRequest } from '../../addon/spec/types.ts';
import type { MeshMigrationSpec } from '../spec/schema.ts';
import type { MeshComparisonRequest, MeshContent, MeshRequest } from '../spec/types.ts';
import { isRollingBack } from './step.ts';

/** On the way forward nothing is uninstalled, since proxies may be using it. */
export const asAddon = (
  { clusterSelector, timeout, to, acknowledge }: MeshMigrationSpec,
  rollsBack = false,
): AddonSpec => ({
  clusterSelector,
  timeout,
  helmCharts: to.helmCharts,
  acknowledge: acknowledge && releaseBlockers.options.filter((code) => acknowledge.includes(code)),
  onWithdraw: rollsBack ? undefined : 'Leave',
});

const releasesOf = (content: MeshContent | undefined): AddonContent | undefined =>
  content && { releases: content.releases };

export const releasesJobId = (requestId: string): string => `${requestId} releases`;

/** Undefined if there is no release to look after. */
export function addonJobOf(request: MeshRequest): AddonRequest | undefined {
  const { id, change, cluster, secrets, edit, now, onTrial, held, checkpoint } = request;
  const rollsBack = isRollingBack(request);
  const content = rollsBack ? undefined : releasesOf(request.content);
  if (request.precheck || !(content?.releases.length || checkpoint?.releases)) return undefined;
  // After the first pass the releases count as delivered, unless an edit of a Secret or label has just upgraded one.
  const isBeingWritten = checkpoint?.releases?.effort?.step !== undefined;
  const target = rollsBack
    ? ({ revision: baselineRevision, pass: 0, intent: 'Restore', attempt: request.target.attempt } as const)
    : { ...request.target, pass: 0 };
  return {
    ...{ change, cluster, secrets, edit, now, onTrial, held, target, content },
    id: releasesJobId(id),
    onWait: request.onWait,
    spec: asAddon(request.spec, rollsBack),
    phase: 'deliver',
    finished: !rollsBack && (request.finished || (request.target.pass > 0 && !isBeingWritten)),
    claimants: [],
    checkpoint: checkpoint?.releases,
  };
}

export const addonCaseOf = ({ spec, checkpoint, wanted, applied, ...rest }: MeshComparisonRequest): AddonCase => ({
  ...rest,
  spec: asAddon(spec, !wanted),
  checkpoint: checkpoint?.releases,
  claimants: [],
  wanted: releasesOf(wanted),
  applied: checkpoint?.releases && releasesOf(applied),
});
