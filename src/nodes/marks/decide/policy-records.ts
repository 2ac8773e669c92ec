import { z } from 'zod';
import { labelsMatch } from '../../../model/expressions/selector.ts';
import { type Node, taint } from '../../../model/kubernetes/schemas.ts';
import { policyNodeSelector } from '../spec/node-selector.ts';

export const policyRecordPrefix = 'taints.sluice.dev/';

/**
 * The record of what one TaintPolicy has done to a node. It is an annotation that is written together with the taints,
 * so the two never disagree.
 */
const policyRecord = z.object({
  nodeSelector: policyNodeSelector,
  taints: z.array(taint).describe('The taints that the policy added, and so may remove.'),
  found: z.array(taint).optional().describe('The taints that the policy asks for and the node had already.'),
  cordoned: z.boolean().optional(),
  owner: z.string().optional(),
  purpose: z.string().optional(),
});
export type PolicyRecord = z.infer<typeof policyRecord>;

/**
 * Returns the records on a node, by the name of their policy. A record that cannot be parsed is left out, and so owns
 * nothing.
 */
export function policyRecordsOn({ metadata }: Node): Map<string, PolicyRecord> {
  const records = new Map<string, PolicyRecord>();
  for (const [key, text] of Object.entries(metadata.annotations ?? {})) {
    if (!key.startsWith(policyRecordPrefix)) continue;
    try {
      records.set(key.slice(policyRecordPrefix.length), policyRecord.parse(JSON.parse(text)));
    } catch {}
  }
  return records;
}

export const policySelectsNode = (
  { nodeSelector: nodes }: Pick<PolicyRecord, 'nodeSelector'>,
  { metadata }: Node,
): boolean => labelsMatch(nodes, metadata.labels ?? {});
