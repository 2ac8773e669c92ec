// Traces what Kustomize has built back to the user's files.
import { normalize } from 'node:path';
import type { Manifest } from '../../../helm/objects/spec/manifest.ts';
import type { ParsedDocument } from '../../../load/documents.ts';
import type { FieldPath } from '../../../model/resources/resource.ts';
import { parseYaml } from '../../../yaml/index.ts';
import { FieldLocation, type ImportReport } from '../../report.ts';
import type { InputFile } from '../objects.ts';
import type { Build } from './kustomize.ts';

export const originAnnotation = 'config.kubernetes.io/origin';

export const valueAt = (value: unknown, path: FieldPath): unknown =>
  path.reduce((parent, key) => (typeof parent === 'object' ? Object(parent)[key] : undefined), value);

/** A field of a built object. It is located in the patch that sets the field, or else in the object's own file. */
class PatchedLocation extends FieldLocation {
  readonly #report: ImportReport;
  readonly #documents: readonly [ParsedDocument, ...ParsedDocument[]];

  constructor(report: ImportReport, documents: readonly [ParsedDocument, ...ParsedDocument[]], path: FieldPath) {
    const setter = path.length > 1 ? documents.findLast(({ value }) => valueAt(value, path) !== undefined) : undefined;
    super(report, setter ?? documents[0], path);
    this.#report = report;
    this.#documents = documents;
  }

  override at(...path: FieldPath): FieldLocation {
    return new PatchedLocation(this.#report, this.#documents, [...this.path, ...path]);
  }
}

const nameOf = ({ value }: ParsedDocument): string => String(valueAt(value, ['metadata', 'name']));
const keyOf = (document: ParsedDocument): string => `${valueAt(document.value, ['kind'])}/${nameOf(document)}`;

/** Kustomize may have given the object a prefix, a suffix or another namespace, or a patch may have renamed it. */
function declarationIn({ documents }: InputFile, { kind, metadata }: Manifest): ParsedDocument | undefined {
  const ofKind = documents.filter(({ value }) => valueAt(value, ['kind']) === kind);
  const named = ofKind.filter((each) => nameOf(each) === metadata.name);
  return (
    named.find(({ value }) => valueAt(value, ['metadata', 'namespace']) === metadata.namespace) ??
    named[0] ??
    ofKind
      .filter((each) => metadata.name.includes(nameOf(each)))
      .sort((a, b) => nameOf(b).length - nameOf(a).length)[0] ??
    ofKind[0]
  );
}

/** Returns a document that stands for the whole of an object at one place in another. */
function pointingAt({ file, lineOf }: ParsedDocument, path: FieldPath, value: Manifest): ParsedDocument {
  return { file, value, lineOf: () => lineOf(path), spelling: () => undefined, numbers: () => [] };
}

function generatorIn({ documents: [kustomization] }: InputFile, object: Manifest): ParsedDocument | undefined {
  const field = object.kind === 'Secret' ? 'secretGenerator' : 'configMapGenerator';
  const generators = [valueAt(kustomization?.value, [field])].flat();
  const position = generators.findIndex((each) => object.metadata.name.includes(Object(each).name));
  return kustomization && pointingAt(kustomization, [field, position], object);
}

export class Origins {
  readonly #build: Build;
  readonly #report: ImportReport;
  readonly #fallback: FieldLocation;
  /** The documents of the files that declare no object, which are patches, by kind and name. */
  readonly #patches = new Map<string, ParsedDocument[]>();

  /** `fallback` is the location of an object whose file cannot be told. */
  constructor(
    build: Build,
    objects: readonly Manifest[],
    { report, fallback }: { report: ImportReport; fallback: FieldLocation },
  ) {
    this.#build = build;
    this.#report = report;
    this.#fallback = fallback;
    const declaring = new Set(objects.map((object) => this.#filesOf(object).declaring));
    for (const file of build.files.values())
      for (const patch of declaring.has(file) ? [] : file.documents)
        this.#patches.set(keyOf(patch), [...(this.#patches.get(keyOf(patch)) ?? []), patch]);
  }

  of(object: Manifest): { location: FieldLocation; file?: InputFile } {
    const { declaring, generating } = this.#filesOf(object);
    const declared = declaring && declarationIn(declaring, object);
    const document =
      declared ??
      (generating && generatorIn(generating, object)) ??
      pointingAt(this.#fallback.document, this.#fallback.path, object);
    const patches = declared ? (this.#patches.get(keyOf(declared)) ?? []) : [];
    return { location: new PatchedLocation(this.#report, [document, ...patches], []), file: declared && declaring };
  }

  #filesOf({ metadata }: Manifest): { declaring?: InputFile; generating?: InputFile } {
    const { path, configuredIn } = Object(parseYaml(metadata.annotations?.[originAnnotation] ?? ''));
    const fileAt = (given: unknown) => this.#build.files.get(normalize(String(given)));
    return { declaring: fileAt(path), generating: fileAt(configuredIn) };
  }
}
