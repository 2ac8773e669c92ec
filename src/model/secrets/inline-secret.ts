import { scrypt, scryptSync } from 'node:crypto';
import { lastAppliedAnnotation, type Secret } from '../resources/secret.ts';
import { canonicalJson, digestOf } from '../values/digest.ts';
import { isMapping, type Mapping } from '../values/merge.ts';

/*
 * An inline Secret is a Kubernetes Secret that is written among an Addon's manifests. Its data is kept in the secret
 * store, under a name that is derived from the data, and the manifest has that name in `storedData`. So the data
 * cannot be edited in place: other data has another name, which makes a new revision.
 */

const prefix = 'sluice-inline.';
const key = 'fields';

export const isInlineSecretName = (name: string): boolean => name.startsWith(prefix);

export const inlineSecretNamesIn = (text: string): string[] => text.match(/sluice-inline\.[0-9a-f]{32}/g) ?? [];

/**
 * Returns the marker of an inline Secret, which is stored as content before the Secret is. Housekeeping removes the
 * Secret only after the marker has been swept. So an `apply` in progress has as long to refer to the Secret as it has
 * to refer to a chart.
 */
export const markerOf = (name: string): Buffer => Buffer.from(name);

const hashBytes = 16;

/** Caches names by a fast digest of the data, because a hub's webhook and API see the same Addons again and again. */
const knownNames = new Map<string, string>();

/** The name is shown to those who may not see the data, so the hash is one that makes guessing passwords slow. */
function nameFor(text: string): string {
  const name = knownNames.get(digestOf(text)) ?? prefix + scryptSync(text, prefix, hashBytes).toString('hex');
  knownNames.set(digestOf(text), name);
  return name;
}

/**
 * Checks that `name` is derived from `text`. The hash runs off the main thread, so that the leader goes on renewing its
 * Lease.
 */
const isNamed = (text: string, name: string): Promise<boolean> =>
  new Promise((resolve, reject) =>
    scrypt(text, prefix, hashBytes, (error, hash) =>
      error ? reject(error) : resolve(prefix + hash.toString('hex') === name),
    ),
  );

