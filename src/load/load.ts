import { z } from 'zod';
import type { ChangeKind } from '../changes/kind.ts';
import type { Problem } from '../model/reporting/errors.ts';
import type { Finding } from '../model/reporting/reason.ts';
import { suggest } from '../model/reporting/wording.ts';
import { contentType } from '../model/resources/content.ts';
import { authoredMetadata, userMetadata } from '../model/resources/metadata.ts';
import { apiVersion, type FieldPath, newResource, type ResourceType } from '../model/resources/resource.ts';
import type { Secret } from '../model/resources/secret.ts';
import { markerOf } from '../model/secrets/inline-secret.ts';
import { encryptedPart } from '../model/secrets/sops.ts';
import { check } from '../model/validation/schema-errors.ts';
import { isMapping, type Mapping } from '../model/values/merge.ts';
import type { FileTree, SourceFiles } from '../sources/source.ts';
import type { LoadedBundle, LoadedResource } from './bundle.ts';
import { ContentParts } from './content.ts';
import type { Conversion, DocumentConverter } from './converter.ts';
import { type ParsedDocument, parseFile, problemInDocument } from './documents.ts';
import { EncryptedMistake, refuseEncryptedName } from './encrypted/decryption.ts';
import { absolutePath, listFiles } from './files.ts';
import { LocalFileReader } from './local/local-files.ts';
import { roundedInline } from './local/manifests.ts';
import { secretDocument, secretOf } from './secret.ts';
import { userTypes } from './user-types.ts';

export interface LoadOptions {
  readonly kinds: readonly ChangeKind[];
  readonly converters?: readonly DocumentConverter[];
}

/** Reads the files of a source into a bundle. Mistakes go into its `problems`, so that one run shows them all. */
export async function load(source: SourceFiles, options: LoadOptions): Promise<LoadedBundle> {
  const { kinds } = options;
  const files = await listFiles(source);
  const parsed = await Promise.all(
    files.map(async (file) => ({ file, ...(await parseFile(file, { keepsEncrypted: true })) })),
  );
  const all = parsed.flatMap(({ documents }) => documents);
  const loader = new Loader(options, new LocalFileReader(all, source));
  const hasResources = ({ documents }: { documents: ParsedDocument[] }): boolean =>
    documents.some(
      ({ value }) =>
        /sluice/.test(JSON.stringify(Object(value).apiVersion)) ||
        kinds.some(({ type }) => type.kind === Object(value).kind),
    );
  // A folder may hold values files and manifests too. The resources name those, and so are read first.
  for (const { file, documents, problems } of [
    ...parsed.filter(hasResources),
    ...parsed.filter((each) => !hasResources(each)),
  ]) {
    if (
      file.found &&
      !hasResources({ documents }) &&
      loader.localFiles.usedFiles.has(absolutePath(source.tree, file.name))
    )
      continue;
    if (file.found && problems.length === 0 && documents.length > 0 && documents.every(isPlainMapping)) {
      loader.reportUnused(file.name);
      continue;
    }
    loader.problems.push(...problems);
    for (const document of documents)
      await loader.add(document, file.folder).catch((error) => loader.reportEncrypted(error));
  }
  await loader.finish(source.tree);
  const { resources, secrets, problems, findings, localFiles } = loader;
  const { undecrypted, ...decrypted } = await localFiles.decryption.finish();
  secrets.push(...decrypted.secrets);
  problems.push(...decrypted.problems);
  for (const { name } of decrypted.secrets) localFiles.keep(markerOf(name));
  for (const { source: part, message } of await loader.parts.joinInto(localFiles.content))
    problems.push(problemInDocument(part, { path: [], message }));
  if (resources.length + secrets.length + localFiles.content.size + problems.length === 0) {
    problems.push({ message: `there are no resources in ${source.paths.join(', ')}` });
  }
  return { resources, secrets, problems, findings, content: localFiles.content, undecrypted };
}

/** Returns whether a document has none of the fields of a resource, as is usual for values and other tools' settings. */
const isPlainMapping = ({ value }: ParsedDocument): boolean =>
  isMapping(value) && ['apiVersion', 'kind', 'metadata', 'spec'].every((field) => !(field in value));

