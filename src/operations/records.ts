import { parseChangeId } from '../changes/kind.ts';
import { Mirror } from '../controller/mirror.ts';
import { openRevision } from '../controller/revisions.ts';
import { ignoreConflict } from '../store/retry.ts';
import { journalOf, type Runtime, readWorld } from './runtime.ts';

/** How the audit log names a resource: as the change it is, or else like `cluster/dev-1`. */
export function auditName({ kinds }: Runtime, { kind, name }: { kind: string; name: string }): string {
  return `${kinds.find(({ type }) => type.kind === kind)?.prefix ?? kind.toLowerCase()}/${name}`;
}

/**
 * Opens the revisions that edits and deletions call for, so that they can be seen and controlled before anything
 * drives. A controller does the same, and finishes whatever is left undone here.
 */
export async function openRevisions(runtime: Runtime): Promise<void> {
  const world = await readWorld(runtime, 'none');
  const mirror = new Mirror(runtime.store, world, runtime.signal);
  for (const view of world.views()) {
    const { kind } = parseChangeId(runtime.kinds, view.id);
    await openRevision(view, { mirror, journal: journalOf(runtime), kind }).catch(ignoreConflict);
  }
}
