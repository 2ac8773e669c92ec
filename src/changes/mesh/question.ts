import type { Question } from './check/check.ts';
import { type MeshMigrationSpec, meshDefaults, restartsOf } from './schema.ts';
import type { MeshContent } from './types.ts';

/** What a migration asks the compatibility check. */
export const questionOf = (spec: MeshMigrationSpec, content: MeshContent | undefined): Question => ({
  compatibility: spec.compatibility ?? meshDefaults.compatibility,
  rules: spec.rules,
  restart: restartsOf(spec),
  from: content?.from,
  to: content?.to,
  toVersion: content?.version,
});
