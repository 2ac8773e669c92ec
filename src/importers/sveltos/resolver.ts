import { fitsAround } from '../../model/expressions/substitution.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { FileTree } from '../../sources/source.ts';
import type { FieldLocation } from '../report.ts';
import { dataOfSecret, type ObjectName, type ReferableObjects, type ReferencedObject, titleOf } from './references.ts';
import type { TemplateResource } from './schema.ts';
import { type Assumptions, Undecided } from './template/assumptions.ts';
import { documentsOf } from './template/documents.ts';
import { evaluateTemplate, type Piece } from './template/evaluate.ts';
import { Lookup } from './template/lookup.ts';

/** What the conversion of any profile can draw on. */
export interface Surroundings {
  readonly referable: ReferableObjects;
  readonly tree: FileTree;
  /** The folder that holds the files of each Flux source, by the source's name. Only `import sveltos` has any. */
  readonly checkouts: ReadonlyMap<string, string>;
}

export interface ProfileContext extends Surroundings {
  /** The namespace of a Profile, which can refer only to objects in it. */
  readonly namespace?: string;
}

/** The files have no object or folder of the name that a template gives for the assumed clusters. */
export class NothingForClusters extends Error {
  readonly location: FieldLocation;

  constructor(title: string, location: FieldLocation) {
    super(`nothing in these files matches ${title}; give it alongside the profile`);
    this.location = location;
  }
}

export type TextPiece = string | Lookup;

interface YamlOptions {
  readonly isTemplate: boolean;
  /** What the template reads as `.`, if that is not the cluster. */
  readonly dot?: unknown;
  /** Set for manifests, among which a Secret may be filled from another. */
  readonly areManifests?: boolean;
}

/**
 * Resolves the templates and references of one profile, for the clusters that its assumptions describe. Every method
 * reports what cannot be converted, and may throw Undecided or NothingForClusters.
 */
export class Resolver {
  readonly context: ProfileContext;
  readonly #assumptions: Assumptions;
  readonly #resources: readonly (TemplateResource & { location: FieldLocation })[];

  constructor(
    context: ProfileContext,
    assumptions: Assumptions,
    resources: readonly (TemplateResource & { location: FieldLocation })[],
  ) {
    this.context = context;
    this.#assumptions = assumptions;
    this.#resources = resources;
  }

  /** Parses the YAML in a field, and returns its documents with placeholders. */
  yaml(text: string, { isTemplate, dot, areManifests }: YamlOptions, location: FieldLocation): unknown[] {
    const documents = attempt(location, () => {
      const { pieces, readsSecret } = isTemplate ? this.#evaluate(text, location, dot) : { pieces: [text] };
      const parsed = documentsOf(pieces);
      if (readsSecret && !(areManifests && parsed.every((each) => Object(each).kind === 'Secret')))
        throw new Error(secretAdvice);
      return parsed;
    });
    return documents ?? [];
  }

  /** Runs a template that gives one line of text, such as a name. */
  pieces(template: string, location: FieldLocation): TextPiece[] | undefined {
    return attempt(location, () => {
      const { pieces, readsSecret } = this.#evaluate(template, location);
      if (readsSecret) throw new Error(secretAdvice);
      if (pieces.every(isTextPiece)) return pieces.filter((piece) => piece !== '');
      throw new Error("a range over the cluster's data is supported only in YAML");
    });
  }

