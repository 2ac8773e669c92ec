import { z } from 'zod';
import type { ChangeKind } from '../changes/kind.ts';
import type { Problem } from '../model/reporting/errors.ts';
import type { Finding } from '../model/reporting/reason.ts';
import { suggest } from '../model/reporting/wording.ts';
import { contentType } from '../model/resources/content.ts';
import { authoredMetadata, userMetadata } from '../model/resources/metadata.ts';
import { apiVersion, type FieldPath, newResource, type ResourceType } from '../model/resources/resource.ts';
import type { Secret } from '../model/resources/secret.ts';
import { check } from '../model/validation/schema-errors.ts';
import { isMapping, type Mapping } from '../model/values/merge.ts';
import type { SourceFiles } from '../sources/source.ts';
import type { LoadedBundle, LoadedResource } from './bundle.ts';
import { ContentParts } from './content.ts';
import type { Conversion, DocumentConverter } from './converter.ts';
import { type Entry, parseFile, problemIn } from './documents.ts';
import { absolutePath, listFiles } from './files.ts';
import { Gathered } from './local/local-files.ts';
import { roundedInline } from './local/manifests.ts';
import { secretDocument, secretOf } from './secret.ts';
import { userTypes } from './user-types.ts';

export interface LoadOptions {
  readonly kinds: readonly ChangeKind[];
  readonly converters?: readonly DocumentConverter[];
}

/** Reads files into resources. It does not stop at a mistake, so that one run shows them all. */
export async function load(source: SourceFiles, options: LoadOptions): Promise<LoadedBundle> {
  const { kinds } = options;
  const files = await listFiles(source);
  const parsed = await Promise.all(files.map(async (file) => ({ file, ...(await parseFile(file)) })));
  const all = parsed.flatMap(({ entries }) => entries);
  const loader = new Loader(options, new Gathered(all, source));
  const declares = ({ entries }: { entries: Entry[] }): boolean =>
    entries.some(
      ({ value }) =>
        /sluice/.test(JSON.stringify(Object(value).apiVersion)) ||
        kinds.some(({ type }) => type.kind === Object(value).kind),
    );
  // A folder may hold values and manifests too. Which they are is known once the resources have been read.
  for (const { file, entries, problems } of [...parsed.filter(declares), ...parsed.filter((each) => !declares(each))]) {
    if (file.found && !declares({ entries }) && loader.gathered.usedFiles.has(absolutePath(source.tree, file.name)))
      continue;
    loader.problems.push(...problems);
    for (const entry of entries) await loader.take(entry, file.folder);
  }
  await loader.finish();
  const { resources, secrets, problems, findings, gathered } = loader;
  for (const { source: part, message } of await loader.parts.joinInto(gathered.content))
    problems.push(problemIn(part, { path: [], message }));
  if (resources.length + secrets.length + gathered.content.size + problems.length === 0) {
    problems.push({ message: `there are no resources in ${source.paths.join(', ')}` });
  }
  return { resources, secrets, problems, findings, content: gathered.content };
}

export const documentOf = (spec: z.ZodType) =>
  z.strictObject({
    apiVersion: z.literal(apiVersion),
    kind: z.string(),
    metadata: authoredMetadata,
    spec,
    status: z.unknown().optional(),
  });

class Loader {
  readonly resources: LoadedResource[] = [];
  readonly secrets: Secret[] = [];
  readonly problems: Problem[] = [];
  readonly findings: Finding[] = [];
  readonly gathered: Gathered;
  readonly parts = new ContentParts<Entry>();
  readonly #known: { type: ResourceType; kind?: ChangeKind; schema: ReturnType<typeof documentOf> }[];
  readonly #firstSeen = new Map<string, Entry>();
  readonly #configMaps: Entry[] = [];
  readonly #secrets: Entry[] = [];
  /** The documents of other tools, by the converter that recognizes them. */
  readonly #foreign: Map<DocumentConverter, Entry[]>;

