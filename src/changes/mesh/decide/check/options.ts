import { type MeshMigrationSpec, meshDefaults, restartsOf } from '../../spec/schema.ts';
import type { MeshContent } from '../../spec/types.ts';
import type { Question } from './check.ts';

/** What a migration asks the compatibility check. */
export const questionOf = (spec: MeshMigrationSpec, content: MeshContent | undefined): Question => ({
  compatibility: spec.compatibility ?? meshDefaults.compatibility,
  rules: spec.rules,
  restart: restartsOf(spec),
  from: content?.from,
  to: content?.to,
  toVersion: content?.version,
});
