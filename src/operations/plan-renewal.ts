import type { Driver } from '../changes/driver.ts';
import { parseChangeId } from '../changes/kind.ts';
import { readFrozen } from '../controller/frozen.ts';
import { hasMovedOn } from '../controller/revisions.ts';
import type { ChangeView } from '../engine/change-view.ts';
import type { Draft } from '../engine/draft.ts';
import { InvalidInput, Refused } from '../model/errors.ts';
import { selects } from '../model/selector.ts';
import { openRevision, unfrozen } from './hypothesis.ts';
import type { Runtime } from './runtime.ts';

/** Opens, in the draft, the revision that a driving process would open because a channel has something new. */
export async function foreseeRenewal(runtime: Runtime, draft: Draft, view: ChangeView, driver: Driver): Promise<void> {
  const [{ change }, newest] = [view, view.newest()];
  const digest = newest?.spec.content;
  if (!change || !newest || !digest || digest === unfrozen) return;
  if (!parseChangeId(runtime.kinds, view.id).kind.renewalMs?.(change.spec)) return;
  const members = draft.world.clusters.members().filter((each) => selects(change.spec.clusterSelector, each));
  // What cannot be frozen now makes no revision in a driving process either.
  const fresh = await driver.freeze(change.spec, runtime.signal, members).catch((error) => {
    if (!(error instanceof InvalidInput || error instanceof Refused)) throw error;
  });
  if (!fresh || !hasMovedOn(await readFrozen(runtime.store.content, digest), fresh)) return;
  draft.save({ ...newest, spec: { ...newest.spec, again: true } });
  openRevision(runtime, draft, view);
}
