import { usesOfAddon } from '../addon/plan-inputs.ts';
import { deliveredBy } from '../addon/releases/schema.ts';
import { resolveCharts } from '../addon/resolve.ts';
import type { ChangeKind } from '../kind.ts';
import { layOut } from './plan-layout.ts';
import {
  type AuthoredMeshMigrationSpec,
  authoredMeshMigrationSpec,
  type MeshMigrationSpec,
  meshMigrationType,
} from './schema.ts';
import type { MeshContent } from './types.ts';

export const meshKind: ChangeKind<MeshMigrationSpec, AuthoredMeshMigrationSpec> = {
  type: meshMigrationType,
  prefix: 'mesh',
  payload: ({ from, to }) => ({ from, to: { ...to, helmCharts: to.helmCharts?.map(deliveredBy) } }),
  layout: layOut,
  inputs: {
    usesOf: ({ releases }: MeshContent, secrets) => usesOfAddon({ releases }, secrets),
    onSecretChange: () => 'Staged',
  },
  authored: {
    spec: authoredMeshMigrationSpec,
    async readFiles({ to: { helmCharts, ...to }, ...rest }, files) {
      const resolved = helmCharts && (await resolveCharts(helmCharts, ['to', 'helmCharts'], files));
      return { ...rest, to: resolved ? { ...to, helmCharts: resolved } : to };
    },
  },
  loadDriver: async (context) => new (await import('./driver.ts')).MeshDriver(context),
};
