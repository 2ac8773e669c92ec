// Finds the parts of a change that would change on one cluster: each release, and the change's own objects.
import type { Finding } from '../../../model/reporting/reason.ts';
import { releaseKey } from '../../spec/release-name.ts';
import { ownershipOfRelease } from '../decide/ownership.ts';
import type { ClusterServices } from '../services.ts';
import { type ClusterCheck, checkCluster } from './check/cluster-check.ts';
import { driftWarning, wantedReleaseFindings } from './check/findings.ts';
import { detailOf, type ReleaseDetail } from './detail.ts';
import { type GroupKeys, groupKeysOf } from './group-key.ts';
import type { ComparisonServices, ReleaseComparison } from './request.ts';
import { chartBefore, summaryOf } from './summary.ts';
import { changesNothing, type ReleaseTransition, transitionsOf, withoutContents } from './transitions.ts';

export interface ChangedPart extends GroupKeys {
  readonly cluster: string;
  readonly summary: string;
  readonly creates: boolean;
  /** Is called for one part of each group. */
  detail(): Promise<ReleaseDetail>;
  /** Is called for every part, with the detail of its group if that has been rendered. */
  check?(detail: ReleaseDetail | undefined): Promise<ClusterCheck>;
}

export async function changedPartsOf(
  comparison: ReleaseComparison,
  services: ComparisonServices,
): Promise<{ parts: ChangedPart[]; findings: Finding[] }> {
  const { context } = services;
  const cluster = context.offline ? undefined : { ...services, kube: await context.connections.of(comparison.cluster) };
  const parts: ChangedPart[] = [];
  const findings: Finding[] = [];
  for (const transition of await transitionsOf(comparison, services)) {
    const stays = await changesNothing(transition, services);
    if (cluster && transition.wanted)
      findings.push(...(await wantedReleaseFindings(comparison, transition, { stays }, cluster)));
    if (stays || (transition.wanted && ownershipOfRelease(comparison, transition).is !== 'Own')) continue;
    if (transition.cause !== 'Drift')
      parts.push(await partOf(comparison, withoutContents(transition), services, cluster));
    else
      findings.push(
        driftWarning(comparison, `Release ${releaseKey(transition)} was changed or removed outside Sluice`),
      );
  }
  const { change, findings: ofObjects = [] } = (await comparison.compareObjects?.(cluster)) ?? {};
  if (change) parts.push({ ...change, cluster: comparison.cluster.name, editKey: change.summary });
  return { parts, findings: [...findings, ...ofObjects] };
}

async function partOf(
  comparison: ReleaseComparison,
  transition: ReleaseTransition,
  services: ComparisonServices,
  cluster: (ClusterServices & ComparisonServices) | undefined,
): Promise<ChangedPart> {
  return {
    ...(await groupKeysOf(transition, services)),
    cluster: comparison.cluster.name,
    summary: summaryOf(transition, services.context),
    creates: chartBefore(transition, services.context) === undefined,
    detail: async () =>
      transition.withdrawal === 'Leave' ? { findings: [] } : detailOf(comparison, transition, services),
    check: cluster && ((detail) => checkCluster(comparison, transition, detail?.rendered, cluster)),
  };
}
