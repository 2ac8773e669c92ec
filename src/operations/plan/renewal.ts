import { hasMovedOn } from '../../controller/revisions/open.ts';
import { type ResolveOptions, readResolved, resolveRevision } from '../../controller/revisions/resolve.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { DryRunCache } from '../../engine/cache/dry-run-cache.ts';
import { InvalidInput, Refused } from '../../model/reporting/errors.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { openRevision, unfrozen } from './hypothesis.ts';

/**
 * Opens, in the draft, the revision that a driving process would open because a channel has something new.
 * Gives the digest of its content.
 */
export async function foreseeRenewal(
  runtime: Runtime,
  draft: DryRunCache,
  view: ChangeView,
  tools: ResolveOptions,
): Promise<string | undefined> {
  const [{ change }, newest] = [view, view.newest()];
  const known = newest?.spec.content;
  if (!change || !newest || !known || known === unfrozen || !tools.kind.renewalMs?.(change.spec)) return undefined;
  // What cannot be frozen now makes no revision in a driving process either.
  const fresh = await resolveRevision(change, draft.cache.clusters.members(), tools).catch((error) => {
    if (!(error instanceof InvalidInput || error instanceof Refused)) throw error;
  });
  if (!fresh || !hasMovedOn(await readResolved(tools.content, known), await readResolved(tools.content, fresh.digest)))
    return undefined;
  draft.save({ ...newest, spec: { ...newest.spec, again: true } });
  openRevision(runtime, draft, view);
  return fresh.digest;
}
