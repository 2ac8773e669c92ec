import type { ChangeKind } from '../../changes/kind.ts';
import { coreTypes } from '../../engine/cache/cache.ts';
import { userTypes } from '../../load/user-types.ts';
import type { ResourceType } from '../../model/resources/resource.ts';

/** Returns every kind in the store. The kinds that users write come first, each before those that may refer to it. */
export const storedTypes = (kinds: readonly ChangeKind[]): ResourceType[] => [
  ...new Set([...userTypes(kinds), ...coreTypes]),
];
