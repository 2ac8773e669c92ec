import type { Resolved } from '../../changes/driver.ts';
import type { ChangeKind } from '../../changes/kind.ts';
import { readResolved } from '../../changes/resolved-revision.ts';
import { readRevisionParts } from '../../changes/revision-parts.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { fingerprintOf } from '../../engine/kind/definition.ts';
import { changesBetween, describeParts } from '../../model/reporting/field-changes.ts';
import { type Change, resolvedAnnotation, withdrawalFinalizer } from '../../model/resources/change.ts';
import type { RolloutSpec } from '../../model/resources/rollout.ts';
import { ignoreMissingContent } from '../../store/content.ts';
import type { ContentStore } from '../../store/contract.ts';
import { revisionsNewestFirst } from './earlier.ts';
import { pinNewRevision } from './inputs/pin.ts';
import { termsOfRevision } from './kubernetes-terms.ts';
import { RolloutWriter, type RolloutWriterOptions } from './rollout-writer.ts';

type Revision = Pick<
  RolloutSpec,
  | 'change'
  | 'revision'
  | 'fingerprint'
  | 'summary'
  | 'artifacts'
  | 'content'
  | 'clusterSelector'
  | 'secrets'
  | 'edit'
  | 'commit'
  | 'followed'
>;

export interface OpenRevisionOptions extends RolloutWriterOptions {
  /** Resolves a change that `apply` has not resolved, and returns the digest. If unset, such a change gets no revision. */
  resolve?(change: Change): Promise<string>;
}

/** Returns whether `openRevision` has anything to do. */
export function lacksRollouts(view: ChangeView): boolean {
  const revision = view.newest()?.spec.revision;
  const wasNeverDelivered = revision === undefined && view.change?.metadata.deletionTimestamp !== undefined;
  if (wasNeverDelivered || view.scopeStates().length === 0) return false;
  return view.needsRevision() || view.scopeStates().some(({ history }) => history.newest?.spec.revision !== revision);
}

/**
 * Creates a Rollout in each scope for the change's current spec. The names follow from the revision's number, so if two
 * processes do this at once, one of them gets a Conflict and no Rollout is doubled.
 */
export async function openRevision(view: ChangeView, options: OpenRevisionOptions): Promise<void> {
  const { cachedClient, kind } = options;
  const { change } = view;
  if (!change || !lacksRollouts(view)) return;
  const newest = view.newest();
  const revision =
    newest && !view.needsRevision() ? revisionOf(newest.spec) : await nextRevision(view, change, options);
  // Resolving takes time. Meanwhile the change may have been edited again, or another process may have opened it.
  if (!revision || !view.change || fingerprintOf(kind, view.change) !== revision.fingerprint) return;
  const { metadata } = view.change;
  if (!metadata.deletionTimestamp && !metadata.finalizers?.includes(withdrawalFinalizer)) {
    const finalizers = [...(metadata.finalizers ?? []), withdrawalFinalizer];
    await cachedClient.update(kind.type, { ...view.change, metadata: { ...metadata, finalizers } });
  }
  await createRollouts(view, revision, new RolloutWriter(options));
}

type Pinned = { readonly pins?: readonly string[] };

const hasNewPins = (known: Pinned, { pins = [] }: Pinned): boolean => pins.some((pin) => !known.pins?.includes(pin));

/** Resolves an unedited change again, and opens a revision if its channel or range now gives another version. */
export async function renewRevision(
  view: ChangeView,
  options: OpenRevisionOptions & Required<Pick<OpenRevisionOptions, 'resolve'>>,
): Promise<void> {
  const { change } = view;
  const newest = view.newest()?.spec;
  if (!change || !newest?.content || lacksRollouts(view)) return;
  const { content: store } = options.cachedClient.store;
  const content = await options.resolve(change);
  const [known, fresh] = [await readResolved(store, newest.content), await readResolved(store, content)];
  const isOvertaken = view.needsRevision() || view.newest()?.spec.revision !== newest.revision;
  if (isOvertaken || !hasNewPins(known, fresh)) return;
  await createRollouts(
    view,
    {
      ...revisionOf(newest),
      revision: view.nextRevision(),
      ...describeRevision(options.kind, fresh),
      content,
      commit: undefined,
    },
    new RolloutWriter(options),
  );
}

