import pLimit from 'p-limit';
import { isLive } from '../../../model/kubernetes/pods.ts';
import { formatTaint, taintsOf } from '../../../model/kubernetes/taints.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { counted } from '../../../model/reporting/wording.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { readSnapshot } from '../../../nodes/read-snapshot.ts';
import { withComingTolerations } from '../../../nodes/scheduling/snapshot/coming-tolerations.ts';
import type { Snapshot } from '../../../nodes/scheduling/snapshot/snapshot.ts';
import { kubectlTaintArguments } from '../../../nodes/scheduling/taint-check/edit.ts';
import type { CallContext, Comparison } from '../../driver.ts';
import { type ComingChange, judgeTogether } from '../../other-changes.ts';
import { policyNodesOf, policyOf } from '../decide/context.ts';
import { mustMove, taintPreflight } from '../decide/preflight.ts';
import { soaksAhead } from '../decide/soaks.ts';
import type { TaintComparisonRequest } from '../decide/types.ts';
import { describeNodes, type TaintContent } from '../spec/schema.ts';

/** Few clusters are read at once, since each snapshot holds a whole cluster in memory. */
const maxClustersAtOnce = 4;

export const describeTaints = ({ taints, nodeSelector }: TaintContent): string =>
  `${taints.map(formatTaint).join(' ')} on ${describeNodes(nodeSelector)}`;

interface ClusterComparison {
  readonly summaries: readonly string[];
  readonly findings: readonly Finding[];
}

/** Returns the taints that would change on each cluster, the pods that would move, and the preflight's findings. */
export async function compareTaints(
  cases: readonly TaintComparisonRequest[],
  { context: { connections, clock, offline }, signal }: CallContext,
): Promise<Comparison> {
  const compareOne = async (each: TaintComparisonRequest): Promise<ClusterComparison> => {
    if (offline) return fromRecords(each);
    try {
      const { client } = await connections.of(each.cluster);
      return await fromCluster(each, await readSnapshot(client, signal), clock.now());
    } catch (error) {
      signal.throwIfAborted();
      return {
        ...fromRecords(each),
        findings: [{ severity: 'Warning', code: 'NotCompared', message: messageOf(error) }],
      };
    }
  };
  const compared = await pLimit(maxClustersAtOnce).map(cases, async (each) => {
    return { cluster: each.cluster.name, ...(await compareOne(each)) };
  });
  const changes = compared.flatMap(({ cluster, summaries }) => summaries.map((summary) => ({ cluster, summary })));
  return {
    differences: [...groupBy(changes, ({ summary }) => summary)].map(([summary, alike]) => {
      return { summary, clusters: alike.map(({ cluster }) => cluster), creates: false };
    }),
    findings: compared.flatMap(({ cluster, findings }) => findings.map((finding) => ({ ...finding, cluster }))),
  };
}

function fromRecords({ wanted, applied, finished }: TaintComparisonRequest): ClusterComparison {
  const [before, after] = [applied, wanted].map((content) => content && describeTaints(content));
  if (finished || before === after) return { summaries: [], findings: [] };
  const summary = after ? `Taint ${after}${before ? `, in place of ${before}` : ''}` : `Remove ${before}`;
  return { summaries: [summary], findings: [] };
}

async function fromCluster(
  { change, spec, wanted, claimants, finished, plan }: TaintComparisonRequest,
  snapshot: Snapshot,
  now: number,
): Promise<ClusterComparison> {
  const nodes = policyNodesOf(snapshot, policyOf({ change, content: wanted, claimants }));
  const due = nodes.filter(({ needsSteps, conflict }) => needsSteps || conflict);
  plan?.soakFor(soaksAhead(spec, nodes, snapshot));
  const preflight = (others: readonly ComingChange[]): Finding[] =>
    taintPreflight(
      withComingTolerations(
        snapshot,
        others.flatMap(({ objects }) => objects),
      ),
      due,
      spec,
      now,
    );
  const dueNames = new Set(due.map(({ name }) => name));
  const moved = snapshot.pods.filter(
    (pod) => isLive(pod) && dueNames.has(pod.spec.nodeName ?? '') && mustMove(pod, wanted?.taints ?? []),
  );
  const edits = groupBy(nodes, (each) => {
    const have = taintsOf(each.node);
    const next = each.editFor({ upTo: 'NoExecute' })?.taints ?? have;
    const words = kubectlTaintArguments(have, next);
    const overwritten = have.filter((old) =>
      next.some(({ key, effect, value }) => key === old.key && effect === old.effect && value !== old.value),
    );
    const instead = overwritten.length > 0 ? `, in place of ${overwritten.map(formatTaint).join(' ')}` : '';
    return words.filter((word) => word !== '--overwrite').join(' ') + instead;
  });
  const summaries = [...edits].flatMap(([edit, alike]) =>
    edit ? `Taint ${counted(alike.length, 'node')}: ${edit}` : [],
  );
  if (moved.length > 0) summaries.push(`Move ${counted(moved.length, 'pod')} to other nodes`);
  // A finished cluster already reports NoNodes in its own status.
  if (!wanted || finished || nodes.some((each) => each.wanted.length > 0))
    return { summaries, findings: due.length > 0 ? await judgeTogether(plan, preflight) : [] };
  const message = `No node matches the policy. It selects ${describeNodes(wanted.nodeSelector)}, and taints any such node that joins.`;
  return { summaries, findings: [{ severity: 'Warning', code: 'NoNodes', message }] };
}