export const documentSchemaOf = (spec: z.ZodType) =>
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
  readonly localFiles: LocalFileReader;
  readonly parts = new ContentParts<ParsedDocument>();
  readonly #schemas: { type: ResourceType; kind?: ChangeKind; schema: ReturnType<typeof documentSchemaOf> }[];
  readonly #firstSeen = new Map<string, ParsedDocument>();
  readonly #configMaps: ParsedDocument[] = [];
  readonly #secrets: ParsedDocument[] = [];
  /** The documents of other tools, by the converter that recognizes them. */
  readonly #foreign: Map<DocumentConverter, ParsedDocument[]>;

  constructor({ kinds, converters = [] }: LoadOptions, localFiles: LocalFileReader) {
    this.#foreign = new Map(converters.map((converter) => [converter, []]));
    this.localFiles = localFiles;
    this.#schemas = userTypes(kinds).map((type) => {
      const kind = kinds.find((each) => each.type === type);
      return { type, kind, schema: documentSchemaOf(kind?.authored?.spec ?? type.spec) };
    });
  }

  /** Throws EncryptedMistake. */
  async add(document: ParsedDocument, folder: string): Promise<void> {
    const { value } = document;
    refuseEncryptedResource(document);
    const nested = nestedIdentifier(value);
    if (nested) {
      this.#report(document, nested, 'must be text, not a mapping or a list');
    } else if (!isMapping(value)) {
      this.#report(
        document,
        [],
        'expected a resource, with apiVersion, kind and metadata; several go in a List or between ---',
      );
    } else if (value.kind === 'ConfigMap') {
      this.#configMaps.push(document);
    } else if (!this.#keepIfForeign(document, value) && this.#claimName(document)) {
      if (value.kind === 'Secret') await this.#addSecret(document);
      else if (value.kind === contentType.kind) this.#addContentPart(document, value);
      else await this.#addResource(document, value, folder);
    }
  }

  /**
   * Converts the documents of other tools, and reports unused ConfigMaps. Call it once every document has been added.
   */
  async finish(tree: FileTree): Promise<void> {
    const conversions = await this.#convert(tree);
    this.secrets.push(...this.localFiles.secrets.values());
    // A converter that refused a document may not have got as far as that document's ConfigMaps.
    if (conversions.some(({ problems }) => problems.length > 0)) return;
    const isUsed = (each: ParsedDocument) =>
      this.localFiles.configMaps.isUsed(each) || conversions.some(({ used }) => used.has(each));
    for (const document of this.#configMaps.filter((each) => !isUsed(each)))
      this.#report(
        document,
        ['kind'],
        'no valuesFrom in these files refers to this ConfigMap; to install it in clusters, list it under the manifests of an Addon',
      );
  }

  reportEncrypted(error: unknown): void {
    if (!(error instanceof EncryptedMistake)) throw error;
    this.problems.push(error.problem);
  }

  /** An invalid resource may have been meant to use the file, so its own mistake is reported alone. */
  reportUnused(file: string): void {
    const message =
      'has no apiVersion and kind, and no resource uses it as values; delete it, or move it out of the folders that are read';
    if (this.resources.every(({ valid }) => valid)) this.problems.push({ file, message });
  }

  /** Returns whether a converter recognizes the document. */
  #keepIfForeign(document: ParsedDocument, value: Mapping): boolean {
    const [, documents] = [...this.#foreign].find(([converter]) => converter.recognizes(value)) ?? [];
    documents?.push(document);
    return documents !== undefined;
  }

  async #convert(tree: FileTree): Promise<Conversion[]> {
    const conversions: Conversion[] = [];
    for (const [converter, documents] of this.#foreign) {
      if (documents.length === 0) continue;
      const conversion = await converter.convert(documents, {
        referable: [...this.#configMaps, ...this.#secrets],
        resources: this.resources.flatMap(({ valid, resource }) => (valid ? resource : [])),
        tree,
      });
      this.problems.push(...conversion.problems);
      this.findings.push(...conversion.findings);
      for (const document of conversion.documents)
        await this.add(document, '.').catch((error) => this.reportEncrypted(error));
      conversions.push(conversion);
    }
    return conversions;
  }

  #report(document: ParsedDocument, path: FieldPath, message: string): void {
    this.problems.push(problemInDocument(document, { path, message }));
  }

  #claimName(document: ParsedDocument): boolean {
    const { kind, metadata } = Object(document.value);
    const title = `${kind}/${metadata?.name}`;
    const first = typeof metadata?.name === 'string' ? this.#firstSeen.get(title) : undefined;
    if (!first) return this.#firstSeen.set(title, document) !== undefined;
    const message = `duplicate: it is also declared at ${first.file}:${first.lineOf(['metadata', 'name'])}; rename or remove one`;
    this.#report(document, ['metadata', 'name'], message);
    return false;
  }

  #addContentPart(document: ParsedDocument, value: Mapping): void {
    for (const { path, message } of this.parts.add(document, value)) this.#report(document, path, message);
  }

  /** The check gets no spellings here, since a message must not quote a Secret's values. */
  async #addSecret(document: ParsedDocument): Promise<void> {
    this.#secrets.push(document);
    const { decryption } = this.localFiles;
    const { value, mistakes = [] } = check(secretDocument, await decryption.secret(decryption.inOwnFile(document)));
    for (const { path, message } of mistakes) this.#report(document, path, message);
    if (value) this.secrets.push(secretOf(value));
  }

  async #addResource(document: ParsedDocument, written: Mapping, folder: string): Promise<void> {
    const schemas = this.#schemas.find(({ type }) => type.kind === written.kind);
    if (!schemas) {
      this.#report(
        document,
        ['kind'],
        unknownKind(written.kind, [...this.#schemas.map(({ type }) => type.kind), 'Secret']),
      );
      return;
    }
    const before = this.problems.length;
    written.spec ??= {};
    const { value, mistakes = [] } = check(schemas.schema, written, document.spelling);
    for (const { path, message } of mistakes) this.#report(document, path, message);
    for (const { path, message } of schemas.kind?.hasManifests ? roundedInline(document) : [])
      this.#report(document, path, message);
    const owner = [schemas.type.kind, String(Object(written.metadata).name)];
    const files = this.localFiles.forResource(folder, owner, (at, message) =>
      this.#report(document, ['spec', ...at], message),
    );
    const resolving = schemas.kind?.authored?.readFiles(value?.spec ?? written.spec, files);
    // An invalid spec is read only to find the mistakes in its local files too, so an error from reading it is ignored.
    const spec = (await (value ? resolving : resolving?.catch(() => undefined))) ?? value?.spec ?? written.spec;
    const metadata = value
      ? userMetadata(value.metadata)
      : { name: String(Object(written.metadata).name), labels: Object(written.metadata).labels };
    this.resources.push({
      type: schemas.type,
      resource: newResource(schemas.type, metadata, spec),
      valid: this.problems.length === before,
      problemAt: (mistake) => problemInDocument(document, mistake),
    });
    if (schemas.kind) this.findings.push(...numberFindings(document));
  }
}

