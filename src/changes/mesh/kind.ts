import { chartArtifacts } from '../../helm/release/spec/artifacts.ts';
import { chartPayloadOf } from '../../helm/release/spec/chart.ts';
import { inputUsesOfReleases } from '../../helm/release/spec/inputs.ts';
import { partsOfReleases } from '../../helm/release/spec/parts.ts';
import type { ChangeKind } from '../kind.ts';
import { termsOfReleases } from '../kubernetes-terms.ts';
import { readLocalCharts } from '../local-charts.ts';
import { meshReporter } from './decide/fleet/conditions.ts';
import { layOut } from './decide/fleet/layout.ts';
import { migrationReleaseClaimsOf } from './decide/release-request.ts';
import {
  type AuthoredMeshMigrationSpec,
  authoredMeshMigrationSpec,
  type MeshMigrationSpec,
  meshMigrationType,
} from './spec/schema.ts';
import type { MeshContent } from './spec/types.ts';

export const meshKind: ChangeKind<MeshMigrationSpec, AuthoredMeshMigrationSpec> = {
  type: meshMigrationType,
  prefix: 'mesh',
  payload: ({ from, to }) => ({ from, to: { ...to, helmCharts: to.helmCharts?.map(chartPayloadOf) } }),
  layout: layOut,
  reporter: meshReporter,
  artifactsOf: ({ releases }: MeshContent) => chartArtifacts(releases),
  partsOf: ({ releases, ...route }: MeshContent) => ({ ...partsOfReleases(releases), Spec: route }),
  kubernetesTermsOf: termsOfReleases,
  inputs: {
    usesOf: async ({ releases }: MeshContent) => inputUsesOfReleases(releases),
    onSecretChange: () => 'Staged',
  },
  releaseClaimsOf: migrationReleaseClaimsOf,
  authored: {
    spec: authoredMeshMigrationSpec,
    async readFiles({ to: { helmCharts, ...to }, ...rest }, files) {
      const resolved = helmCharts && (await readLocalCharts(helmCharts, ['to', 'helmCharts'], files));
      return { ...rest, to: resolved ? { ...to, helmCharts: resolved } : to };
    },
  },
  loadDriver: async (context) => new (await import('./driver/driver.ts')).MeshDriver(context),
};
