import { z } from 'zod';
import type { Entry } from '../../load/documents.ts';
import { secretDocument, secretOf } from '../../load/secret.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import type { Place } from '../report.ts';
import type { Reference } from './schema.ts';
import { parseTemplated } from './template.ts';

/** A ConfigMap or a Secret that a profile names. */
export interface Given {
  readonly kind: string;
  readonly name: string;
  readonly isTemplate: boolean;
  /** In the order of their keys. */
  readonly texts: readonly { key: string; text: string; place: Place }[];
}

const configMap = z.looseObject({
  data: z.record(z.string(), z.string()).optional(),
  binaryData: z.undefined('is not supported; put the text under data').optional(),
});

const templateAnnotation = 'projectsveltos.io/template';

const metadataIn = ({ value }: Entry) => Object(Object(value).metadata);

/** The ConfigMaps and Secrets among the files, which stand in for those of the management cluster. */
export class Alongside {
  readonly used = new Set<Entry>();
  readonly #entries: readonly Entry[];

  constructor(entries: readonly Entry[]) {
    this.#entries = entries;
  }

  /** A document without a namespace is in whichever it is applied to, and so matches any. */
  #matching({ kind, name, namespace }: Omit<Reference, 'kind'> & { kind: string }): Entry[] {
    return this.#entries.filter((entry) => {
      const metadata = metadataIn(entry);
      const isThere = !namespace || !metadata.namespace || metadata.namespace === namespace;
      return Object(entry.value).kind === kind && metadata.name === name && isThere;
    });
  }

  has(reference: Reference): boolean {
    return this.#matching(reference).length > 0;
  }

  /** Undefined once it is said why it cannot be had. */
  find(reference: Omit<Reference, 'kind'> & { kind: string }, place: Place): Given | undefined {
    const { kind, name, namespace, optional } = reference;
    const title = `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
    if (title.includes('{{'))
      return place.at('name').refuse('a template is not supported here; use overrides or one Addon for each variant');
    const [entry, ...others] = this.#matching(reference);
    if (!entry && optional)
      return void place.warn('OptionalLeftOut', `${title} is not in these files, and is left out.`);
    if (!entry) return place.refuse(`${title} is not in these files; give it alongside the profile`);
    for (const each of [entry, ...others]) this.used.add(each);
    if (others.length > 0)
      return place.refuse(`${title} is in these files more than once; keep one, or name its namespace`);
    return read(kind, name, place.in(entry));
  }
}

function read(kind: string, name: string, place: Place): Given | undefined {
  const { value } = place.entry;
  const annotations = Object.keys(metadataIn(place.entry).annotations ?? {});
  for (const key of annotations.filter((each) => each.startsWith('projectsveltos.io/') && each !== templateAnnotation))
    place.at('metadata', 'annotations', key).refuse('is not supported; Sluice takes the contents as plain YAML');
  // The loader reports what is wrong with a Secret, without showing its values.
  const secret = secretDocument.safeParse(value).data;
  const data = kind === 'Secret' ? secret && secretOf(secret).data : place.read(configMap, value)?.data;
  const texts = Object.entries(data ?? {})
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, text]) => ({ key, text, place: place.at('data', key) }));
  return { kind, name, isTemplate: annotations.includes(templateAnnotation), texts };
}

/** The documents in a text, or none once its mistake is reported. */
export function documentsIn(text: string, how: { isTemplate: boolean }, place: Place): unknown[] {
  try {
    return parseTemplated(text, how);
  } catch (error) {
    return place.refuse(messageOf(error)) ?? [];
  }
}

/** A Secret stays a Secret, which an Addon refers to key by key. Its contents are taken as they are. */
export function secretRefsOf({ name, isTemplate, texts }: Given): { secretRef: { name: string; key: string } }[] {
  for (const { place } of texts.filter(({ text }) => isTemplate && text.includes('{{')))
    place.refuse('a template is not supported in a Secret; move the part that has it to a ConfigMap');
  return texts.map(({ key }) => ({ secretRef: { name, key } }));
}
