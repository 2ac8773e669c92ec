// The versions of Kubernetes that releases run on.
import type { KubernetesRequirement } from '../../../model/resources/kubernetes-terms.ts';
import { excludesVersion, isKubeVersionRange, nextAllowedVersion } from '../../../model/values/kube-version-range.ts';
import { decodeFileSet, type FileSet } from '../../../system/files/file-set.ts';
import { chartMetadata } from '../../chart.ts';
import { releaseKey } from '../../spec/release-name.ts';
import type { ChartStore } from '../context.ts';
import { chartLabelOf, type ResolvedRelease } from '../spec/resolved.ts';

/** helm checks only the chart's own range, and not those of its dependencies. */
function rangeOf(chart: FileSet): string | undefined {
  const { kubeVersion } = chartMetadata(chart);
  return typeof kubeVersion === 'string' && isKubeVersionRange(kubeVersion) ? kubeVersion : undefined;
}

/** Lists the ranges that the releases' charts declare and that their entries state. A release with none is left out. */
export async function requirementsOf(
  releases: readonly ResolvedRelease[],
  content: Pick<ChartStore, 'get'>,
): Promise<KubernetesRequirement[]> {
  const requirements: KubernetesRequirement[] = [];
  for (const release of releases) {
    const alternatives: KubernetesRequirement[] = [];
    for (const { chart, selector } of [{ chart: release.chart, selector: undefined }, ...release.overrides]) {
      if (!chart) continue;
      const declared = rangeOf(decodeFileSet(await content.get(chart.content)));
      const ranges = [declared, release.kubeVersion].flatMap((range) => range ?? []);
      alternatives.push({ release: releaseKey(release), chart: chartLabelOf(chart), selector, ranges });
    }
    if (alternatives.some(({ ranges }) => ranges.length > 0)) requirements.push(...alternatives);
  }
  return requirements;
}

/**
 * Returns the oldest version that a cluster must be upgraded to before it gets the chart. Returns undefined if the chart
 * allows the present version, or no later one.
 */
export function awaitedVersion(chart: FileSet, present: string): string | undefined {
  const range = rangeOf(chart);
  return range && excludesVersion(range, present) ? nextAllowedVersion(range, present) : undefined;
}
