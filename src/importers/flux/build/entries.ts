// Reads what `-f` names, and groups it into environments.
import { basename, dirname, parse, relative } from 'node:path';
import { withMetadata } from '../../../changes/addon/spec/metadata.ts';
import { parseDocuments } from '../../../load/documents.ts';
import { absolutePath, isFolder, listFiles, readTreeText } from '../../../load/files.ts';
import { isKustomization } from '../../../load/local/kustomize.ts';
import { InvalidInput, messageOf, UserError } from '../../../model/reporting/errors.ts';
import { plainCause } from '../../../system/files/read-text.ts';
import type { ConvertContext } from '../../file-importer.ts';
import { type BuiltObject, fluxKindOf, idOfObject } from '../objects.ts';
import { folderArtifact } from './artifact.ts';
import { checkoutOf } from './checkout.ts';
import type { Builder } from './kustomize.ts';
import type { Markers } from './markers.ts';
import { finishObject, rawObjectsOf, readObject } from './post-build.ts';

/** The objects of one `-f`, or of several files that belong together. */
export interface Entry {
  /** The absolute path of the file or folder. For standard input, that of the working directory. */
  readonly path: string;
  readonly isFolder: boolean;
  readonly objects: readonly BuiltObject[];
}

export interface EntryContext extends ConvertContext {
  readonly builder: Builder;
  readonly markers: Markers;
  readonly namespace?: string;
}

export const folderOf = ({ path, isFolder }: Entry): string => (isFolder ? path : dirname(path));

async function objectsOfFolder(folder: string, given: string, context: EntryContext): Promise<BuiltObject[]> {
  const { files, builder, report, markers } = context;
  const { folders } = await checkoutOf(files.tree, folder);
  // The folder may build on any other of its checkout. Without a checkout, that is any folder of the machine.
  const root = folders.at(-1) ?? folder;
  const artifact = folderArtifact(files.tree, root);
  const build = await builder.build({ artifact, folder: relative(root, folder) || '.', settings: {} });
  const fallback = report.in({ file: given, value: {}, lineOf: () => 1, spelling: () => undefined, numbers: () => [] });
  return rawObjectsOf(build, { report, fallback }).flatMap(
    (raw) => finishObject(raw, { settings: {}, markers, keepsOrigin: build.keepsOrigin }) ?? [],
  );
}

async function objectsOfFile(given: string, { files, report }: EntryContext): Promise<BuiltObject[]> {
  const [source] = await listFiles({ ...files, paths: [given] });
  const text = (await source?.read()) ?? '';
  const { documents, problems } = parseDocuments(source?.name ?? given, text, { keepsEncrypted: true });
  if (problems.length > 0) throw new InvalidInput(problems);
  // A pipe cannot be read again, so nothing may refer to it.
  const stats = await files.tree.stat(given).catch(() => undefined);
  const file = { path: stats?.type === 'file' ? absolutePath(files.tree, given) : undefined, text, documents };
  return documents.flatMap((document) => {
    const location = report.in(document);
    const value = readObject(document.value, location);
    return value ? { value, location, file, inputs: [file] } : [];
  });
}

/** A namespace does no harm on another kind that has none, so this need not be complete. */
const clusterScoped = /^(Namespace|Cluster(Role|RoleBinding|Issuer)|CustomResourceDefinition|PersistentVolume)$/;

async function readEntry(given: string, context: EntryContext): Promise<Entry> {
  const { files, namespace } = context;
  const named = isKustomization(basename(given)) && !(await isFluxFile(given, context)) ? dirname(given) : given;
  const path = absolutePath(files.tree, named === '-' ? '.' : named);
  const isBuilt = named !== '-' && (await isFolder(files.tree, path));
  try {
    const objects = isBuilt ? await objectsOfFolder(path, named, context) : await objectsOfFile(named, context);
    return {
      path,
      isFolder: isBuilt || named === '-',
      objects: objects.map((each) =>
        clusterScoped.test(each.value.kind) ? each : { ...each, value: withMetadata(each.value, { namespace }) },
      ),
    };
  } catch (error) {
    if (error instanceof UserError) throw error;
    const message = isBuilt ? `cannot be built: ${messageOf(error)}` : `cannot be read: ${plainCause(error)}`;
    const hint = isBuilt ? '; -f takes the folder that Flux syncs for one cluster' : undefined;
    throw new InvalidInput([{ file: named, message }], { hint });
  }
}

/** People also give the name kustomization.yaml to a file with Flux's Kustomization. */
const isFluxFile = async (path: string, { files }: EntryContext): Promise<boolean> =>
  /^apiVersion: *["']?kustomize\.toolkit\.fluxcd\.io/m.test(await readTreeText(files.tree, path).catch(() => ''));

const workloadIdsOf = ({ objects }: Entry): string[] =>
  objects.filter((each) => /^(HelmRelease|Kustomization)$/.test(fluxKindOf(each) ?? '')).map(idOfObject);

/** Files are parts of one environment, unless two of them declare the same HelmRelease or Kustomization. */
function joinFiles(entries: readonly Entry[]): Entry[] {
  const files = entries.filter((each) => !each.isFolder);
  const ids = files.flatMap((each) => [...new Set(workloadIdsOf(each))]);
  const [first, second] = files;
  if (!first || !second || new Set(ids).size < ids.length) return [...entries];
  const joined = { path: folderOf(first), isFolder: true, objects: files.flatMap(({ objects }) => objects) };
  return entries.flatMap((each) => (each === first ? joined : each.isFolder ? each : []));
}

/** Names each entry after its file or folder. Where those are the same, the nearest folder that differs gives the name. */
function namesOf(entries: readonly Entry[]): string[] {
  const partsOf = ({ path, isFolder }: Entry): string[] =>
    [...dirname(path).split('/'), isFolder ? basename(path) : parse(path).name].filter(Boolean).reverse();
  const lists = entries.map(partsOf);
  const depths = Array.from({ length: Math.max(...lists.map(({ length }) => length)) }, (_, depth) => depth);
  const depth = depths.find((each) => new Set(lists.map((parts) => parts[each])).size === lists.length);
  return lists.map((parts) =>
    depth === undefined ? parts.toReversed().slice(-3).join('-') : (parts[depth] ?? 'default'),
  );
}

/** Returns the environments, and the objects of each `-f` that has only what those refer to, such as sources. */
export async function readEntries(context: EntryContext) {
  const entries: Entry[] = [];
  const { tree, paths } = context.files;
  for (const given of new Map(paths.map((path) => [absolutePath(tree, path), path])).values())
    entries.push(await readEntry(given, context));
  const own = joinFiles(entries.filter((each) => workloadIdsOf(each).length > 0));
  if (own.length === 0)
    throw new InvalidInput([
      ...context.report.problems,
      { message: `found no HelmRelease or Kustomization of Flux in ${paths.join(', ')}` },
    ]);
  const names = namesOf(own);
  return {
    environments: own.map((entry, index) => ({ name: names[index] ?? '', entry })),
    shared: entries.filter((each) => workloadIdsOf(each).length === 0).flatMap(({ objects }) => objects),
  };
}
