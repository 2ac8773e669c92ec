// Sluice keeps a copy of each pinned value of a Secret, so that a cluster can stay on it, or return to it, after an edit.

import pLimit from 'p-limit';
import type { SecretNeeds } from '../../../engine/edits/secret-keys.ts';
import {
  absentVersion,
  awaitedVersion,
  parseSecretKey,
  pinnedCopyName,
  type SecretPins,
} from '../../../model/resources/inputs.ts';
import type { Rollout } from '../../../model/resources/rollout.ts';
import { markerOf } from '../../../model/secrets/inline-secret.ts';
import type { ContentStore, SecretStore } from '../../../store/contract.ts';
import { readCopy, versionsOf } from '../../../worker/pinned-reader.ts';

export interface SecretVault {
  readonly secrets: Pick<SecretStore, 'get' | 'put'>;
  readonly content: ContentStore;
}

/**
 * Pins the current value of each needed key, and stores a copy. A value that one of `rollouts` has pinned keeps that
 * version, so neither an edit of another key nor a revert counts as a new value. A missing key is left out, unless it
 * is optional.
 */
export async function pinSecrets(
  needs: SecretNeeds,
  rollouts: readonly Rollout[],
  vault: SecretVault,
): Promise<SecretPins> {
  const { secrets, content } = vault;
  const keys = [...needs.keys()];
  const names = new Set(keys.map((each) => parseSecretKey(each).name));
  const present = new Map(await pLimit(16).map(names, async (name) => [name, await secrets.get(name)] as const));
  const pin = async (secretKey: string): Promise<[string, string][]> => {
    const { name, key } = parseSecretKey(secretKey);
    const secret = present.get(name);
    const value = secret?.data[key];
    const versions = versionsOf(secretKey, pinsOf(rollouts));
    // A key that a restored backup awaits has been lost, which is not the same as deleted.
    const isAbsent = needs.get(secretKey) === 'Optional' && versions[0] !== awaitedVersion;
    if (!secret || value === undefined) return isAbsent ? [[secretKey, absentVersion]] : [];
    for (const version of versions) {
      if (version === secret.version || value === (await readCopy(secrets, secretKey, version)))
        return [[secretKey, version]];
    }
    const copy = pinnedCopyName(secretKey, secret.version);
    await content.put(markerOf(copy));
    await secrets.put({ name: copy, data: { value } });
    return [[secretKey, secret.version]];
  };
  return Object.fromEntries((await pLimit(16).map(keys, pin)).flat());
}

export const pinsOf = (rollouts: readonly Rollout[]): SecretPins[] => rollouts.map(({ spec }) => spec.secrets ?? {});
