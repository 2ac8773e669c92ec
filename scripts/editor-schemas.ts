import { z } from 'zod';
import type { ChangeKind } from '../src/changes/kind.ts';
import { documentSchemaOf } from '../src/load/load.ts';
import { userTypes } from '../src/load/user-types.ts';
import { contentType } from '../src/model/resources/content.ts';
import { apiVersion } from '../src/model/resources/resource.ts';

export const schemaFolder = 'schemas';

/** Returns each kind that users write, with the JSON Schema of its documents. */
export const authoredSchemas = (kinds: readonly ChangeKind[]) =>
  [...userTypes(kinds), contentType].map((type) => {
    const spec = kinds.find((kind) => kind.type === type)?.authored?.spec ?? type.spec;
    // The loader takes a missing spec for an empty one.
    const document = documentSchemaOf(spec.safeParse({}).success ? spec.nullish() : spec).extend({
      kind: z.literal(type.kind),
    });
    return {
      type,
      spec,
      schema: { title: type.kind, ...z.toJSONSchema(document, { target: 'draft-7', io: 'input' }) },
    };
  });

const having = (field: string, rule: object) => ({ type: 'object', required: [field], properties: { [field]: rule } });
// biome-ignore lint/suspicious/noThenProperty: JSON Schema's keyword
const when = (condition: object, consequence: object) => ({ if: condition, then: consequence });

/** Returns one schema for each kind, and `sluice.json` for any of them, by path within `schemaFolder`. */
export function editorSchemas(kinds: readonly ChangeKind[]): Map<string, string> {
  const all = authoredSchemas(kinds).map(({ type: { kind }, schema }) => ({
    kind,
    schema,
    file: `${kind.toLowerCase()}.json`,
  }));
  const anyKind = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'A resource of Sluice',
    description: 'Documents of other groups, such as Secrets, pass unchecked.',
    ...when(having('apiVersion', { type: 'string', pattern: 'sluice' }), {
      allOf: [
        having('apiVersion', { const: apiVersion }),
        having('kind', { enum: all.map(({ kind }) => kind) }),
        ...all.map(({ kind, file }) => when(having('kind', { const: kind }), { $ref: file })),
      ],
    }),
  };
  const files = [...all, { file: 'sluice.json', schema: anyKind }];
  return new Map(files.map(({ file, schema }) => [file, `${JSON.stringify(schema, null, 2)}\n`]));
}
