import { z } from 'zod';
import { parseChangeId } from '../../changes/kind.ts';
import { readRevisionParts } from '../../changes/revision-parts.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { NotFound } from '../../model/reporting/errors.ts';
import { changesBetween, describeParts, partChange } from '../../model/reporting/field-changes.ts';
import { suggest } from '../../model/reporting/wording.ts';
import { inputsEditedBy, isEdit, labelOfChange, type Rollout } from '../../model/resources/rollout.ts';
import { describeCommit, sourceCommit } from '../../model/values/commit.ts';
import { sameJson } from '../../model/values/digest.ts';
import { type Runtime, readCache, viewOf } from '../runtime/runtime.ts';

const maxParts = 100;

export const revisionNumber = z.coerce.number().int().min(1);

export const comparedRevision = z.object({ revision: z.int(), summary: z.string(), commit: sourceCommit.optional() });

export const editedFields = {
  parts: z.array(partChange).describe(`The first ${maxParts} releases and objects whose fields differ.`),
  omitted: z.int().optional().describe('How many more differ.'),
};

export const revisionChangesQuery = z.strictObject({
  from: revisionNumber.optional().describe('Default the newest earlier revision that `stage` has passed and kept.'),
  stage: z.string().optional().describe('Default the last.'),
  scope: z.string().optional(),
});

export const revisionChangesReport = z.object({
  change: z.string(),
  from: comparedRevision.optional().describe('Absent if the stage has no earlier revision.'),
  to: comparedRevision,
  previous: z.int().optional().describe('The revision just before `to`, whether or not any stage has kept it.'),
  ...editedFields,
  inputs: z.array(z.string()).describe('The Secrets, labels and variables whose edits `to` delivers.'),
  hasCharts: z.boolean().describe('A release differs, so only a diff, which renders it, can name its objects.'),
});
export type RevisionChangesReport = z.infer<typeof revisionChangesReport>;

export type RevisionChangesRequest = z.infer<typeof revisionChangesQuery> & { change: string; revision: number };

/** Lists one Rollout for each revision that is still stored, oldest first. */
export function storedRevisions(view: ChangeView): Rollout[] {
  const byNumber = new Map([...view.rollouts.values()].map((each) => [each.spec.revision, each]));
  return [...byNumber.values()].sort((a, b) => a.spec.revision - b.spec.revision);
}

export function requireRevision(view: ChangeView, revision: number): Rollout {
  const all = storedRevisions(view);
  const rollout = all.find(({ spec }) => spec.revision === revision);
  if (rollout) return rollout;
  const stored = all.map(({ spec }) => spec.revision).join(', ') || 'none';
  throw new NotFound(`${view.id} has no revision ${revision}; the stored revisions are ${stored}`);
}

export const comparedRevisionOf = ({ spec: { revision, summary, commit } }: Rollout) => ({ revision, summary, commit });

/** An edit of a Secret or a label leaves the content of the revision before it in place. */
export const contentRevisionOf = (view: ChangeView, rollout: Rollout | undefined): Rollout | undefined =>
  rollout && storedRevisions(view).findLast((each) => each.spec.revision <= rollout.spec.revision && !isEdit(each));

/** Returns the fields that differ between what two revisions deliver. */
export async function editedFieldsBetween(
  { kinds, store }: Runtime,
  view: ChangeView,
  pair: { from?: Rollout; to: Rollout },
) {
  const { kind } = parseChangeId(kinds, view.id);
  const partsOf = (rollout?: Rollout) => readRevisionParts(kind, store.content, contentRevisionOf(view, rollout)?.spec);
  // A first revision adds the part Spec, and a withdrawal removes it. Without fields to show, that says nothing.
  const all = changesBetween(await partsOf(pair.from), await partsOf(pair.to)).filter(
    ({ part, fields }) => part !== 'Spec' || fields.length > 0,
  );
  return { parts: all.slice(0, maxParts), omitted: all.length > maxParts ? all.length - maxParts : undefined };
}

/** Returns the revision that a stage had before `revision`. A revision that never passed the stage does not count. */
function revisionBefore({ history, scope, change }: ScopeState, revision: number, name?: string): Rollout | undefined {
  const stage = scope.stages.findLast((each) => each.name === (name ?? each.name));
  const names = scope.stages.map((each) => each.name);
  if (!stage) throw new NotFound(`${change} has no stage "${name}"; ${suggest(name ?? '', names)}`);
  // A rollback of `revision` itself, or of a later one, came after the stage left the earlier revision.
  const wasKept = ({ spec }: Rollout) => (history.rollbackOf(spec.revision)?.spec.revision ?? revision) >= revision;
  return history.rollouts.findLast(
    (each) => each.spec.revision < revision && history.hasPassed(each, stage) && wasKept(each),
  );
}

/** Lists the Secrets that `to` pins at another version than `from` does. */
const rotatedSecrets = (from: Rollout | undefined, { spec: { secrets = {} } }: Rollout): string[] =>
  Object.entries(from?.spec.secrets ?? {}).flatMap(([key, pin]) =>
    key in secrets && !sameJson(secrets[key], pin) ? `secret ${key}` : [],
  );

/** Returns what a revision changes for a stage, from the store alone. Values that may be secret are withheld. */
export async function revisionChanges(
  runtime: Runtime,
  request: RevisionChangesRequest,
): Promise<RevisionChangesReport> {
  const { change } = request;
  return revisionChangesIn(runtime, viewOf(runtime, await readCache(runtime, labelOfChange(change)), change), request);
}

export async function revisionChangesIn(
  runtime: Runtime,
  view: ChangeView,
  request: RevisionChangesRequest,
): Promise<RevisionChangesReport> {
  const { change, revision, scope, stage } = request;
  const to = requireRevision(view, revision);
  const previous = storedRevisions(view).findLast((each) => each.spec.revision < revision && !isEdit(each));
  const scopeState = view.scopeStates().find((each) => each.scope.name === (scope ?? to.spec.scope));
  const usual = scopeState && !isEdit(to) ? revisionBefore(scopeState, revision, stage) : previous;
  const from = request.from === undefined ? usual : requireRevision(view, request.from);
  const edited = await editedFieldsBetween(runtime, view, { from, to });
  return {
    change,
    from: from && comparedRevisionOf(from),
    to: comparedRevisionOf(to),
    previous: previous?.spec.revision,
    ...edited,
    inputs: isEdit(to) ? inputsEditedBy(to) : rotatedSecrets(from, to),
    hasCharts: edited.parts.some(({ part }) => part.startsWith('Release ')),
  };
}

const maxLines = 8;

/** Returns a few lines for someone who is to approve the revision. */
export const describeRevisionChanges = ({ from, to, parts, inputs }: RevisionChangesReport): string[] => [
  from
    ? `From revision ${from.revision} (${from.summary}) to revision ${to.revision} (${to.summary})`
    : `Delivers ${to.summary}`,
  ...(to.commit ? [`Commit ${describeCommit(to.commit)}`] : []),
  ...(from ? describeParts(parts, maxLines) : []),
  ...inputs.map((input) => `A new value of ${input}`),
];
