// Reads Secrets at the versions that a revision has pinned, from the copies that the controller keeps of them.
import {
  absentVersion,
  awaitedVersion,
  formatSecretKey,
  pinnedCopyName,
  type SecretPins,
} from '../model/resources/inputs.ts';
import type { SecretReader } from '../model/resources/secret.ts';

export interface SecretVersions {
  /** The versions that the cluster is to be rendered from. */
  readonly current: SecretPins;
  /** The versions that each of the change's rollouts has pinned, oldest first. */
  readonly all: readonly SecretPins[];
}

export const readCopy = async (
  secrets: SecretReader,
  secretKey: string,
  version: string,
): Promise<string | undefined> => (await secrets.get(pinnedCopyName(secretKey, version)))?.data.value;

/** Lists the versions of one key among `pins`, newest first. */
export const versionsOf = (secretKey: string, pins: readonly SecretPins[]): string[] => [
  ...new Set(pins.toReversed().flatMap((each) => each[secretKey] ?? [])),
];

/** `otherValues` reads the store once for each version of a key but the current one, so it gives only the newest few. */
const mostOtherValues = 3;

/** Returns a reader that gives each pinned key at its pinned version, and any other key as it is now. */
export function pinnedReader(secrets: SecretReader, { current, all }: SecretVersions): SecretReader {
  return {
    async otherValues(name, key) {
      const secretKey = formatSecretKey({ name, key });
      const others = versionsOf(secretKey, all).filter((version) => version !== current[secretKey]);
      const values = others.slice(0, mostOtherValues).map((version) => readCopy(secrets, secretKey, version));
      return (await Promise.all(values)).filter((value) => value !== undefined);
    },
    async get(name, key) {
      const secret = await secrets.get(name);
      if (key === undefined) return secret;
      const secretKey = formatSecretKey({ name, key });
      const version = current[secretKey];
      if (version === absentVersion) return undefined;
      // Even an optional key must not be rendered without its value only because a backup did not hold that.
      if (version === awaitedVersion && secret?.data[key] === undefined)
        throw new Error(`there is no key "${key}" in Secret ${name}`);
      if (version === undefined || version === awaitedVersion || version === secret?.version) return secret;
      const value = await readCopy(secrets, secretKey, version);
      if (value !== undefined) return { name, version, data: { [key]: value } };
      const copy = pinnedCopyName(secretKey, version);
      throw new Error(
        `the earlier value of key "${key}" in Secret ${name} was kept as Secret ${copy}, which is missing`,
      );
    },
  };
}
