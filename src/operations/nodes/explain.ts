import { keyOf } from '../../model/kubernetes/schemas.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { suggest } from '../../model/reporting/wording.ts';
import { explainScheduling, type PodExplanation } from '../../nodes/scheduling/explain.ts';
import { type ClusterSource, type ContextRuntime, snapshotFrom } from './source.ts';

/** Explains what keeps a pod off each node. `pod` is written NAMESPACE/NAME. */
export async function explain(
  contextRuntime: ContextRuntime,
  request: ClusterSource & { pod: string },
): Promise<PodExplanation> {
  if (!/^[^/]+\/[^/]+$/.test(request.pod))
    throw new InvalidInput(`"${request.pod}" does not name a pod; write it as NAMESPACE/NAME`);
  const snapshot = await snapshotFrom(contextRuntime, request);
  const pod = snapshot.pods.find((each) => keyOf(each) === request.pod);
  if (pod) return explainScheduling(snapshot, pod);
  throw new InvalidInput(`there is no pod ${request.pod}; ${suggest(request.pod, snapshot.pods.map(keyOf))}`);
}
