// Says in a plan which steps each cluster takes, and which are missing.

import pLimit from 'p-limit';
import { messageOf } from '../../../model/reporting/errors.ts';
import { acknowledges, type Finding } from '../../../model/reporting/reason.ts';
import { isSameRelease, releaseKey } from '../../spec/release-name.ts';
import type { ReleaseComparison, ReleaseDifferences } from '../compare/request.ts';
import type { ReconcilerContext } from '../context.ts';
import { type InstalledChart, remainingSteps } from '../decide/next-version-step.ts';
import { ownershipOfRelease } from '../decide/ownership.ts';
import { listVersions } from '../decide/version-path.ts';
import { chartFor } from '../render/desired.ts';
import type { ResolvedRelease } from '../spec/resolved.ts';
import { chartsOf } from '../versions/ranges.ts';
import { availableSteps } from './available.ts';
import { InstalledCharts } from './installed.ts';

type Comparison = Omit<ReleaseComparison, 'compareObjects'>;

interface Services {
  readonly context: ReconcilerContext;
  readonly signal: AbortSignal;
}

export interface PlannedSteps {
  readonly findings: Finding[];
  /** The length of each cluster's longest path, with its last version. A cluster without steps has no entry. */
  readonly pathLengths: ReadonlyMap<string, number>;
}

export async function planVersionSteps(comparisons: readonly Comparison[], services: Services): Promise<PlannedSteps> {
  const releases = comparisons.flatMap((comparison) =>
    comparison.finished ? [] : comparison.wanted.map((release) => ({ comparison, release })),
  );
  const pathLengths = new Map<string, number>();
  const findings = await pLimit(32).map(releases, async ({ comparison, release }): Promise<Finding[]> => {
    const cluster = comparison.cluster.name;
    try {
      const { findings, length } = await planPath(release, comparison, services);
      if (length) pathLengths.set(cluster, Math.max(length, pathLengths.get(cluster) ?? 0));
      return findings.map((each) => ({ ...each, cluster }));
    } catch (error) {
      services.signal.throwIfAborted();
      return [{ severity: 'Warning', code: 'NotCompared', cluster, message: messageOf(error) }];
    }
  });
  return { findings: findings.flat(), pathLengths };
}

/** Adds the steps' findings to a comparison, and gives each difference the `steps` that all its clusters take. */
export function withPlannedSteps<Compared extends ReleaseDifferences>(
  compared: Compared,
  { findings, pathLengths }: PlannedSteps,
): Compared {
  const fewestSteps = (clusters: readonly string[]): number =>
    clusters.reduce((fewest, name) => Math.min(fewest, pathLengths.get(name) ?? 1), Infinity);
  return {
    ...compared,
    findings: [...findings, ...compared.findings],
    differences: compared.differences.map((each) => ({ ...each, steps: fewestSteps(each.clusters) })),
  };
}

async function planPath(
  release: ResolvedRelease,
  comparison: Comparison,
  { context, signal }: Services,
): Promise<{ findings: Finding[]; length?: number }> {
  const { cluster, settings, checkpoint } = comparison;
  const available = availableSteps(release, [release], settings);
  if (!available || ownershipOfRelease(comparison, release).is !== 'Own') return { findings: [] };
  const installed =
    context.offline || context.sealed
      ? lastDelivered(release, comparison)
      : await new InstalledCharts(release).installed({ kube: await context.connections.of(cluster), signal });
  if (!installed) return { findings: [] };
  const to = chartFor(release, cluster);
  const started = checkpoint?.startedSteps?.[releaseKey(release)];
  const { steps, why } = remainingSteps({ ...release, installed, to, available, started });
  const missing: Finding[] = why ? [{ severity: 'Blocker', code: why.reason, message: why.message }] : [];
  if (steps.length === 0 || (why && !acknowledges(settings, why.reason))) return { findings: missing };
  const versions = listVersions([...steps.map(({ chart }) => chart.version), to.version]);
  const message = `Release ${releaseKey(release)} goes through ${versions}, and must be healthy at each.`;
  return { findings: [...missing, { severity: 'Info', code: 'VersionSteps', message }], length: steps.length + 1 };
}

/** A cluster may not have reached the revision that it was given, so the chart that Sluice last wrote comes first. */
function lastDelivered(
  release: ResolvedRelease,
  { applied, checkpoint, cluster }: Comparison,
): InstalledChart | undefined {
  const before = applied.find((each) => isSameRelease(each, release));
  if (!before) return undefined;
  const written = checkpoint?.releases[releaseKey(release)]?.writes.at(-1)?.chart;
  const known = [before, release].flatMap((each) => [
    ...chartsOf(each),
    ...(each.steps?.list ?? []).map(({ chart }) => chart),
  ]);
  return { deployed: known.find(({ content }) => content === written) ?? chartFor(before, cluster) };
}
