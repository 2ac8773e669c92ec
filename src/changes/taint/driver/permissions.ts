import { allow, type PolicyRule } from '../../../model/access/rbac.ts';
import { snapshotRules } from '../../../nodes/read-snapshot.ts';
import type { PermissionsRequest } from '../../driver.ts';
import type { TaintContent, TaintPolicySpec } from '../spec/schema.ts';

export function taintRules({ spec, content }: PermissionsRequest<TaintPolicySpec, TaintContent>): PolicyRule[] {
  const movesPods = content.taints.some(({ effect }) => effect === 'NoExecute');
  return [
    ...snapshotRules,
    allow(['get', 'patch'], 'nodes'),
    ...(movesPods ? [allow(['create'], 'pods/eviction')] : []),
    ...(spec.verify ? [allow(['create', 'delete'], 'pods')] : []),
  ];
}
