import { z } from 'zod';
import type { ParsedDocument } from '../../load/documents.ts';
import { secretDocument, secretOf } from '../../load/secret.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import type { FieldLocation } from '../report.ts';
import type { ObjectReference } from './schema.ts';
import { parseTemplated } from './template.ts';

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

const metadataIn = ({ value }: ParsedDocument) => Object(Object(value).metadata);

/** The ConfigMaps and Secrets among the files. They take the place of those in Sveltos's management cluster. */
export class ReferableObjects {
  readonly used = new Set<ParsedDocument>();
  readonly #documents: readonly ParsedDocument[];

  constructor(documents: readonly ParsedDocument[]) {
    this.#documents = documents;
  }

  /** A document without a namespace matches any, since it goes into whichever namespace it is applied to. */
  #matching({ kind, name, namespace }: Omit<ObjectReference, 'kind'> & { kind: string }): ParsedDocument[] {
    return this.#documents.filter((document) => {
      const metadata = metadataIn(document);
      const isThere = !namespace || !metadata.namespace || metadata.namespace === namespace;
      return Object(document.value).kind === kind && metadata.name === name && isThere;
    });
  }

  has(reference: ObjectReference): boolean {
    return this.#matching(reference).length > 0;
  }

  /** Returns the object that a reference names. If that fails, this reports why and returns undefined. */
  find(
    reference: Omit<ObjectReference, 'kind'> & { kind: string },
    location: FieldLocation,
  ): ReferencedObject | undefined {
    const { kind, name, namespace, optional } = reference;
    const title = `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
    if (title.includes('{{'))
      return location
        .at('name')
        .refuse('a template is not supported here; use overrides or one Addon for each variant');
    const [document, ...others] = this.#matching(reference);
    if (!document && optional)
      return void location.warn('OptionalLeftOut', `${title} is not in these files, and is left out.`);
    if (!document) return location.refuse(`${title} is not in these files; give it alongside the profile`);
    for (const each of [document, ...others]) this.used.add(each);
    if (others.length > 0)
      return location.refuse(`${title} is in these files more than once; keep one, or name its namespace`);
    return read(kind, name, location.in(document));
  }
}

function read(kind: string, name: string, location: FieldLocation): ReferencedObject | undefined {
  const { value } = location.document;
  const annotations = Object.keys(metadataIn(location.document).annotations ?? {});
  for (const key of annotations.filter((each) => each.startsWith('projectsveltos.io/') && each !== templateAnnotation))
    location.at('metadata', 'annotations', key).refuse('is not supported; Sluice takes the contents as plain YAML');
  // The loader reports what is wrong with a Secret, without showing its values.
  const secret = secretDocument.safeParse(value).data;
  const data = kind === 'Secret' ? secret && secretOf(secret).data : location.read(configMap, value)?.data;
  const texts = Object.entries(data ?? {})
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, text]) => ({ key, text, location: location.at('data', key) }));
  return { kind, name, isTemplate: annotations.includes(templateAnnotation), texts };
}

/** Parses the YAML in a field. If it is invalid, this reports the mistake and returns no documents. */
export function parseEmbeddedYaml(text: string, how: { isTemplate: boolean }, location: FieldLocation): unknown[] {
  try {
    return parseTemplated(text, how);
  } catch (error) {
    return location.refuse(messageOf(error)) ?? [];
  }
}

/** Returns a reference to each key of a Secret. The contents are used as they are, so templates in them are refused. */
export function secretRefsOf({
  name,
  isTemplate,
  texts,
}: ReferencedObject): { secretRef: { name: string; key: string } }[] {
  for (const { location } of texts.filter(({ text }) => isTemplate && text.includes('{{')))
    location.refuse('a template is not supported in a Secret; move the part that has it to a ConfigMap');
  return texts.map(({ key }) => ({ secretRef: { name, key } }));
}
