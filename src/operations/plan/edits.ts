// What a plan does about Secrets and labels: the controller's own steps, written into the draft.
import type { ChangeKind } from '../../changes/kind.ts';
import type { SecretVault } from '../../controller/revisions/inputs/pinned-secrets.ts';
import type { RolloutWriter } from '../../controller/revisions/inputs/writer.ts';
import type { DryRunCache } from '../../engine/cache/dry-run-cache.ts';
import { newResource } from '../../model/resources/resource.ts';
import { rolloutName, rolloutType } from '../../model/resources/rollout.ts';
import type { SecretReader, StoredSecret } from '../../model/resources/secret.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { ContentStore } from '../../store/contract.ts';

/** Keeps the copies of pinned values in memory. */
export class PlannedCopies {
  readonly #copies = new Map<string, StoredSecret>();

  /** `secrets`, with the copies beside them. */
  beside(secrets: SecretReader, content: ContentStore): SecretVault {
    return {
      content,
      secrets: {
        get: async (name) => this.#copies.get(name) ?? secrets.get(name),
        put: async (secret) => void this.#copies.set(secret.name, { version: 'staged', ...secret }),
      },
    };
  }
}

export function draftWriter(draft: DryRunCache, kind: ChangeKind, vault: SecretVault): RolloutWriter {
  return {
    ...vault,
    kind,
    create: async (spec) => draft.save(draft.asNew(newResource(rolloutType, { name: rolloutName(spec) }, spec))),
    async amend(type, name, change) {
      const stored = draft.cache.get(type, name);
      const spec = stored && change(stored.spec);
      if (stored && spec && !sameJson(spec, stored.spec)) draft.save({ ...stored, spec });
    },
  };
}
