import { z } from 'zod';
import { keyOf, type Node } from '../../../model/kubernetes/schemas.ts';
import { formatToleration, sameKeyAndEffect, taintsOf, tolerationFor } from '../../../model/kubernetes/taints.ts';
import type { Code } from '../../../model/reporting/codes.ts';
import { type Finding, finding } from '../../../model/reporting/reason.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { shellCommand } from '../../../model/values/shell.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { scenarioFindings, sortBySeverity } from './consequences.ts';
import { applyTaintEdit, kubectlTaintArguments, removes, type TaintEdit } from './edit.ts';
import { deletionFindings } from './evictions.ts';
import { namesOf, TaintScenario } from './scenario.ts';

export const taintCheckReport = z.object({
  nodes: z.array(z.string()).describe('Those whose taints would change.'),
  evicted: z.array(z.object({ pod: z.string(), afterSeconds: z.number() })),
  findings: z.array(finding),
  tolerations: z.array(z.string()).describe('What a pod needs, each as one line of YAML.'),
  undo: z.array(z.string()).describe('Commands that put the taints back as they are now.'),
});
export type TaintCheckReport = z.infer<typeof taintCheckReport>;

export interface TaintCheck {
  readonly edit: TaintEdit;
  readonly nodes: readonly Node[];
  /** The kubectl context to name in the commands that are printed. */
  readonly context?: string;
}

/** Reports what `kubectl taint --overwrite` would do to a cluster. */
export function checkTaints(snapshot: Snapshot, { edit, nodes, context }: TaintCheck): TaintCheckReport {
  const scenario = new TaintScenario(
    snapshot,
    new Map(nodes.map((node) => [node, applyTaintEdit(taintsOf(node), edit)])),
  );
  const { changes, evictions } = scenario;
  const deleted = evictions.map(({ pod }) => pod);
  return {
    nodes: [...changes.keys()],
    evicted: evictions
      .map(({ pod, afterSeconds }) => ({ pod: keyOf(pod), afterSeconds }))
      .sort((a, b) => a.afterSeconds - b.afterSeconds || (a.pod < b.pod ? -1 : 1)),
    findings: sortBySeverity([
      ...kubectlFindings(edit, nodes),
      ...deletionFindings(scenario, deleted),
      ...scenarioFindings(scenario),
    ]),
    tolerations: edit.add.map((taint) => formatToleration(tolerationFor(taint))),
    undo: undoCommands(scenario, context),
  };
}

/** Reports what kubectl would object to on some of the nodes. */
function kubectlFindings({ add, remove }: TaintEdit, nodes: readonly Node[]): Finding[] {
  const warning = (code: Code, found: Node[], says: string): Finding[] =>
    found.length > 0 ? [{ severity: 'Warning', code, message: `${says}: ${namesOf(found)}.` }] : [];
  return [
    ...add.flatMap((taint) =>
      warning(
        'AlreadyTainted',
        nodes.filter((node) => taintsOf(node).some((each) => sameKeyAndEffect(each, taint))),
        `kubectl needs --overwrite on the nodes that already have ${taint.key}:${taint.effect}`,
      ),
    ),
    ...remove.flatMap((removal) =>
      warning(
        'TaintNotFound',
        nodes.filter((node) => !taintsOf(node).some((each) => removes(removal, each))),
        `kubectl fails on the nodes that have no ${[removal.key, removal.effect].filter(Boolean).join(':')} to remove`,
      ),
    ),
  ];
}

/** Returns the commands that undo the edit. They name their nodes, since a selector may match other nodes by then. */
function undoCommands({ changes }: TaintScenario, context: string | undefined): string[] {
  const argumentsFor = ({ before, after }: { before: Node; after: Node }) =>
    shellCommand(kubectlTaintArguments(taintsOf(after), taintsOf(before)));
  return [...groupBy(changes.values(), argumentsFor)].map(([undoing, group]) => {
    const names = group.map(({ before }) => keyOf(before));
    const words = ['kubectl', ...(context ? ['--context', context] : []), 'taint', 'nodes', ...names];
    return `${shellCommand(words)} ${undoing}`;
  });
}
