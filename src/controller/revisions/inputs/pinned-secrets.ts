// Sluice keeps a copy of each pinned value of a Secret, so that a cluster can stay on it, or return to it, after an edit.
import pLimit from 'p-limit';
import {
  awaitedVersion,
  formatSecretKey,
  parseSecretKey,
  pinnedCopyName,
  type SecretPins,
} from '../../../model/resources/inputs.ts';
import type { Rollout } from '../../../model/resources/rollout.ts';
import type { SecretReader } from '../../../model/resources/secret.ts';
import { markerOf } from '../../../model/secrets/inline-secret.ts';
import type { ContentStore, SecretStore } from '../../../store/contract.ts';

export interface SecretVault {
  readonly secrets: Pick<SecretStore, 'get' | 'put'>;
  readonly content: ContentStore;
}

const readCopy = async (secrets: SecretReader, secretKey: string, version: string): Promise<string | undefined> =>
  (await secrets.get(pinnedCopyName(secretKey, version)))?.data.value;

/** Newest first. */
const versionsOf = (secretKey: string, rollouts: readonly Rollout[]): string[] => [
  ...new Set(rollouts.toReversed().flatMap(({ spec }) => spec.secrets?.[secretKey] ?? [])),
];

/** Each costs a read of the store whenever a cluster is unhealthy. */
const mostOtherValues = 3;

/** Gives each pinned key at its pinned version, and any other as it is now. `rollouts` are oldest first. */
export function pinnedReader(secrets: SecretReader, pins: SecretPins, rollouts: readonly Rollout[]): SecretReader {
  return {
    async otherValues(name, key) {
      const secretKey = formatSecretKey({ name, key });
      const others = versionsOf(secretKey, rollouts).filter((version) => version !== pins[secretKey]);
      const values = others.slice(0, mostOtherValues).map((version) => readCopy(secrets, secretKey, version));
      return (await Promise.all(values)).filter((value) => value !== undefined);
    },
    async get(name, key) {
      const secret = await secrets.get(name);
      if (key === undefined) return secret;
      const secretKey = formatSecretKey({ name, key });
      const version = pins[secretKey] ?? awaitedVersion;
      if (version === awaitedVersion || version === secret?.version) return secret;
      const value = await readCopy(secrets, secretKey, version);
      if (value !== undefined) return { name, version, data: { [key]: value } };
      const copy = pinnedCopyName(secretKey, version);
      throw new Error(
        `the earlier value of key "${key}" in Secret ${name} was kept as Secret ${copy}, which is missing`,
      );
    },
  };
}

/**
 * Pins each of `keys` as it is now, and keeps a copy. A value that one of `rollouts` has pinned keeps that version,
 * so neither an edit of another key nor a revert counts as a new value. A key that does not exist is left out.
 */
export async function pinSecrets(
  keys: readonly string[],
  rollouts: readonly Rollout[],
  vault: SecretVault,
): Promise<SecretPins> {
  const { secrets, content } = vault;
  const names = new Set(keys.map((each) => parseSecretKey(each).name));
  const present = new Map(await pLimit(16).map(names, async (name) => [name, await secrets.get(name)] as const));
  const pin = async (secretKey: string): Promise<[string, string][]> => {
    const { name, key } = parseSecretKey(secretKey);
    const secret = present.get(name);
    const value = secret?.data[key];
    if (!secret || value === undefined) return [];
    for (const version of versionsOf(secretKey, rollouts)) {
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
