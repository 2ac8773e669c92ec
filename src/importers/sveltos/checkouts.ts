// A profile may read files from a Flux source. The import reads them from a local copy of that source.
import { join, relative, sep } from 'node:path';
import { isFolder, namesIn, readTreeText } from '../../load/files.ts';
import { isKustomization } from '../../load/local/kustomize.ts';
import type { FileTree } from '../../sources/source.ts';
import { plainCause } from '../../system/files/read-text.ts';
import type { FieldLocation } from '../report.ts';
import { holdsTemplates, type ObjectName } from './references.ts';
import { NothingForClusters, type Resolver, type TextPiece } from './resolver.ts';
import type { KustomizationRef } from './schema.ts';
import { celLiteral } from './template/documents.ts';
import { Lookup } from './template/lookup.ts';

export type SourceReference = ObjectName & { readonly path?: string };

/** The objects of one reference. `path` is set if Sluice would read the same objects from there. */
export interface Objects {
  readonly objects: readonly unknown[];
  readonly path?: string;
  /** The namespace that the objects at `path` get if they have none. */
  readonly namespace?: string;
}

const noObjects: Objects = { objects: [] };

function stepsOf(pieces: readonly TextPiece[]): TextPiece[][] {
  const steps: TextPiece[][] = [[]];
  for (const piece of pieces) {
    const [first = '', ...rest] = typeof piece === 'string' ? piece.split('/') : [piece];
    steps.at(-1)?.push(first);
    steps.push(...rest.map((text) => [text]));
  }
  return steps;
}

/** Returns the absolute path that a reference names in its checkout. If there is none, this reports why. */
export async function pathInCheckout(reference: SourceReference, location: FieldLocation, resolver: Resolver) {
  const { tree, checkouts } = resolver.context;
  const { kind, name, path: template = '' } = reference;
  const root = checkouts.get(name);
  if (!root)
    return location.refuse(
      `the files of ${kind} ${name} are needed; run sluice import sveltos with --checkout ${name}=FOLDER`,
    );
  const at = location.at('path');
  const pieces = resolver.pieces(template, at);
  if (!pieces) return undefined;
  let path = root;
  for (const step of stepsOf(pieces)) {
    const names = await namesIn(tree, path).catch(() => []);
    const found = resolver.nameOf(step, () => names.filter((each) => !each.startsWith('.')), at);
    if (found === undefined) return undefined;
    if (found === false) throw new NothingForClusters(template, at);
    path = join(path, found);
  }
  if (relative(root, path).split(sep)[0] === '..') return at.refuse('leads out of the source');
  if (await tree.stat(path).then(Boolean, () => false)) return path;
  if (template.includes('{{')) throw new NothingForClusters(template, at);
  return at.refuse(`does not exist in the checkout of ${name}`);
}

async function filesBelow(tree: FileTree, path: string): Promise<string[]> {
  if (!(await isFolder(tree, path))) return [path];
  const entries = (await tree.list(path)).filter(({ name }) => !name.startsWith('.'));
  const lists = entries.map(({ name, isFolder }) =>
    isFolder ? filesBelow(tree, join(path, name)) : [join(path, name)],
  );
  return (await Promise.all(lists)).flat().sort();
}

/** Reads the folder of an entry of `policyRefs`. Sveltos takes every file below it for YAML. */
export async function objectsInFolder(reference: SourceReference, location: FieldLocation, resolver: Resolver) {
  const { tree, referable } = resolver.context;
  const path = await pathInCheckout(reference, location, resolver);
  if (!path) return noObjects;
  const files = await filesBelow(tree, path);
  const refuse = (error: unknown) => location.at('path').refuse(`cannot be read: ${plainCause(error)}`) ?? '';
  const texts = await Promise.all(files.map((file) => readTreeText(tree, file).catch(refuse)));
  const hasActions = texts.some((text) => text.includes('{{'));
  // An annotation of the source says whether its files are templates.
  const source = hasActions ? referable.locate({ ...reference, optional: false }, location) : undefined;
  const isTemplate = source !== undefined && holdsTemplates(source);
  const objects = texts.flatMap((text) => resolver.yaml(text, { isTemplate, areManifests: true }, location.at('path')));
  const isPlain = (file: string): boolean =>
    /\.(ya?ml|json)$/.test(file) && !isKustomization(file.split(sep).at(-1) ?? '');
  const isSame = !isTemplate && files.every(isPlain) && !texts.some((text) => text.includes('${{'));
  return { objects, path: isSame ? path : undefined };
}

/** Returns a template's result as one value of another template. */
function joined(pieces: readonly TextPiece[] = []): TextPiece {
  if (pieces.every((piece) => typeof piece === 'string')) return pieces.join('');
  if (pieces.length === 1 && pieces[0]) return pieces[0];
  const cel = pieces.map((piece) => (typeof piece === 'string' ? celLiteral(piece) : piece.text)).join(' + ');
  return new Lookup({ cel: `(${cel})`, type: 'text' });
}

/** Returns the values for the templates in a kustomization's output. Those of plain ConfigMaps win. */
function substitutionsOf(
  { values = {}, valuesFrom = [] }: KustomizationRef,
  location: FieldLocation,
  resolver: Resolver,
) {
  const sources = valuesFrom.flatMap((reference, index) => {
    const at = location.at('valuesFrom', index);
    if (reference.kind === 'Secret')
      return at.refuse('would put the data of a Secret into the Addon; encrypt the manifest with SOPS instead') ?? [];
    return resolver.find(reference, at) ?? [];
  });
  const own = Object.entries(values).map(([key, text]) => ({ key, text, location: location.at('values', key) }));
  const entries = [{ isTemplate: true, texts: own }, ...sources]
    .sort((a, b) => Number(b.isTemplate) - Number(a.isTemplate))
    .flatMap(({ isTemplate, texts }) =>
      texts.map(({ key, text, location: at }) => [key, isTemplate ? joined(resolver.pieces(text, at)) : text]),
    );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Builds an entry of `kustomizationRefs`. Sveltos then fills in its values, and sets the namespace of every object. */
export async function objectsOfKustomization(ref: KustomizationRef, location: FieldLocation, resolver: Resolver) {
  const { tree } = resolver.context;
  const path = await pathInCheckout(ref, location, resolver);
  const dot = substitutionsOf(ref, location, resolver);
  const refuse = (error: unknown) => location.at('path').refuse(`cannot be built: ${plainCause(error)}`);
  const text = path && (await tree.kustomize?.(path).catch(refuse));
  if (!text) return noObjects;
  const isTemplate = dot !== undefined && text.includes('{{');
  const objects = resolver.yaml(text, { isTemplate, dot, areManifests: true }, location.at('path')).map(Object);
  const namespace = ref.targetNamespace || undefined;
  const isMoved = namespace && objects.some(({ metadata }) => (metadata?.namespace ?? namespace) !== namespace);
  return {
    objects: namespace ? objects.map((each) => ({ ...each, metadata: { ...each.metadata, namespace } })) : objects,
    path: isTemplate || isMoved || text.includes('${{') ? undefined : path,
    namespace,
  };
}
