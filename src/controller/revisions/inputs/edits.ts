// Opens and deletes the rollouts of edited Secrets, labels and variables.
import type { ChangeView } from '../../../engine/cache/change-view.ts';
import { withLabelEdit, withoutEdit } from '../../../engine/edits/label-records.ts';
import { type NextEdit, nextEditOf, rolloutsInOrder, secretKeysInUse } from '../../../engine/edits/next-edit.ts';
import type { ExpiredEdit } from '../../../engine/edits/retention.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { type ClusterKeys, keysChangedBy, parseSecretKey, unionOfKeys } from '../../../model/resources/inputs.ts';
import { isEdit, isWithdrawal, rolloutType } from '../../../model/resources/rollout.ts';
import { createRollouts, lacksRollouts, revisionOf } from '../open.ts';
import type { RolloutWriter } from '../rollout-writer.ts';
import { pinSecrets } from './pinned-secrets.ts';

/** Opens a rollout if an input that the change reads has been edited since the change's last rollout. */
export async function openEdit(view: ChangeView, writer: RolloutWriter, now: number): Promise<void> {
  const { inputs } = writer.kind;
  const newest = view.newest();
  // A revision that is about to be opened will include the edit.
  if (!inputs || !view.change || !newest || isWithdrawal(newest) || lacksRollouts(view)) return;
  for (const edit of rolloutsInOrder(view).filter((each) => isEdit(each) && each.spec.revision > newest.spec.revision))
    await createRollouts(view, revisionOf(edit.spec), writer);

  const keys = inputs.onSecretChange(view.change.spec) === 'Staged' ? secretKeysInUse(view) : new Map();
  const revision = view.nextRevision();
  const edit = nextEditOf(view, await pinSecrets(keys, rolloutsInOrder(view), writer), now);
  // Another process may have opened a revision meanwhile. If it does so from here on, `create` throws a Conflict.
  if (!edit || view.nextRevision() !== revision || lacksRollouts(view)) return;
  if (edit.fixesRevision)
    return createRollouts(view, { ...revisionOf(newest.spec), revision, commit: undefined }, writer);

  const { fingerprint, secrets, supersedes } = edit;
  const edits = rolloutsInOrder(view).filter(isEdit);
  await writer.amendDeliveries(view, (spec, { name }) => {
    const changes = edit.clusters.get(name);
    return changes ? withLabelEdit(spec, { revision, fingerprint, ...changes }, edits) : spec;
  });
  const { labels, vars } = keysIn(edit);
  const record = { labels: [...labels], vars: vars.length > 0 ? [...vars] : undefined, supersedes: [...supersedes] };
  await createRollouts(
    view,
    { change: view.id, revision, fingerprint, summary: summaryOf(edit), secrets, edit: record },
    writer,
  );
}

const keysIn = ({ clusters }: NextEdit): ClusterKeys => unionOfKeys([...clusters.values()].map(keysChangedBy));

/** Returns a summary such as "edit of Secret logins and label size". */
function summaryOf(edit: NextEdit): string {
  const secrets = [...new Set(Object.keys(edit.secrets).map((each) => parseSecretKey(each).name))].sort();
  const named = (noun: string, names: readonly string[]): string[] =>
    names.length > 0 ? [`${noun}${names.length > 1 ? 's' : ''} ${listNames(names, names.length)}`] : [];
  const { labels, vars } = keysIn(edit);
  return `edit of ${[...named('Secret', secrets), ...named('label', labels), ...named('variable', vars)].join(' and ')}`;
}

/**
 * Takes an expired edit out of the Deliveries, and merges its pins if asked. Call it before deleting the edit's
 * Rollouts.
 */
export async function releaseEdit(
  view: ChangeView,
  { rollouts: [edit], merge }: ExpiredEdit,
  writer: RolloutWriter,
): Promise<void> {
  if (!edit) return;
  await writer.amendDeliveries(view, (spec) => withoutEdit(spec, edit, { merge }));
  const earlier = rolloutsInOrder(view).filter((each) => !isEdit(each) && each.spec.revision < edit.spec.revision);
  for (const { metadata } of merge ? earlier : []) {
    await writer.amend(rolloutType, metadata.name, (spec) => {
      const pins = Object.entries(spec.secrets ?? {}).map(([key, version]) => [
        key,
        edit.spec.secrets?.[key] ?? version,
      ]);
      return { ...spec, secrets: spec.secrets && Object.fromEntries(pins) };
    });
  }
}
