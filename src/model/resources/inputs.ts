// A revision refers to Secrets, and to the labels and variables of clusters. These are its inputs. Each is pinned, so
// that an edit of one reaches a cluster only when the edit has been rolled out to it.
import { z } from 'zod';
import type { Labelled } from '../expressions/expression.ts';
import { selector } from '../expressions/selector.ts';
import { digestOfJson, sameJson } from '../values/digest.ts';
import { labels } from '../values/labels.ts';
import { recordedVars } from '../values/vars.ts';
import type { SecretKeyRef } from './secret.ts';

/** The inputs that one part of a revision reads, such as a release's values or one of its overrides. */
export const inputUse = z.strictObject({
  selector: selector.optional().describe('The clusters that this part applies to. Default all.'),
  expressions: z.array(z.string()).optional().describe('The CEL in its placeholders.'),
  secrets: z
    .array(z.string())
    .optional()
    .describe('The keys of Secrets that it reads, each as NAME/KEY. NAME may have placeholders.'),
  optionalSecrets: z.array(z.string()).optional().describe('Those that need not exist, in the same form.'),
});
export type InputUse = z.infer<typeof inputUse>;

export const readsLabels = (uses: readonly InputUse[] = []): boolean =>
  uses.some(({ selector, expressions = [] }) => selector !== undefined || expressions.length > 0);

/** For each NAME/KEY, the version of the Secret from which that key is read. */
export const secretPins = z.record(z.string(), z.string());
export type SecretPins = z.infer<typeof secretPins>;

export const formatSecretKey = ({ name, key }: SecretKeyRef): string => `${name}/${key}`;

export function parseSecretKey(text: string): SecretKeyRef {
  // A placeholder in the name may have a slash of its own.
  const slash = text.lastIndexOf('/');
  return { name: text.slice(0, slash), key: text.slice(slash + 1) };
}

/** A key with this version is pinned to whatever value it is next found to have. */
export const awaitedVersion = 'awaited';

/** An optional key has this version while it does not exist, so that creating it is an edit like any other. */
export const absentVersion = 'absent';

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
  vars: recordedVars.optional(),
});
export type LabelSnapshot = z.infer<typeof labelSnapshot>;

export const labelEdit = z.strictObject({
  revision: z.int().describe('The Rollout that carries it.'),
  fingerprint: z.string().describe('That of the Rollout. This record is written first, and is void without it.'),
  set: labels,
  removed: z.array(z.string()),
  vars: z.strictObject({ set: recordedVars, removed: z.array(z.string()) }).optional(),
});
export type LabelEdit = z.infer<typeof labelEdit>;

/** The labels and variables of one cluster. */
export type ClusterData = Pick<Labelled, 'labels' | 'vars'>;

export type ClusterChanges = Pick<LabelEdit, 'set' | 'removed' | 'vars'>;

/** The names of some labels and variables. */
export interface ClusterKeys {
  readonly labels: readonly string[];
  readonly vars: readonly string[];
}

interface Changes<Value> {
  set: Record<string, Value>;
  removed: string[];
}

const keysOf = (changes: Changes<unknown> | undefined): string[] =>
  changes ? [...Object.keys(changes.set), ...changes.removed] : [];

export const keysChangedBy = (changes: ClusterChanges | undefined): ClusterKeys => ({
  labels: keysOf(changes),
  vars: keysOf(changes?.vars),
});

export const unionOfKeys = (all: readonly ClusterKeys[]): ClusterKeys => ({
  labels: [...new Set(all.flatMap((keys) => keys.labels))].sort(),
  vars: [...new Set(all.flatMap((keys) => keys.vars))].sort(),
});

/** Names each key so that a label and a variable of one name differ, such as `label size`. */
export const describeKeys = (keys: Partial<ClusterKeys> = {}): string[] => [
  ...(keys.labels ?? []).map((key) => `label ${key}`),
  ...(keys.vars ?? []).map((key) => `variable ${key}`),
];

const differing = (before: Record<string, unknown> = {}, after: Record<string, unknown> = {}): string[] =>
  Object.keys({ ...before, ...after }).filter(
    (key) => Object.hasOwn(before, key) !== Object.hasOwn(after, key) || !sameJson(before[key], after[key]),
  );

export const differingKeys = (before: ClusterData, after: ClusterData): ClusterKeys => ({
  labels: differing(before.labels, after.labels),
  vars: differing(before.vars, after.vars),
});

const applied = <Value>(before: Record<string, Value>, { set, removed }: Changes<Value>): Record<string, Value> =>
  Object.fromEntries(Object.entries({ ...before, ...set }).filter(([key]) => !removed.includes(key)));

export const withChanges = (before: ClusterData, changes: ClusterChanges): ClusterData => ({
  labels: applied(before.labels, changes),
  vars: changes.vars ? applied(before.vars ?? {}, changes.vars) : before.vars,
});

const changesOfKeys = <Value>(after: Record<string, Value>, keys: readonly string[]): Changes<Value> => ({
  set: Object.fromEntries(Object.entries(after).filter(([key]) => keys.includes(key))),
  removed: keys.filter((key) => !Object.hasOwn(after, key)),
});

/** Returns the changes that give each of `keys` the value that it has in `after`. */
export const changesTo = (after: ClusterData, keys: ClusterKeys): ClusterChanges => ({
  ...changesOfKeys(after.labels, keys.labels),
  vars: keys.vars.length > 0 ? changesOfKeys(after.vars ?? {}, keys.vars) : undefined,
});
