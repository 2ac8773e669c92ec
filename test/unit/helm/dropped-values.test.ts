import { expect, test } from 'vitest';
import { droppedKeys } from '../../../src/helm/release/decide/dropped-values.ts';

test.each([
  ['a key that the addon lacks', { a: { b: 1, c: 2 } }, { a: { b: 5 } }, {}, ['a.c']],
  ['every key of a mapping that it lacks', { a: { b: 1, 'x.y/z': [2] } }, {}, {}, ['a.b', 'a["x.y/z"]']],
  ['a false or empty value', { a: false, b: '', c: 0 }, {}, { a: true }, ['a', 'b', 'c']],
  ['a null that removes a default', { a: null, b: null }, {}, { a: 1 }, ['a']],
  ['a key named like a method', { toString: 1 }, {}, {}, ['toString']],
  ["no value that is the chart's default", { a: { b: [1] }, c: {} }, {}, { a: { b: [1] } }, []],
  ['no value that the addon replaces or sets to null', { a: { b: 1 }, c: [1, 2] }, { a: null, c: [] }, {}, []],
])('adoption drops %s', (_, ...[live, desired, defaults, keys]) => {
  expect(droppedKeys(live, desired, defaults)).toEqual(keys);
});
