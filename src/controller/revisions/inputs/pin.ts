// Ties each revision to the Secrets, labels and variables that it is rendered from.

import { readResolved } from '../../../changes/resolved-revision.ts';
import type { ChangeView } from '../../../engine/cache/change-view.ts';
import { firstSnapshot, withSnapshot } from '../../../engine/edits/label-records.ts';
import { rolloutsInOrder } from '../../../engine/edits/next-edit.ts';
import { secretNeedsOf } from '../../../engine/edits/secret-keys.ts';
import { awaitedVersion, type InputUse, readsLabels } from '../../../model/resources/inputs.ts';
import { type RolloutSpec, rolloutType } from '../../../model/resources/rollout.ts';
import { MissingInlineSecret } from '../../../model/secrets/inline-secret.ts';
import type { RolloutWriter } from '../rollout-writer.ts';
import { pinSecrets } from './pinned-secrets.ts';

/**
 * Returns the Secrets and labels that a revision reads. Returns undefined if the kind reads none, if the revision is a
 * plan's placeholder, or if the data of an inline Secret is missing, which the driver reports.
 */
async function usesOf(
  digest: string | undefined,
  { kind, content, secrets }: RolloutWriter,
): Promise<InputUse[] | undefined> {
  if (!digest || !kind.inputs) return undefined;
  const resolved = await readResolved(content, digest);
  if (resolved.content === undefined) return undefined;
  return kind.inputs.usesOf(resolved.content, secrets).catch((error) => {
    if (!(error instanceof MissingInlineSecret)) throw error;
    return undefined;
  });
}

export const anyReadsLabels = (view: ChangeView): boolean =>
  [...view.rollouts.values()].some(({ spec }) => readsLabels(spec.uses));

/** Pins the inputs of a revision that is about to be opened, as they are now. Returns what its Rollouts must hold. */
export async function pinNewRevision(
  view: ChangeView,
  { revision, content, clusterSelector }: Pick<RolloutSpec, 'revision' | 'content' | 'clusterSelector'>,
  writer: RolloutWriter,
): Promise<Pick<RolloutSpec, 'uses' | 'secrets'>> {
  const uses = await usesOf(content, writer);
  if (!uses) return {};
  const rollouts = rolloutsInOrder(view);
  if (readsLabels(uses) || anyReadsLabels(view)) {
    const kept = rollouts.map(({ spec }) => spec.revision);
    await writer.amendDeliveries(view, (spec, cluster) => withSnapshot(spec, revision, cluster, kept));
  }
  const keys = secretNeedsOf(view, [{ uses, clusterSelector }]);
  return { uses, secrets: keys.size > 0 ? await pinSecrets(keys, rollouts, writer) : undefined };
}

/**
 * Pins what the change's revisions read and have not pinned, such as the Secret of a cluster that has joined. If
 * the change's `onSecretChange` is Immediate, every pin moves to the current value.
 */
export async function pinExistingRevisions(view: ChangeView, writer: RolloutWriter): Promise<void> {
  const { inputs } = writer.kind;
  if (!inputs || !view.change) return;
  const isImmediate = inputs.onSecretChange(view.change.spec) === 'Immediate';
  for (const { metadata, spec } of rolloutsInOrder(view)) {
    const uses = spec.uses ?? (await usesOf(spec.content, writer));
    const pinned = Object.keys(spec.secrets ?? {}).map((key) => [key, 'Required'] as const);
    const all = new Map([...pinned, ...secretNeedsOf(view, [{ ...spec, uses }])]);
    const keys = [...all].filter(([key]) => isImmediate || (spec.secrets?.[key] ?? awaitedVersion) === awaitedVersion);
    const pins = await pinSecrets(new Map(keys), rolloutsInOrder(view), writer);
    await writer.amend(rolloutType, metadata.name, (stored) => ({
      ...stored,
      uses,
      secrets: all.size > 0 ? { ...stored.secrets, ...pins } : undefined,
    }));
  }
  if (anyReadsLabels(view))
    await writer.amendDeliveries(
      view,
      (spec, cluster) => ({
        ...spec,
        labels: spec.labels ?? firstSnapshot(cluster),
      }),
      (spec) => !spec.labels,
    );
}
