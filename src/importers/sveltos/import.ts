// `sluice import sveltos` converts what it can, while the loader, which `apply` uses, takes all the files or none.
import { isAbsolute, relative, sep } from 'node:path';
import { addonType } from '../../changes/addon/spec/schema.ts';
import { type ParsedDocument, parseFile } from '../../load/documents.ts';
import { absolutePath, isFolder, listFiles } from '../../load/files.ts';
import { secretDocument, secretOf } from '../../load/secret.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { apiVersion, newResource, type Resource } from '../../model/resources/resource.ts';
import type { Secret } from '../../model/resources/secret.ts';
import { encryptedPart } from '../../model/secrets/sops.ts';
import { check } from '../../model/validation/schema-errors.ts';
import { groupBy } from '../../model/values/maps.ts';
import type { Converted } from '../converted.ts';
import type { ConvertContext } from '../file-importer.ts';
import type { FieldLocation } from '../report.ts';
import { type ConvertedResource, convertDocuments } from './convert.ts';
import { sourceOf } from './flux-sources.ts';
import { isOfSveltos } from './recognize.ts';
import { metadataIn, ReferableObjects } from './references.ts';
import type { Surroundings } from './resolver.ts';

export interface SveltosOptions {
  readonly checkout?: readonly string[];
  readonly outputDir?: string;
}

async function checkoutsOf(given: readonly string[], { files: { tree } }: ConvertContext) {
  const checkouts = new Map<string, string>();
  for (const each of given) {
    const [, name, folder] = /^([^=]+)=(.+)$/.exec(each) ?? [];
    if (!name || !folder) throw new InvalidInput(`--checkout must be NAME=FOLDER, not "${each}"`);
    const path = absolutePath(tree, folder);
    if (!(await isFolder(tree, path).catch(() => false))) throw new InvalidInput(`--checkout: ${folder} is no folder`);
    checkouts.set(name, path);
  }
  return checkouts;
}

const kindOf = ({ value }: ParsedDocument): unknown => Object(value).kind;

/** Sluice's Secrets and Addons are in no namespace, so of several with one name, only the first is kept. */
function withoutDuplicates<Item extends { location: FieldLocation }>(items: Item[], titleOf: (item: Item) => string) {
  return [...groupBy(items, titleOf).values()].map(([first, ...others]) => {
    const { document } = first.location;
    const place = `${document.file}:${document.lineOf(['metadata', 'name'])}`;
    for (const { location } of others)
      location.at('metadata', 'name').refuse(`duplicate: it is also declared at ${place}; rename or remove one`);
    return first;
  });
}

/** The check gets no spellings, since a message must not quote a Secret's values. */
function secretsIn(locations: readonly FieldLocation[]): Secret[] {
  const secrets = locations.flatMap((location) => {
    if (kindOf(location.document) !== 'Secret' || encryptedPart(location.document.value)) return [];
    const { value, mistakes = [] } = check(secretDocument, location.document.value);
    for (const { path, message } of mistakes) location.at(...path).refuse(message);
    return value ? [{ location, secret: secretOf(value) }] : [];
  });
  return withoutDuplicates(secrets, ({ secret }) => secret.name).map(({ secret }) => secret);
}

/** Returns a Source for the checkout that the output goes into, so that Sluice follows it as Sveltos did. */
function sourcesOf({ checkouts, referable, tree }: Surroundings, context: ConvertContext, outputDir?: string) {
  return [...checkouts].flatMap(([name, root]): ConvertedResource[] => {
    const folder = outputDir === undefined ? '..' : relative(root, absolutePath(tree, outputDir));
    const document = referable.named('GitRepository', name);
    if (document && folder.split(sep)[0] !== '..' && !isAbsolute(folder)) {
      const location = context.report.in(document);
      const resource = sourceOf(location, folder);
      return resource ? [{ resource, location }] : [];
    }
    const message = `Sluice reads the checkout of ${name} only when you apply. For a Source that follows it, give its GitRepository with -f, and put --output-dir inside the checkout.`;
    context.report.findings.push({ severity: 'Warning', code: 'SourceNotFollowed', message });
    return [];
  });
}

/** Returns the Addon in a document, if it has one without local files. A profile may depend on it. */
function ownAddonIn(document: ParsedDocument): Resource[] {
  const { apiVersion: version, kind, spec } = Object(document.value);
  const valid = version === apiVersion && kind === 'Addon' && addonType.spec.safeParse(spec).data;
  return valid ? [newResource(addonType, { name: metadataIn(document).name }, valid)] : [];
}

export async function importSveltos(context: ConvertContext, options: SveltosOptions): Promise<Converted> {
  const { files, report } = context;
  const checkouts = await checkoutsOf(options.checkout ?? [], context);
  const parsed = await Promise.all((await listFiles(files)).map((file) => parseFile(file, { keepsEncrypted: true })));
  report.problems.push(...parsed.flatMap(({ problems }) => problems));
  const documents = parsed.flatMap((file) => file.documents);
  const others = documents.filter(({ value }) => !isOfSveltos(Object(value)));
  const surroundings = { referable: new ReferableObjects(documents), tree: files.tree, checkouts };
  const own = documents.filter(({ value }) => isOfSveltos(Object(value)));
  const converted = [
    ...(await convertDocuments(own, report, surroundings, others.flatMap(ownAddonIn))),
    ...sourcesOf(surroundings, context, options.outputDir),
  ];
  const isUsed = (each: ParsedDocument): boolean => kindOf(each) === 'Secret' || surroundings.referable.used.has(each);
  for (const document of others.filter((each) => !isUsed(each)))
    report.in(document).warn('ObjectNotUsed', 'Left out, since no converted profile uses it.');
  return {
    addons: [],
    resources: withoutDuplicates(converted, ({ resource }) => `${resource.kind}/${resource.metadata.name}`),
    secrets: secretsIn(others.map((each) => report.in(each))),
  };
}
