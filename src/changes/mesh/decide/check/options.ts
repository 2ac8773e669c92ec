import { type MeshMigrationSpec, meshDefaults, restartsOf } from '../../spec/schema.ts';
import type { MeshContent } from '../../spec/types.ts';
import type { MeshCheckOptions } from './check.ts';

/** Returns the options with which a migration runs the compatibility check. */
export const checkOptionsOf = (spec: MeshMigrationSpec, content: MeshContent | undefined): MeshCheckOptions => ({
  compatibility: spec.compatibility ?? meshDefaults.compatibility,
  rules: spec.rules,
  restart: restartsOf(spec),
  from: content?.from,
  to: content?.to,
  toVersion: content?.version,
});
