import type { ChangeKind } from '../../../changes/kind.ts';
import { newResource } from '../../../model/resources/resource.ts';
import { labelOfChange, namedScope, rolloutName, rolloutType } from '../../../model/resources/rollout.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { retryOnConflict } from '../../../store/retry.ts';
import type { CachedClient } from '../../runtime/cached-client.ts';
import type { EventRecorder } from '../../runtime/event-recorder.ts';
import type { RolloutWriter } from './writer.ts';

/** Writes to the store, and notes each new rollout in the audit log. */
export function storeWriter({
  cachedClient,
  recorder,
  kind,
}: {
  cachedClient: CachedClient;
  recorder: EventRecorder;
  kind: ChangeKind;
}): RolloutWriter {
  return {
    kind,
    content: cachedClient.store.content,
    secrets: cachedClient.store.secrets,
    async create(spec) {
      const { change, revision, scope, summary } = spec;
      const metadata = { name: rolloutName(spec), labels: labelOfChange(change) };
      await cachedClient.create(rolloutType, newResource(rolloutType, metadata, spec));
      await recorder.record({
        action: 'RevisionOpened',
        object: change,
        revision,
        scope: namedScope(scope),
        reason: summary,
      });
    },
    amend: (type, name, change) =>
      retryOnConflict(async () => {
        await cachedClient.settle();
        const stored = cachedClient.cache.get(type, name);
        const spec = stored && change(stored.spec);
        if (stored && spec && !sameJson(spec, stored.spec)) await cachedClient.update(type, { ...stored, spec });
      }),
  };
}
