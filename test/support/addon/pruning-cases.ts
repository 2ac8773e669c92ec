const text = { type: 'string' };
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const list = (items) => ({ type: 'array', items });
const map = (additionalProperties) => ({ type: 'object', additionalProperties });
const open = { 'x-kubernetes-preserve-unknown-fields': true };
const embedded = { 'x-kubernetes-embedded-resource': true };

/**
 * Each case changes the schema of `spec`, and says what an object loses. The unit test and a real API server must both
 * agree with it.
 */
export const pruningCases = [
  {
    name: 'a field that is dropped is lost only where it is used',
    before: object({ a: text, b: text, c: text }),
    after: object({ a: text }),
    spec: { a: '1', b: '2' },
    lost: ['spec.b'],
  },
  {
    name: 'a field is found in the items of a list',
    before: object({ rules: list(object({ a: text, ttl: text })) }),
    after: object({ rules: list(object({ a: text })) }),
    spec: { rules: [{ a: '1' }, { ttl: '2' }] },
    lost: ['spec.rules[*].ttl'],
  },
  {
    name: 'a field is found in the values of a map',
    before: map(object({ a: text, b: text })),
    after: map(object({ a: text })),
    spec: { first: { a: '1', b: '2' } },
    lost: ['spec.first.b'],
  },
  {
    name: 'a map that becomes an object loses the keys that it does not name',
    before: map(text),
    after: object({ a: text }),
    spec: { a: '1', constructor: '2' },
    lost: ['spec.constructor'],
  },
  {
    name: 'unknown fields are lost once they are no longer preserved',
    before: object({}, open),
    after: object({ a: text }),
    spec: { a: '1', b: { c: '2' } },
    lost: ['spec.b'],
  },
  {
    name: 'a field that is dropped stays if unknown fields are preserved',
    before: object({ a: object({ b: text }) }),
    after: object({}, open),
    spec: { a: { b: '1' } },
    lost: [],
  },
  {
    name: 'pruning starts again in a field that a preserving object names',
    before: object({}, open),
    after: object({ a: object({ b: text }) }, open),
    spec: { a: { b: '1', c: '2' }, d: '3' },
    lost: ['spec.a.c'],
  },
  {
    name: 'an embedded resource keeps its kind and metadata',
    before: object({ pod: object({ a: text }, embedded) }),
    after: object({ pod: object({ b: text }, embedded) }),
    spec: { pod: { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'one' }, a: '1' } },
    lost: ['spec.pod.a'],
  },
  {
    name: 'a field that only has its default is not in use',
    before: object({ a: text, b: object({ c: { ...text, default: 'x' } }, { default: {} }) }),
    after: object({ a: text }),
    spec: { a: '1', b: { c: 'x' } },
    lost: ['spec.b'],
    isOnlyDefault: true,
  },
  {
    name: 'a field that has another value than its default is in use',
    before: object({ a: text, b: { ...text, default: 'x' } }),
    after: object({ a: text }),
    spec: { a: '1', b: 'y' },
    lost: ['spec.b'],
  },
];
