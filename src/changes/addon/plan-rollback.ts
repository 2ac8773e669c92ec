import type { AddonRequest } from './spec/types.ts';

/** The cluster is going back, or has gone back, from a revision or from an edit. Its CRDs then stay as they are. */
export const isRollback = ({ target, edit }: Pick<AddonRequest, 'target' | 'edit'>): boolean =>
  target.intent === 'Restore' || edit?.intent === 'Restore';