/** Replaces each Secret in `value`, at any depth. Parts that hold no Secret are not copied. */
function mapSecrets(value: unknown, change: (secret: Mapping) => Mapping, isSecret = false): unknown {
  if (Array.isArray(value)) {
    const items = value.map((item) => mapSecrets(item, change, isSecret));
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  if (!isMapping(value)) return value;
  if (isSecret || value.kind === 'Secret') return change(value);
  // An API server leaves the kind out of a typed list's items.
  const isSecretList = value.kind === 'SecretList';
  const fields = Object.entries(value).map(
    ([field, part]) => [field, mapSecrets(part, change, isSecretList && field === 'items')] as const,
  );
  return fields.every(([field, part]) => part === value[field]) ? value : Object.fromEntries(fields);
}

const withAnnotations = (object: Mapping, annotations: Mapping): Mapping => ({
  ...object,
  metadata: { ...Object(object.metadata), annotations },
});

/** The part of an Addon's `manifests` entry that can hold a Secret. */
export interface ManifestEntry {
  readonly inline?: unknown;
  readonly stored?: { readonly content: string };
  readonly overrides?: readonly ManifestEntry[];
}

/** Changes an entry's own source, and each of its overrides. */
export function mapSources<Entry extends ManifestEntry>(entry: Entry, change: (source: Entry) => Entry): Entry {
  const { overrides, ...own } = entry;
  if (!overrides) return change(entry);
  return { ...change(own as Entry), overrides: overrides.map((override) => change(override as Entry)) };
}

/** Takes the data out of inline Secrets, and collects what must be stored in its place. */
export class InlineSecretSplitter {
  /** New content, by digest. */
  readonly content = new Map<string, Buffer>();
  readonly #replaced = new Set<string>();
  readonly #secrets = new Map<string, Secret>();
  readonly #read: (digest: string) => Buffer | undefined;

  /** `read` returns stored content by digest. Content that it does not have is left as it is. */
  constructor(read: (digest: string) => Buffer | undefined) {
    this.#read = read;
  }

  get secrets(): Secret[] {
    return [...this.#secrets.values()];
  }

  /** Returns `content` without what has been replaced, and with the new content. */
  inPlaceOf(content: ReadonlyMap<string, Buffer>): Map<string, Buffer> {
    return new Map([...content, ...this.content].filter(([digest]) => !this.#replaced.has(digest)));
  }

  /** Returns `value` itself if it holds no Secret's data. */
  split<Value>(value: Value): Value {
    return mapSecrets(value, (secret) => this.#splitSecret(secret)) as Value;
  }

  /** Returns `entry` itself if it holds no Secret's data. */
  splitEntry<Entry extends ManifestEntry>(entry: Entry): Entry {
    const { stored } = entry;
    if (!stored) return this.split(entry);
    const objects = this.readJson(stored.content);
    const split = this.split(objects);
    return split === objects
      ? entry
      : { ...entry, stored: { ...stored, content: this.replace(stored.content, split) } };
  }

  /** Returns undefined for content that is missing or is not JSON. The driver reports such content when it delivers. */
  readJson(digest: string): unknown {
    const text = this.#read(digest)?.toString();
    try {
      return text && JSON.parse(text);
    } catch {
      return undefined;
    }
  }

  /** Returns the digest of `value`, which is to be stored in place of the content `digest`. */
  replace(digest: string, value: unknown): string {
    this.#replaced.add(digest);
    return this.#keep(Buffer.from(canonicalJson(value)));
  }

  #keep(bytes: Buffer): string {
    this.content.set(digestOf(bytes), bytes);
    return digestOf(bytes);
  }

  #splitSecret(secret: Mapping): Mapping {
    const { data, stringData, ...rest } = secret;
    // `kubectl get` prints this annotation, which holds a second copy of the data.
    const { [lastAppliedAnnotation]: lastApplied, ...annotations } = Object(Object(secret.metadata).annotations);
    const isEmpty = (field: unknown): boolean => !field || canonicalJson(field) === '{}';
    if ([data, stringData, lastApplied].every(isEmpty)) return secret;
    // The Secret's name is hashed with its data, so that the stored names do not reveal that two Secrets share a
    // password.
    const fields = { name: Object(secret.metadata).name, data, stringData, lastApplied };
    const text = Buffer.from(canonicalJson(fields)).toString('base64');
    const name = nameFor(text);
    this.#secrets.set(name, { name, data: { [key]: text } });
    this.#keep(markerOf(name));
    return { ...(lastApplied === undefined ? rest : withAnnotations(rest, annotations)), storedData: name };
  }
}

/** The secret store does not have the data of an inline Secret as it was stored. */
export class MissingInlineSecret extends Error {}

/** Puts the data back into the inline Secrets of `value`, exactly as it was written. Throws MissingInlineSecret. */
export async function joinInlineSecrets<Value>(
  value: Value,
  secrets: { get(name: string): Promise<Secret | undefined> },
): Promise<Value> {
  const found = new Map<unknown, { text: string; isIntact: boolean }>();
  for (const name of new Set(inlineSecretNamesIn(JSON.stringify(value)))) {
    const text = (await secrets.get(name))?.data[key];
    if (text !== undefined) found.set(name, { text, isIntact: await isNamed(text, name) });
  }
  return mapSecrets(value, (secret) => {
    const { storedData, ...rest } = secret;
    if (storedData === undefined) return secret;
    const stored = found.get(storedData);
    if (!stored?.isIntact) {
      throw new MissingInlineSecret(
        `the data of Secret ${Object(secret.metadata).name} was stored as ${storedData}, which ${stored ? 'has been edited' : 'is missing'}; apply the files that have this data again`,
      );
    }
    const { name: _, lastApplied, ...fields } = JSON.parse(Buffer.from(stored.text, 'base64').toString());
    const annotations = { ...Object(secret.metadata).annotations, [lastAppliedAnnotation]: lastApplied };
    return { ...(lastApplied === undefined ? rest : withAnnotations(rest, annotations)), ...fields };
  }) as Value;
}