/** Creates the missing Rollouts of a revision or an edit. If it has none yet, its inputs are pinned first. */
export async function createRollouts(view: ChangeView, revision: Revision, writer: RolloutWriter): Promise<void> {
  const existing = () => [...view.rollouts.values()].filter(({ spec }) => spec.revision === revision.revision);
  const { uses, secrets = revision.secrets } = existing()[0]?.spec ?? (await pinNewRevision(view, revision, writer));
  const kubernetes = await termsOfRevision(writer.kind, revision.content, writer.content);
  const changed = await describeFirstDifference(view, revision, writer).catch(ignoreMissingContent);
  for (const { scope } of view.scopeStates()) {
    const isThere = existing().some(
      ({ spec }) => spec.scope === scope.name && spec.fingerprint === revision.fingerprint,
    );
    if (!isThere) await writer.create({ ...revision, uses, changed, secrets, kubernetes, scope: scope.name });
  }
}

const maxChangedLength = 300;

/**
 * Names the first field in which a revision differs from the last one that no operator has rolled back. Returns
 * undefined if their summaries already differ.
 */
async function describeFirstDifference(view: ChangeView, revision: Revision, { kind, content }: RolloutWriter) {
  const previous = revisionsNewestFirst(view.rollouts.values()).find(
    ({ spec }) => !spec.rollback && spec.revision < revision.revision,
  )?.spec;
  if (!revision.content || previous?.summary !== revision.summary) return undefined;
  const partsOf = (each: Revision) => readRevisionParts(kind, content, each);
  const lines = describeParts(changesBetween(await partsOf(previous), await partsOf(revision)), 1);
  return lines.join(', ').slice(0, maxChangedLength) || undefined;
}

export function revisionOf(spec: RolloutSpec): Revision {
  const { change, revision, fingerprint, summary, artifacts, content, clusterSelector, edit, commit } = spec;
  return { change, revision, fingerprint, summary, artifacts, content, clusterSelector, edit, commit };
}

async function nextRevision(
  view: ChangeView,
  change: Change,
  { cachedClient, kind, resolve }: OpenRevisionOptions,
): Promise<Revision | undefined> {
  const fingerprint = fingerprintOf(kind, change);
  const next = { change: view.id, revision: view.nextRevision(), fingerprint };
  if (change.metadata.deletionTimestamp) return { ...next, summary: 'withdrawal' };
  // A retry delivers the newest revision's content. What `apply` resolved may be older, if there has been a renewal.
  const newest = view.newest()?.spec;
  const retried = newest?.fingerprint === fingerprint ? newest.content : undefined;
  const content =
    retried ?? (await resolvedOnApply(view, fingerprint, cachedClient.store.content)) ?? (await resolve?.(change));
  if (!content) return undefined;
  const resolved = await readResolved(cachedClient.store.content, content);
  const commit = retried ? newest?.commit : undefined;
  return {
    ...next,
    ...describeRevision(kind, resolved),
    content,
    clusterSelector: change.spec.clusterSelector,
    commit,
  };
}

/** Returns what `apply` has resolved, unless `follow` has made a revision since, whose versions that would take back. */
async function resolvedOnApply(
  { change, rollouts }: ChangeView,
  fingerprint: string,
  content: ContentStore,
): Promise<string | undefined> {
  const digest = change?.metadata.annotations?.[resolvedAnnotation];
  if (!digest) return undefined;
  const resolved = await readResolved(content, digest);
  const isOvertaken = [...rollouts.values()].some(({ spec }) => spec.followed && spec.revision > (resolved.after ?? 0));
  return resolved.fingerprint === fingerprint && !isOvertaken ? digest : undefined;
}

/** Returns the fields of a Rollout that say what its revision delivers: as text for people, and as data for rules. */
export const describeRevision = (
  kind: ChangeKind,
  { summary, content }: Resolved,
): Pick<RolloutSpec, 'summary' | 'artifacts'> => ({
  summary,
  // The placeholder with which a plan opens a revision has no content.
  artifacts: content === undefined ? undefined : kind.artifactsOf?.(content),
});
