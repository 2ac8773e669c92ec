import type { Node } from '../../../scheduling/objects.ts';
import type { Snapshot } from '../../../scheduling/snapshot.ts';
import type { Inheritance } from './marks.ts';

export function inheritanceFor(_green: Node, _blue: readonly Node[], _snapshot: Snapshot): Inheritance | undefined {
  return undefined;
}