  constructor({ kinds, converters = [] }: LoadOptions, gathered: Gathered) {
    this.#foreign = new Map(converters.map((converter) => [converter, []]));
    this.gathered = gathered;
    this.#known = userTypes(kinds).map((type) => {
      const kind = kinds.find((each) => each.type === type);
      return { type, kind, schema: documentOf(kind?.authored?.spec ?? type.spec) };
    });
  }

  async take(entry: Entry, folder: string): Promise<void> {
    const { value } = entry;
    const nested = nestedIdentifier(value);
    if (nested) {
      this.#report(entry, nested, 'must be text, not a mapping or a list');
    } else if (!isMapping(value)) {
      this.#report(
        entry,
        [],
        'expected a resource, with apiVersion, kind and metadata; several go in a List or between ---',
      );
    } else if (value.kind === 'ConfigMap') {
      this.#configMaps.push(entry);
    } else if (!this.#keepIfForeign(entry, value) && this.#isFirst(entry)) {
      if (value.kind === 'Secret') this.#takeSecret(entry);
      else if (value.kind === contentType.kind) this.#takePart(entry, value);
      else await this.#takeResource(entry, value, folder);
    }
  }

  /** What is known only once every document has been taken. */
  async finish(): Promise<void> {
    const conversions = await this.#convert();
    this.secrets.push(...this.gathered.secrets.values());
    // A converter that refused a document may not have got as far as that document's ConfigMaps.
    if (conversions.some(({ problems }) => problems.length > 0)) return;
    const isUsed = (each: Entry) =>
      this.gathered.configMaps.isUsed(each) || conversions.some(({ used }) => used.has(each));
    for (const entry of this.#configMaps.filter((each) => !isUsed(each)))
      this.#report(
        entry,
        ['kind'],
        'no valuesFrom in these files names it; to deliver it, list it under the manifests of an Addon',
      );
  }

  /** Returns whether a converter recognizes the document. */
  #keepIfForeign(entry: Entry, value: Mapping): boolean {
    const [, entries] = [...this.#foreign].find(([converter]) => converter.recognizes(value)) ?? [];
    entries?.push(entry);
    return entries !== undefined;
  }

  async #convert(): Promise<Conversion[]> {
    const conversions: Conversion[] = [];
    for (const [converter, entries] of this.#foreign) {
      if (entries.length === 0) continue;
      const conversion = await converter.convert(entries, {
        referable: [...this.#configMaps, ...this.#secrets],
        resources: this.resources.flatMap(({ valid, resource }) => (valid ? resource : [])),
      });
      this.problems.push(...conversion.problems);
      this.findings.push(...conversion.findings);
      for (const entry of conversion.entries) await this.take(entry, '.');
      conversions.push(conversion);
    }
    return conversions;
  }

  #report(entry: Entry, path: FieldPath, message: string): void {
    this.problems.push(problemIn(entry, { path, message }));
  }

  #isFirst(entry: Entry): boolean {
    const { kind, metadata } = Object(entry.value);
    const title = `${kind}/${metadata?.name}`;
    const first = typeof metadata?.name === 'string' ? this.#firstSeen.get(title) : undefined;
    if (!first) return this.#firstSeen.set(title, entry) !== undefined;
    const message = `duplicate: it is also declared at ${first.file}:${first.lineOf(['metadata', 'name'])}; rename or remove one`;
    this.#report(entry, ['metadata', 'name'], message);
    return false;
  }

  #takePart(entry: Entry, value: Mapping): void {
    for (const { path, message } of this.parts.add(entry, value)) this.#report(entry, path, message);
  }

  /** Without the spelling of its values, which must not be shown. */
  #takeSecret(entry: Entry): void {
    this.#secrets.push(entry);
    const { value, mistakes = [] } = check(secretDocument, entry.value);
    for (const { path, message } of mistakes) this.#report(entry, path, message);
    if (value) this.secrets.push(secretOf(value));
  }

  async #takeResource(entry: Entry, written: Mapping, folder: string): Promise<void> {
    const known = this.#known.find(({ type }) => type.kind === written.kind);
    if (!known) {
      this.#report(entry, ['kind'], unknownKind(written.kind, [...this.#known.map(({ type }) => type.kind), 'Secret']));
      return;
    }
    const before = this.problems.length;
    written.spec ??= {};
    const { value, mistakes = [] } = check(known.schema, written, entry.spelling);
    for (const { path, message } of mistakes) this.#report(entry, path, message);
    for (const { path, message } of known.kind?.hasManifests ? roundedInline(entry) : [])
      this.#report(entry, path, message);
    const owner = [known.type.kind, String(Object(written.metadata).name)];
    const files = this.gathered.filesBeside(folder, owner, (at, message) =>
      this.#report(entry, ['spec', ...at], message),
    );
    const resolving = known.kind?.authored?.readFiles(value?.spec ?? written.spec, files);
    // A spec with mistakes is resolved only to find those in its local inputs too, and may be beyond that.
    const spec = (await (value ? resolving : resolving?.catch(() => undefined))) ?? value?.spec ?? written.spec;
    const metadata = value
      ? userMetadata(value.metadata)
      : { name: String(Object(written.metadata).name), labels: Object(written.metadata).labels };
    this.resources.push({
      type: known.type,
      resource: newResource(known.type, metadata, spec),
      valid: this.problems.length === before,
      problemAt: (mistake) => problemIn(entry, mistake),
    });
    if (known.kind) this.findings.push(...numberFindings(entry));
  }
}

/** These are read, and quoted in messages, before any schema has seen them. */
const nestedIdentifier = (value: unknown): FieldPath | undefined =>
  [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']].find(
    (path) => path.reduce((parent, key) => Object(parent)[key], value) instanceof Object,
  );

function unknownKind(kind: unknown, known: string[]): string {
  if (typeof kind !== 'string') return `is required; the choices are ${known.join(', ')}`;
  if (kind === 'Rollout' || kind === 'Delivery') return `a ${kind} is written by Sluice, and cannot be applied`;
  return `unknown kind "${kind}"; ${suggest(kind, known)}`;
}

/** Numbers such as 1.30, which are not what they look like. */
const numberFindings = (entry: Entry): Finding[] =>
  entry
    .numbers()
    .filter(({ written }) => /^\d+\.\d+0$/.test(written))
    .map(({ path, written }) => ({
      severity: 'Warning',
      code: 'UnquotedVersion',
      object: `${entry.file}:${entry.lineOf(path)}`,
      message: `YAML reads ${written} as the number ${Number(written)}. If it is a version, write "${written}".`,
    }));
