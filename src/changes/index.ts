import { addonKind } from './addon/kind.ts';
import type { ChangeKind } from './kind.ts';
import { meshKind } from './mesh/kind.ts';
import { taintKind } from './taint/kind.ts';
import { upgradeKind } from './upgrade/kind.ts';

/** Every kind of change. A new one is a folder beside this file and an entry here. */
export const changeKinds: readonly ChangeKind[] = [addonKind, upgradeKind, meshKind, taintKind];
