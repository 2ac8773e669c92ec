// The objects that Flux would have in a cluster, and how they refer to each other.
import type { z } from 'zod';
import type { Manifest } from '../../helm/objects/spec/manifest.ts';
import { qualifiedKind } from '../../helm/objects/spec/names.ts';
import type { ParsedDocument } from '../../load/documents.ts';
import { isSopsText } from '../../model/secrets/sops.ts';
import type { FieldLocation } from '../report.ts';

/** One of the user's files. */
export interface InputFile {
  /** An absolute path. Standard input has none. */
  readonly path?: string;
  readonly text: string;
  /** Empty if the file is not valid YAML. */
  readonly documents: readonly ParsedDocument[];
}

export interface BuiltObject {
  /** The object as Flux would apply it. It may hold the markers of variables that have no known value. */
  readonly value: Manifest;
  readonly location: FieldLocation;
  /** The file that declares it. An object that Kustomize has generated has none. */
  readonly file?: InputFile;
  /** All the files that it was built from, with those of the other objects of its build. */
  readonly inputs: readonly InputFile[];
}

export interface Reference {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
}

/** Returns the kind of an object of Flux's own API, and undefined for any other object. */
export const fluxKindOf = ({ value }: Pick<BuiltObject, 'value'>): string | undefined =>
  /^([\w.]+\.fluxcd\.io|fluxcd\.controlplane\.io)\//.test(value.apiVersion) ? value.kind : undefined;

export const idOf = ({ kind, namespace = '', name }: Reference): string => `${kind}/${namespace}/${name}`;

/** Flux refers to its own kinds without their group. */
export const referenceTo = ({ value }: Pick<BuiltObject, 'value'>): Reference => ({
  kind: fluxKindOf({ value }) ?? qualifiedKind(value),
  namespace: value.metadata.namespace,
  name: value.metadata.name,
});

export const idOfObject = (object: Pick<BuiltObject, 'value'>): string => idOf(referenceTo(object));

/** Completes a reference with the namespace of the object that has it. */
export const seenFrom = ({ value }: BuiltObject, { kind, name, namespace }: Reference): Reference => ({
  kind,
  name,
  namespace: namespace || value.metadata.namespace,
});

export const titleOf = ({ kind, namespace, name }: Reference): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

export const notInFiles = (reference: Reference): string =>
  `${titleOf(reference)} is not in the files; give the file that has it, or what kubectl get -o yaml prints for it, with another -f`;

/** An object with its validated spec. `at` is the location of the spec. */
export interface WithSpec<Spec> {
  readonly object: BuiltObject;
  readonly spec: Spec;
  readonly at: FieldLocation;
}

export function readSpec<Spec>(object: BuiltObject, schema: z.ZodType<Spec>): WithSpec<Spec> | undefined {
  const at = object.location.at('spec');
  const spec = at.read(schema, object.value.spec);
  return spec && { object, spec, at };
}

/** Returns the texts of a ConfigMap or a Secret. A text that SOPS has encrypted stays encrypted. */
export function dataOf({ value }: BuiltObject): Map<string, string> {
  const entriesOf = (field: unknown) =>
    Object.entries(field ?? {}).map(([key, part]): [string, string] => [key, String(part ?? '')]);
  if (value.kind !== 'Secret') return new Map(entriesOf(value.data));
  const decoded = entriesOf(value.data).map(([key, text]): [string, string] => [
    key,
    isSopsText(text) ? text : Buffer.from(text, 'base64').toString(),
  ]);
  return new Map([...decoded, ...entriesOf(value.stringData)]);
}

export const isEncrypted = (object: BuiltObject): boolean =>
  object.location.document.encryptedFile !== undefined ||
  (object.value.kind === 'Secret' && [...dataOf(object).values()].some(isSopsText)) ||
  JSON.stringify(object.value).includes('ENC[AES256_GCM,');

/** The objects of one environment, by kind, namespace and name. */
export class ObjectIndex {
  readonly #objects = new Map<string, BuiltObject>();
  readonly #used = new Set<string>();

  /** Replaces any object of the same name. */
  add(objects: readonly BuiltObject[]): void {
    for (const object of objects) this.#objects.set(idOfObject(object), object);
  }

  get(reference: Reference): BuiltObject | undefined {
    return this.#objects.get(idOf(reference));
  }

  /** Returns an object as `get` does, and records that Flux reads it. */
  use(reference: Reference): BuiltObject | undefined {
    this.#used.add(idOf(reference));
    return this.get(reference);
  }

  isUsed(object: BuiltObject): boolean {
    return this.#used.has(idOfObject(object));
  }
}