/**
 * Returns the path of an identifying field that is no scalar. Messages quote these fields before any schema checks
 * them.
 */
const nestedIdentifier = (value: unknown): FieldPath | undefined =>
  [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']].find(
    (path) => path.reduce((parent, key) => Object(parent)[key], value) instanceof Object,
  );

/** Of the documents that are named directly, only Secrets and ConfigMaps may have encrypted values. */
function refuseEncryptedResource(document: ParsedDocument): void {
  refuseEncryptedName(document);
  const path = !['Secret', 'ConfigMap'].includes(Object(document.value).kind) && encryptedPart(document.value);
  if (path) throw new EncryptedMistake(document, path);
}

function unknownKind(kind: unknown, schemas: string[]): string {
  if (typeof kind !== 'string') return `is required; the choices are ${schemas.join(', ')}`;
  if (kind === 'Rollout' || kind === 'Delivery') return `a ${kind} is written by Sluice, and cannot be applied`;
  return `unknown kind "${kind}"; ${suggest(kind, schemas)}`;
}

/** Warns of unquoted numbers such as 1.30, which YAML reads as 1.3. */
const numberFindings = (document: ParsedDocument): Finding[] =>
  document
    .numbers()
    .filter(({ written }) => /^\d+\.\d+0$/.test(written))
    .map(({ path, written }) => ({
      severity: 'Warning',
      code: 'UnquotedVersion',
      object: `${document.file}:${document.lineOf(path)}`,
      message: `YAML reads ${written} as the number ${Number(written)}. If it is a version, write "${written}".`,
    }));
