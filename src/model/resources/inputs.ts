// A revision refers to Secrets and to the labels of clusters. These are its inputs. Each is pinned, so that an edit
// of one reaches a cluster only when the edit has been rolled out to it.
import { z } from 'zod';
import { selector } from '../expressions/selector.ts';
import { digestOfJson } from '../values/digest.ts';
import { type Labels, labels } from '../values/labels.ts';
import type { SecretKeyRef } from './secret.ts';

/** The inputs that one part of a revision reads, such as a release's values or one of its overrides. */
export const inputUse = z.strictObject({
  selector: selector.optional().describe('The clusters that this part applies to. Default all.'),
  expressions: z.array(z.string()).optional().describe('The CEL in its placeholders.'),
  secrets: z.array(z.string()).optional().describe('The keys of Secrets that it reads, each as NAME/KEY.'),
});
export type InputUse = z.infer<typeof inputUse>;

export const readsLabels = (uses: readonly InputUse[] = []): boolean =>
  uses.some(({ selector, expressions = [] }) => selector !== undefined || expressions.length > 0);

export const secretKeysOf = (uses: readonly InputUse[] = []): string[] => [
  ...new Set(uses.flatMap(({ secrets = [] }) => secrets)),
];

/** For each NAME/KEY, the version of the Secret from which that key is read. */
export const secretPins = z.record(z.string(), z.string());
export type SecretPins = z.infer<typeof secretPins>;

export const formatSecretKey = ({ name, key }: SecretKeyRef): string => `${name}/${key}`;

export function parseSecretKey(text: string): SecretKeyRef {
  const [name = '', key = ''] = text.split('/');
  return { name, key };
}

/** A key with this version is pinned to whatever value it is next found to have. */
export const awaitedVersion = 'awaited';

const copyPrefix = 'sluice-pinned.';

/**
 * Returns the name of the Secret in which Sluice keeps a pinned value, so that it outlives an edit of the user's
 * Secret.
 */
export const pinnedCopyName = (secretKey: string, version: string): string =>
  copyPrefix + digestOfJson([secretKey, version]).slice(-32);

export const pinnedCopiesOf = (pins: SecretPins = {}): string[] =>
  Object.entries(pins).map(([secretKey, version]) => pinnedCopyName(secretKey, version));

export const isPinnedCopyName = (name: string): boolean => name.startsWith(copyPrefix);

export const labelSnapshot = z.strictObject({
  revision: z.int().describe('It holds for this revision and later ones, up to the next snapshot.'),
  labels,
});
export type LabelSnapshot = z.infer<typeof labelSnapshot>;

export const labelEdit = z.strictObject({
  revision: z.int().describe('The Rollout that carries it.'),
  fingerprint: z.string().describe('That of the Rollout. This record is written first, and is void without it.'),
  set: labels,
  removed: z.array(z.string()),
});
export type LabelEdit = z.infer<typeof labelEdit>;

export type LabelChanges = Pick<LabelEdit, 'set' | 'removed'>;

export const keysChangedBy = ({ set, removed }: LabelChanges): string[] => [...Object.keys(set), ...removed];

export const withLabelChanges = (before: Labels, { set, removed }: LabelChanges): Labels =>
  Object.fromEntries(Object.entries({ ...before, ...set }).filter(([key]) => !removed.includes(key)));

/** Returns the changes that give each of `keys` the value that it has in `after`. */
export const labelChangesTo = (after: Labels, keys: readonly string[]): LabelChanges => ({
  set: Object.fromEntries(Object.entries(after).filter(([key]) => keys.includes(key))),
  removed: keys.filter((key) => !Object.hasOwn(after, key)),
});
