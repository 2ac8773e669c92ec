// Says in a plan which steps each cluster takes, and which are missing.

import pLimit from 'p-limit';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { acknowledges } from '../../../model/reporting/reason.ts';
import { isSameRelease, releaseKey } from '../../spec/release-name.ts';
import type { ReleaseComparison } from '../compare/request.ts';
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

export async function versionStepFindings(comparisons: readonly Comparison[], services: Services): Promise<Finding[]> {
  const releases = comparisons.flatMap((comparison) =>
    comparison.finished ? [] : comparison.wanted.map((release) => ({ comparison, release })),
  );
  const findings = await pLimit(32).map(releases, async ({ comparison, release }) => {
    const found = await findingsOf(release, comparison, services).catch((error): Finding[] => {
      services.signal.throwIfAborted();
      return [{ severity: 'Warning', code: 'NotCompared', message: messageOf(error) }];
    });
    return found.map((each) => ({ ...each, cluster: comparison.cluster.name }));
  });
  return findings.flat();
}

async function findingsOf(
  release: ResolvedRelease,
  comparison: Comparison,
  { context, signal }: Services,
): Promise<Finding[]> {
  const { cluster, settings, checkpoint } = comparison;
  const available = availableSteps(release, [release], settings);
  if (!available || ownershipOfRelease(comparison, release).is !== 'Own') return [];
  const installed =
    context.offline || context.sealed
      ? lastDelivered(release, comparison)
      : await new InstalledCharts(release).installed({ kube: await context.connections.of(cluster), signal });
  if (!installed) return [];
  const to = chartFor(release, cluster);
  const started = checkpoint?.startedSteps?.[releaseKey(release)];
  const { steps, why } = remainingSteps({ ...release, installed, to, available, started });
  const missing: Finding[] = why ? [{ severity: 'Blocker', code: why.reason, message: why.message }] : [];
  if (steps.length === 0 || (why && !acknowledges(settings, why.reason))) return missing;
  const versions = listVersions([...steps.map(({ chart }) => chart.version), to.version]);
  const message = `Release ${releaseKey(release)} goes through ${versions}, and must be healthy at each.`;
  return [...missing, { severity: 'Info', code: 'VersionSteps', message }];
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
