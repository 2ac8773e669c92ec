import type { ApiRollout } from '../../api/types.ts';

/** Says what a revision delivers, and what tells it from the one before if that delivers the same versions. */
export const RevisionSummary = ({ summary, changed }: Pick<ApiRollout, 'summary' | 'changed'>) =>
  changed ? `${summary} (${changed})` : summary;
