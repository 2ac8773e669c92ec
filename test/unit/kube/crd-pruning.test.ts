import { expect, test } from 'vitest';
import { prunedFields, prunesMore } from '../../../src/kube/crds/pruning.ts';
import { pruningCases } from '../../support/addon/pruning-cases.ts';

test.each(pruningCases)('$name', ({ before, after, spec, lost, isOnlyDefault = false }) => {
  const [old, next] = [before, after].map((schema) => ({ type: 'object', properties: { spec: schema } }));
  const object = { apiVersion: 'a/v1', kind: 'A', metadata: { name: 'one' }, spec };
  expect(prunedFields(object, old, next)).toEqual(isOnlyDefault ? [] : lost);
  // Objects are read only if prunesMore says so, so it must hold wherever a field is lost.
  expect(prunesMore(old, next) || lost.length === 0).toBe(true);
  expect(prunesMore(old, old)).toBe(false);
});
