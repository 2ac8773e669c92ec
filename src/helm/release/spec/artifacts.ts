import type { Artifact } from '../../../model/resources/rollout.ts';
import type { ResolvedRelease } from './resolved.ts';

export const chartArtifacts = (releases: readonly Pick<ResolvedRelease, 'chart'>[]): Artifact[] =>
  releases.map(({ chart: { name, version } }) => ({ kind: 'HelmChart', name, version }));
