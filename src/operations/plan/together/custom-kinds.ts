import type { Cache } from '../../../engine/cache/cache.ts';
import type { ComparisonFinding } from '../../../helm/release/compare/request.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { prerequisitesOf } from '../../../model/resources/order.ts';
import type { ChangeComparison } from '../comparison.ts';

/**
 * Returns the findings of all the changes, judged together. A dry run knows only the CRDs that the cluster has today,
 * so what it says of a custom resource does not hold if another change writes that CRD first.
 */
export function jointFindings(compared: ReadonlyMap<string, ChangeComparison>, cache: Cache): Finding[] {
  const differences = [...compared.values()].flatMap((each) => each.differences);
  const judge = (change: string, { customKind, ...finding }: ComparisonFinding): Finding[] => {
    const bringer =
      customKind &&
      differences.find(
        ({ change: other, clusters, objects = [] }) =>
          other !== change &&
          clusters.includes(finding.cluster ?? '') &&
          objects.some(({ definition, action }) => definition?.kind === customKind && action !== 'Delete'),
      )?.change;
    if (!bringer) return [finding];
    if (prerequisitesOf(change, cache.view(change).change?.spec).some(({ id }) => id === bringer)) return [];
    const message = `${finding.message.replace(/\.?$/, '.')} ${bringer} writes the CRD of ${customKind}. To have it go first, add it to dependsOn.`;
    return [{ ...finding, severity: 'Warning', code: 'CrdFromOtherChange', message }];
  };
  return [...compared].flatMap(([change, { findings }]) => findings.flatMap((each) => judge(change, each)));
}
