import pLimit from 'p-limit';
import parseVersion from 'semver/functions/parse.js';
import type { KubeSession } from '../../../kube/connections.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { canonicalJson, digestOf, sameJson } from '../../../model/values/digest.ts';
import { releaseKey } from '../../spec/release-name.ts';
import { ownershipOfRelease } from '../decide/ownership.ts';
import type { ReleaseServices } from '../services.ts';
import { chartLabelOf } from '../spec/resolved.ts';
import { chartDataFindings, releaseDataFindings } from './data-loss.ts';
import { type RenderedDiff, renderDiff } from './detail.ts';
import { driftWarning, obstacleFindings, wantedReleaseFindings } from './findings.ts';
import type { ReleaseComparison, ReleaseDifferences } from './request.ts';
import { changesNothing, type ReleaseTransition, transitionsOf } from './transitions.ts';

/** Each diff of a release costs several runs of helm. Further groups are only named. */
const maxDiffs = 25;

/** A release, or a change's own objects, on a cluster where they would change. */
interface ChangedPart {
  readonly comparison: ReleaseComparison;
  readonly groupKey: string;
  readonly summary: string;
  readonly creates: boolean;
  detail(): Promise<RenderedDiff>;
  /** Returns this part's findings, given the diff that was rendered for the sample of its group. */
  check?(detail: RenderedDiff, sample: ChangedPart): Promise<Finding[]>;
  readonly transition?: ReleaseTransition;
}

/** Groups the clusters that would change alike, apart from their names, and renders the change for one of each group. */
export async function compareReleases(
  comparisons: readonly ReleaseComparison[],
  services: ReleaseServices,
): Promise<ReleaseDifferences> {
  const findings: Finding[] = [];
  const orWarn = <Item>({ cluster }: ReleaseComparison, reading: Promise<Item[]>): Promise<Item[]> =>
    reading.catch((error) => {
      services.signal.throwIfAborted();
      findings.push({ severity: 'Warning', code: 'NotCompared', cluster: cluster.name, message: messageOf(error) });
      return [];
    });
  const byName = comparisons.toSorted((a, b) => a.cluster.name.localeCompare(b.cluster.name));
  const parts = await pLimit(32).map(byName, (each) => orWarn(each, partsOf(each, findings, services)));
  const groups = new Map<string, { sample: ChangedPart; alike: ChangedPart[] }>();
  for (const part of parts.flat()) {
    const group = groups.get(part.groupKey) ?? { sample: part, alike: [] };
    group.alike.push(part);
    groups.set(part.groupKey, group);
  }
  const differences: ReleaseDifferences['differences'] = [];
  for (const { sample, alike } of groups.values()) {
    const detail: RenderedDiff =
      differences.length < maxDiffs ? await sample.detail() : { isSkipped: true, findings: [] };
    const clusters = alike.map(({ comparison }) => comparison.cluster.name).sort();
    differences.push({ clusters, summary: sample.summary, diff: detail.diff, creates: sample.creates });
    findings.push(...detail.findings.filter((each) => !findings.some((known) => sameJson(known, each))));
    const checked = await pLimit(32).map(alike, ({ comparison, check }) =>
      check ? orWarn(comparison, check(detail, sample)) : [],
    );
    findings.push(...checked.flat());
  }
  return { differences, findings };
}

async function partsOf(
  comparison: ReleaseComparison,
  findings: Finding[],
  services: ReleaseServices,
): Promise<ChangedPart[]> {
  const { context, signal } = services;
  const session = context.offline ? undefined : { kube: await context.connections.of(comparison.cluster), signal };
  const parts: ChangedPart[] = [];
  for (const transition of await transitionsOf(comparison, services)) {
    const stays = await changesNothing(transition, services);
    if (session && transition.wanted)
      findings.push(...(await wantedReleaseFindings(comparison, transition, { stays }, session)));
    if (stays || (transition.wanted && ownershipOfRelease(comparison, transition).is !== 'Own')) continue;
    if (transition.cause !== 'Drift') parts.push(partOf(comparison, transition, session, services));
    else
      findings.push(
        driftWarning(comparison, `Release ${releaseKey(transition)} was changed or removed outside Sluice`),
      );
  }
  const objects = await comparison.compareObjects?.(session && { ...services, ...session });
  const change = objects?.change;
  findings.push(...(objects?.findings ?? []));
  return change
    ? [...parts, { ...change, comparison, detail: async () => ({ diff: await change.diff(), findings: [] }) }]
    : parts;
}

function partOf(
  comparison: ReleaseComparison,
  transition: ReleaseTransition,
  session: KubeSession | undefined,
  services: ReleaseServices,
): ChangedPart {
  const before = labelBefore(transition, services);
  return {
    comparison,
    transition,
    groupKey: groupKeyOf(transition, services),
    summary: summaryOf(transition, services),
    creates: before === undefined,
    detail: async () => (transition.withdrawal === 'Leave' ? { findings: [] } : renderDiff(transition, services)),
    async check(detail, sample) {
      if (!session) return [];
      return [
        ...(await obstacleFindings(comparison, transition, detail.added ?? [], session)),
        ...(await releaseDataFindings(comparison, transition, { ...services, ...session })),
        ...(await chartDataFindings(
          comparison,
          { ...detail, of: sample.transition ?? transition },
          { ...services, ...session },
        )),
      ];
    },
  };
}

const labelOf = (chart: { name: string; version: string } | undefined): string | undefined =>
  chart && chartLabelOf(chart);

const chartBefore = ({ live, applied }: ReleaseTransition, { context }: ReleaseServices) =>
  context.offline ? applied?.chart : live?.chart.metadata;

const labelBefore = (transition: ReleaseTransition, services: ReleaseServices): string | undefined =>
  labelOf(chartBefore(transition, services));

function isDowngrade(transition: ReleaseTransition, services: ReleaseServices): boolean {
  const [from, to] = [chartBefore(transition, services), transition.wanted?.chart];
  const [old, next] = [parseVersion(from?.version), parseVersion(to?.version)];
  return from?.name === to?.name && old !== null && next !== null && next.compare(old) < 0;
}

function groupKeyOf(transition: ReleaseTransition, services: ReleaseServices): string {
  const { cluster, wanted, applied, live } = transition;
  const values = canonicalJson([
    wanted?.values,
    live?.config ?? applied?.values,
    wanted?.patches,
    applied?.patches,
  ]).replaceAll(cluster.name, '\0');
  return [
    releaseKey(transition),
    labelBefore(transition, services),
    wanted?.chart.content,
    transition.withdrawal,
    digestOf(values),
  ].join();
}

function summaryOf(transition: ReleaseTransition, services: ReleaseServices): string {
  const before = labelBefore(transition, services);
  const after = labelOf(transition.wanted?.chart);
  const release = `Release ${releaseKey(transition)}`;
  if (!after)
    return transition.withdrawal === 'Leave'
      ? `${release}: leave ${before} running, and stop managing it`
      : `${release}: UNINSTALL ${before}`;
  if (!before) return `${release}: install ${after}`;
  if (transition.cause === 'Inputs')
    return `${release}: upgrade ${after}, because a Secret, label or variable has changed`;
  if (before === after && !sameJson(transition.applied?.patches, transition.wanted?.patches))
    return `${release}: upgrade ${after} with changed patches`;
  return before === after
    ? `${release}: upgrade ${after} with changed values or files`
    : `${release}: ${isDowngrade(transition, services) ? 'DOWNGRADE' : 'upgrade'} ${before} to ${after}`;
}
