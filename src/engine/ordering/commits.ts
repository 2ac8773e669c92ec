// The objects of one commit are stored one by one. A rule that compares two of them allows time for the other to arrive.
import type { Rollout } from '../../model/resources/rollout.ts';

/** The objects of one `apply` are all stored within this time. */
export const oneApplyMs = 2000;

export const createdAt = ({ metadata }: Rollout): number => Date.parse(metadata.creationTimestamp);
