import pLimit from 'p-limit';
import type { Connections } from '../../kube/connections.ts';
import { InvalidInput, messageOf } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { Member } from '../../model/resources/cluster.ts';

/** A finding for each cluster that does not answer. One whose kubeconfig is wrong never will, and so blocks. */
export async function findUnreachable(
  clusters: readonly Member[],
  connections: Connections,
  signal: AbortSignal,
): Promise<Finding[]> {
  const findings = await pLimit(64).map(clusters, (cluster) =>
    connections.probe(cluster, signal).then(
      () => [],
      (error): Finding[] => {
        const about = { code: 'Unreachable', cluster: cluster.name } as const;
        if (error instanceof InvalidInput) return [{ ...about, severity: 'Blocker', message: error.message }];
        return [
          { ...about, severity: 'Warning', message: `${messageOf(error)}. The timetable takes it to be back in time.` },
        ];
      },
    ),
  );
  signal.throwIfAborted();
  return findings.flat();
}
