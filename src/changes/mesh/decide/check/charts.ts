import type { ResolvedRelease } from '../../../../helm/release/spec/resolved.ts';
import type { Finding } from '../../../../model/reporting/reason.ts';
import type { MeshContent } from '../../spec/types.ts';

export const isIstiod = ({ chart }: ResolvedRelease): boolean => chart.name === 'istiod';

/** Returns a Blocker for each value with which installing the new control plane would itself move pods. */
export function istiodChartFindings({ releases, to }: MeshContent): Finding[] {
  return releases.flatMap((release, index): Finding[] => {
    if (!isIstiod(release)) return [];
    const sources = [release, ...release.overrides].flatMap((each) => [each, ...(each.valuesFrom ?? [])]);
    const inFiles = [release, ...release.overrides]
      .flatMap(({ valuesFiles = [] }) => valuesFiles)
      .flatMap(({ files }) => Object.values(files));
    const layers = [...inFiles, ...sources.map(({ values = {} }) => values)];
    const revisions = layers.flatMap(({ revision }) => (revision === undefined ? [] : String(revision)));
    const mayBeSecret = revisions.length === 0 && sources.some((each) => 'secretRef' in each);
    const problems = [
      !mayBeSecret &&
        (revisions.length === 0 || revisions.some((each) => each !== to)) &&
        `The istiod chart needs the value revision: ${to}, as in to.revision, so that it is installed beside the old control plane.`,
      layers.some(({ revisionTags }) => Array.isArray(revisionTags) && revisionTags.length > 0) &&
        'The istiod chart must not set revisionTags, which would move pods before every cluster is prepared. Sluice moves the tags itself.',
    ];
    const about = { severity: 'Blocker', code: 'ChartMovesPods', object: `spec.to.helmCharts[${index}]` } as const;
    return problems.flatMap((message) => (message ? { ...about, message } : []));
  });
}
