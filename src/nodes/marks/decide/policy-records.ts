import { z } from 'zod';
import { labelsMatch } from '../../../model/expressions/selector.ts';
import { type Node, taint } from '../../../model/kubernetes/schemas.ts';
import { policyNodeSelector } from '../spec/node-selector.ts';

export const policyRecordPrefix = 'taints.sluice.dev/';

/** What one policy has done to a node. It is an annotation, written with the taints, so the two never disagree. */
const policyRecord = z.object({
  nodeSelector: policyNodeSelector,
  taints: z.array(taint).describe('Those that the policy added, and so may remove.'),
  found: z.array(taint).optional().describe('Those that it asks for and that were there before it.'),
  cordoned: z.boolean().optional(),
  owner: z.string().optional(),
  purpose: z.string().optional(),
});
export type PolicyRecord = z.infer<typeof policyRecord>;

/** By the name of the policy. A record that someone has garbled owns nothing. */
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
