import { z } from 'zod';
import type { ParsedDocument } from '../../load/documents.ts';
import { secretDocument, secretOf } from '../../load/secret.ts';
import { encryptedPart } from '../../model/secrets/sops.ts';
import { groupBy } from '../../model/values/maps.ts';
import type { FieldLocation } from '../report.ts';

/** Names an object of the management cluster. */
export interface ObjectName {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  readonly optional?: boolean;
}

/** A ConfigMap or a Secret that a profile names. */
export interface ReferencedObject {
  readonly kind: string;
  readonly name: string;
  readonly isTemplate: boolean;
  /** The object's data, sorted by key. */
  readonly texts: readonly { key: string; text: string; location: FieldLocation }[];
}

const configMap = z.looseObject({
  data: z.record(z.string(), z.string()).optional(),
  binaryData: z.undefined('is not supported; put the text under data').optional(),
});

const templateAnnotation = 'projectsveltos.io/template';

export const metadataIn = ({ value }: ParsedDocument) => Object(Object(value).metadata);

export const titleOf = ({ kind, name, namespace }: ObjectName): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

/** The objects among the files. They take the place of those in Sveltos's management cluster. */
export class ReferableObjects {
  readonly used = new Set<ParsedDocument>();
  readonly #byKind: ReadonlyMap<unknown, ParsedDocument[]>;
  readonly #byName: ReadonlyMap<string, ParsedDocument[]>;

  constructor(documents: readonly ParsedDocument[]) {
    this.#byKind = groupBy(documents, ({ value }) => Object(value).kind);
    this.#byName = groupBy(documents, (each) => `${Object(each.value).kind}/${metadataIn(each).name}`);
  }

  /** Returns the names, or the namespaces, of all the objects of a kind. */
  all(kind: string, field: 'name' | 'namespace'): string[] {
    return (this.#byKind.get(kind) ?? []).map((each) => String(metadataIn(each)[field] ?? ''));
  }

  /** A document without a namespace matches any, since it goes into whichever namespace it is applied to. */
  #matching({ kind, name, namespace }: ObjectName): ParsedDocument[] {
    return (this.#byName.get(`${kind}/${name}`) ?? []).filter((document) => {
      const own = metadataIn(document).namespace;
      return !namespace || !own || own === namespace;
    });
  }

  /** Returns an object by its name alone, and counts it as used. */
  named(kind: string, name: string): ParsedDocument | undefined {
    const [document] = this.#matching({ kind, name });
    if (document) this.used.add(document);
    return document;
  }

  has(reference: ObjectName): boolean {
    return this.#matching(reference).length > 0;
  }

  /** Returns the root of the object that a reference names. If that fails, this reports why and returns undefined. */
  locate(reference: ObjectName, location: FieldLocation): FieldLocation | undefined {
    const title = titleOf(reference);
    const [document, ...others] = this.#matching(reference);
    if (!document && reference.optional)
      return void location.warn('OptionalLeftOut', `${title} is not in these files, and is left out.`);
    if (!document) return location.refuse(`${title} is not in these files; give it alongside the profile`);
    const encrypted = encryptedPart(document.value);
    if (encrypted)
      return location
        .in(document)
        .at(...encrypted)
        .refuse("this value is encrypted with SOPS, which is not decrypted for another tool's resources");
    for (const each of [document, ...others]) this.used.add(each);
    if (others.length > 0)
      return location.refuse(`${title} is in these files more than once; keep one, or name its namespace`);
    return location.in(document);
  }

  /** Works as `locate`, but returns the data of a ConfigMap or a Secret. */
  find(reference: ObjectName, location: FieldLocation): ReferencedObject | undefined {
    const found = this.locate(reference, location);
    return found && read(reference, found);
  }
}

/** Returns whether Sveltos takes an object's contents as templates, and refuses its other ways to read them. */
export function holdsTemplates(location: FieldLocation): boolean {
  const annotations = Object.keys(metadataIn(location.document).annotations ?? {});
  for (const key of annotations.filter((each) => each.startsWith('projectsveltos.io/') && each !== templateAnnotation))
    location.at('metadata', 'annotations', key).refuse('is not supported; Sluice takes the contents as plain YAML');
  return annotations.includes(templateAnnotation);
}

/** What is wrong with a Secret is reported when it is loaded, without showing its values. */
export function dataOfSecret({ value }: ParsedDocument): Record<string, string> | undefined {
  const secret = secretDocument.safeParse(value).data;
  return secret && secretOf(secret).data;
}

function read({ kind, name }: ObjectName, location: FieldLocation): ReferencedObject {
  const { document } = location;
  const data = kind === 'Secret' ? dataOfSecret(document) : location.read(configMap, document.value)?.data;
  const texts = Object.entries(data ?? {})
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, text]) => ({ key, text, location: location.at('data', key) }));
  return { kind, name, isTemplate: holdsTemplates(location), texts };
}

/** Returns a reference to each key of a Secret. The contents are used as they are, so templates in them are refused. */
export function secretRefsOf({ name, isTemplate, texts }: ReferencedObject, optional?: boolean) {
  for (const { location } of texts.filter(({ text }) => isTemplate && text.includes('{{')))
    location.refuse('a template is not supported in a Secret; move the part that has it to a ConfigMap');
  return texts.map(({ key }) => ({ secretRef: { name, key, optional } }));
}
