import { z } from 'zod';
import type { Code } from '../../../../model/reporting/codes.ts';
import { finding } from '../../../../model/reporting/reason.ts';
import { formatPath } from '../../../../model/reporting/wording.ts';
import type { FieldPath } from '../../../../model/resources/resource.ts';
import type { MeshRule } from '../../spec/rules/rule.ts';

/** A finding's message repeats the field and the fix, so that it stands by itself wherever findings are shown. */
export const meshFinding = finding.extend({ object: z.string(), field: z.string(), fix: z.string() });
export type MeshFinding = z.infer<typeof meshFinding>;

export interface ObjectField {
  /** The object's kind and name, such as `Deployment shop/web`. */
  readonly object: string;
  readonly path: FieldPath;
}

/** A problem that a check has found, before its rule gives it a code and a severity. */
export interface Violation extends ObjectField {
  readonly problem: string;
  readonly fix: string;
  /** The problem may be harmless, so it is at most a Warning. */
  readonly neverBlocks?: boolean;
}

export function meshFindingOf(
  { name, severity = 'Blocker', fix: ownFix }: MeshRule,
  violation: Violation,
): MeshFinding {
  const [field, fix] = [formatPath(violation.path), ownFix ?? violation.fix];
  return {
    severity: violation.neverBlocks && severity === 'Blocker' ? 'Warning' : severity,
    // Users write rules too, so these names are in no catalogue.
    code: name as Code,
    object: violation.object,
    field,
    fix,
    message: `${field}: ${violation.problem} ${fix}`,
  };
}