  /** Returns the name that `pieces` give. Returns false if that is none of `names` for these clusters. */
  nameOf(pieces: readonly TextPiece[], names: () => readonly string[], location: FieldLocation) {
    return attempt(location, () => this.#assumptions.nameOf(pieces, names) ?? false);
  }

  /** Fills in the templates of a reference. Returns undefined if there is nothing to read. */
  resolve(reference: ObjectName, location: FieldLocation): ObjectName | undefined {
    const { referable, namespace = reference.namespace } = this.context;
    const given = { ...reference, namespace };
    if (!titleOf(given).includes('{{')) return given;
    const [name, filledNamespace] = (['name', 'namespace'] as const).map((field) => {
      const pieces = this.pieces(given[field] ?? '', location.at(field));
      return pieces && this.nameOf(pieces, () => referable.all(given.kind, field), location.at(field));
    });
    if (name === undefined || filledNamespace === undefined) return undefined;
    const filled = name !== false && filledNamespace !== false && { ...given, name, namespace: filledNamespace };
    if (filled && referable.has(filled)) return filled;
    if (given.optional) return undefined;
    throw new NothingForClusters(titleOf(given), location.at('name'));
  }

  /** Returns the ConfigMap or Secret that a reference names. */
  find(reference: ObjectName, location: FieldLocation): ReferencedObject | undefined {
    const resolved = this.resolve(reference, location);
    return resolved && this.context.referable.find(resolved, location);
  }

  /**
   * Returns a Secret for each cluster as one whose name has placeholders, so that a later cluster needs no edit of the
   * Addon. Returns undefined unless the reference is of that kind, and its Secrets in the files have the same keys.
   */
  secretForEachCluster(reference: ObjectName, location: FieldLocation): ReferencedObject | undefined {
    const { referable, namespace = reference.namespace } = this.context;
    if (reference.kind !== 'Secret' || namespace?.includes('{{')) return undefined;
    const pieces = this.pieces(reference.name, location.at('name')) ?? [];
    if (pieces.every((piece) => typeof piece === 'string')) return undefined;
    const parts = pieces.map((piece) => (typeof piece === 'string' ? piece : '\n')).join('');
    const secrets = referable
      .all('Secret', 'name')
      .filter((name) => fitsAround(parts.split('\n'), name) && referable.has({ kind: 'Secret', name, namespace }))
      .flatMap((name) => referable.find({ kind: 'Secret', name, namespace }, location) ?? []);
    const shapeOf = ({ isTemplate, texts }: ReferencedObject) => [isTemplate, texts.map(({ key }) => key)];
    const [first] = secrets;
    if (!first || first.isTemplate || !secrets.every((each) => sameJson(shapeOf(each), shapeOf(first))))
      return undefined;
    const name = pieces.map((piece) => (typeof piece === 'string' ? piece : `\${{ ${piece.text} }}`)).join('');
    return { ...first, name };
  }

  #evaluate(template: string, location: FieldLocation, dot?: unknown): { pieces: Piece[]; readsSecret?: boolean } {
    let readsSecret = false;
    const scope = {
      assumptions: this.#assumptions,
      getResource: (identifier: string) => {
        const object = this.#resource(identifier);
        readsSecret ||= Object(object).kind === 'Secret';
        return object;
      },
      onVariable: (cel: string) =>
        location.warn('VariableNeeded', `This reads ${cel}, which each selected Cluster must have under vars.`),
    };
    const pieces = evaluateTemplate(template, scope, dot);
    return { pieces, readsSecret };
  }

  #resource(identifier: string): unknown {
    const entry = this.#resources.findLast((each) => each.identifier === identifier);
    if (!entry) throw new Error(`templateResourceRefs has no ${identifier}`);
    const at = entry.location.at('resource');
    // The name of such an object cannot depend on another.
    const plain = new Resolver(this.context, this.#assumptions, []);
    const resolved = plain.resolve({ ...entry.resource, optional: entry.optional }, at);
    const document = resolved && this.context.referable.locate(resolved, at)?.document;
    if (!document && entry.optional) return undefined;
    if (!document) throw new Reported();
    const { metadata, stringData: _, ...object } = Object(document.value);
    if (object.kind !== 'ConfigMap' && object.kind !== 'Secret')
      at.warn('ResourceCopied', 'The Addon has what this object holds in the files, and does not follow the live one.');
    const { name, namespace = resolved?.namespace, labels, annotations } = metadata;
    const encoded = Object.entries(dataOfSecret(document) ?? {}).map(([key, text]) => [key, base64Of(text)]);
    const data = object.kind === 'Secret' && { data: Object.fromEntries(encoded) };
    return JSON.parse(JSON.stringify({ ...object, metadata: { name, namespace, labels, annotations }, ...data }));
  }
}

const base64Of = (text: string): string => Buffer.from(text).toString('base64');

/** Ends a template whose problem is in the report already. */
class Reported extends Error {}

const secretAdvice =
  'reads a Secret, whose data would be in the Addon; for a value, use valuesFrom with secretRef and targetPath';

const isTextPiece = (piece: Piece): piece is TextPiece => typeof piece === 'string' || piece instanceof Lookup;

/** Returns the result of `work`, or else reports why it has none. */
function attempt<Result>(location: FieldLocation, work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof Undecided || error instanceof NothingForClusters) throw error;
    return error instanceof Reported ? undefined : location.refuse(messageOf(error));
  }
}
