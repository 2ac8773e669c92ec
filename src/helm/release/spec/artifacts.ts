import type { ResolvedRelease } from '../../../changes/addon/spec/types.ts';
import type { Artifact } from '../../../model/resources/rollout.ts';

export const chartArtifacts = (releases: readonly Pick<ResolvedRelease, 'chart'>[]): Artifact[] =>
  releases.map(({ chart: { name, version } }) => ({ kind: 'HelmChart', name, version }));
