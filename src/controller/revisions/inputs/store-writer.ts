import type { ChangeKind } from '../../../changes/kind.ts';
import { newResource } from '../../../model/resources/resource.ts';
import { labelOfChange, namedScope, rolloutName, rolloutType } from '../../../model/resources/rollout.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { retryOnConflict } from '../../../store/retry.ts';
import type { Mirror } from '../../runtime/cached-client.ts';
import type { Journal } from '../../runtime/event-recorder.ts';
import type { RolloutWriter } from './writer.ts';

/** Writes to the store, and notes each new rollout in the audit log. */
export function storeWriter({
  mirror,
  journal,
  kind,
}: {
  mirror: Mirror;
  journal: Journal;
  kind: ChangeKind;
}): RolloutWriter {
  return {
    kind,
    content: mirror.store.content,
    secrets: mirror.store.secrets,
    async create(spec) {
      const { change, revision, scope, summary } = spec;
      const metadata = { name: rolloutName(spec), labels: labelOfChange(change) };
      await mirror.create(rolloutType, newResource(rolloutType, metadata, spec));
      await journal.note({
        action: 'RevisionOpened',
        object: change,
        revision,
        scope: namedScope(scope),
        reason: summary,
      });
    },
    amend: (type, name, change) =>
      retryOnConflict(async () => {
        await mirror.settle();
        const stored = mirror.world.get(type, name);
        const spec = stored && change(stored.spec);
        if (stored && spec && !sameJson(spec, stored.spec)) await mirror.update(type, { ...stored, spec });
      }),
  };
}
