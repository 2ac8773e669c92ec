import type { ClusterReport, RolloutReport, StageReport } from '../../../model/reporting/report.ts';
import { counted, listNames } from '../../../model/reporting/wording.ts';
import { inScope } from '../../../model/resources/rollout.ts';
import { plain } from '../../output.ts';

export interface TimetableRow {
  readonly title: string;
  readonly isStage: boolean;
  readonly start?: string;
  readonly end?: string;
  readonly note: string;
}

export const rolloutHeading = ({ change, revision, scope, summary }: RolloutReport): string =>
  `${change} revision ${revision}${inScope(scope)} (${plain(summary)})`;

const maxClusterRows = 8;

/** Lists the clusters that have yet to finish. Only one that is at work, or has a forecast, has times to show. */
export const openClustersOf = ({ clusters }: StageReport): ClusterReport[] =>
  clusters
    .filter(
      ({ state, end, forecast }) => state !== 'Done' && !(['Unhealthy', 'Drifted'].includes(state) && end && !forecast),
    )
    .map((each) => (each.forecast || each.state === 'Working' ? each : { ...each, start: undefined, end: undefined }));

/** Clusters that start together share a row. In a long stage, all the later batches share the last row. */
function clusterRows(clusters: readonly ClusterReport[]): TimetableRow[] {
  const batches = new Map<string, ClusterReport[]>();
  for (const cluster of clusters) {
    const key = `${cluster.start ?? '~'} ${cluster.reason}`;
    const batch = batches.get(key) ?? [];
    batch.push(cluster);
    batches.set(key, batch);
  }
  const inOrder = [...batches].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, batch]) => batch);
  return [...inOrder.slice(0, maxClusterRows), inOrder.slice(maxClusterRows).flat()].flatMap((batch) => {
    const [first] = batch;
    if (!first) return [];
    const isTelling = !first.start || first.reason === 'OutsideWindow' || first.reason === 'InExclusion';
    const title = listNames(
      batch.map(({ name }) => name),
      batch.length,
      2,
    );
    return [
      {
        title,
        isStage: false,
        start: first.start,
        end: batch.at(-1)?.end,
        note: isTelling ? plain(first.message ?? '') : '',
      },
    ];
  });
}

function stageRow(
  { name, pass, state, start, end, clusters, approvalAssumed, message }: StageReport,
  hasPhases: boolean,
): TimetableRow {
  const notes = [
    counted(clusters.length, 'cluster'),
    state === 'Done' && 'passed',
    approvalAssumed && 'needs approval, assumed to be given at once',
    !end && message,
  ];
  return {
    title: hasPhases ? `${name} (${pass})` : name,
    isStage: true,
    start,
    end,
    note: plain(notes.filter(Boolean).join('; ')),
  };
}

export function rowsOf({ stages }: RolloutReport): TimetableRow[] {
  const hasPhases = new Set(stages.map(({ pass }) => pass)).size > 1;
  return stages
    .filter(({ clusters }) => !hasPhases || clusters.length > 0)
    .flatMap((stage) => [stageRow(stage, hasPhases), ...clusterRows(openClustersOf(stage))]);
}
