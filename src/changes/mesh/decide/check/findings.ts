import { z } from 'zod';
import type { Code } from '../../../../model/reporting/codes.ts';
import { finding } from '../../../../model/reporting/reason.ts';
import { formatPath } from '../../../../model/reporting/wording.ts';
import type { FieldPath } from '../../../../model/resources/resource.ts';
import type { Rule } from '../../spec/rules/rule.ts';

/** Its message repeats the field and the fix, so that it stands by itself wherever findings are shown. */
export const meshFinding = finding.extend({ object: z.string(), field: z.string(), fix: z.string() });
export type MeshFinding = z.infer<typeof meshFinding>;

export interface Place {
  /** Such as `Deployment shop/web`. */
  readonly object: string;
  readonly path: FieldPath;
}

/** What a check has seen, before its rule gives it a code and a severity. */
export interface Sighting extends Place {
  readonly problem: string;
  readonly fix: string;
  /** It may be harmless, so it never blocks. */
  readonly isMild?: boolean;
}

export function findingOf({ name, severity = 'Blocker', fix: ownFix }: Rule, sighting: Sighting): MeshFinding {
  const [field, fix] = [formatPath(sighting.path), ownFix ?? sighting.fix];
  return {
    severity: sighting.isMild && severity === 'Blocker' ? 'Warning' : severity,
    // Users write rules too, so these names are in no catalogue.
    code: name as Code,
    object: sighting.object,
    field,
    fix,
    message: `${field}: ${sighting.problem} ${fix}`,
  };
}
