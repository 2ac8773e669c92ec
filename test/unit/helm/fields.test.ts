import { expect, test } from 'vitest';
import { exclusionsFor } from '../../../src/helm/objects/decide/exclusions.ts';
import { compareFields } from '../../../src/helm/objects/decide/fields.ts';

const object = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web-1' };
const owns = (manager, key, operation = 'Update', inner = {}) => ({
  manager,
  operation,
  fieldsV1: { 'f:spec': { [`f:${key}`]: inner } },
});
const item = (name) => ({ [`k:{"name":"${name}"}`]: { '.': {}, 'f:name': {} } });

function compare(declared, live, managedFields, paths = []) {
  const rules = { manager: 'sluice-addon', isExcluded: exclusionsFor([{ paths }], object, {}) };
  const { edits, toApply } = compareFields({ spec: declared }, { metadata: { managedFields }, spec: live }, rules);
  return { edits: edits.map(({ path }) => path), spec: toApply.spec };
}

test.for([
  ['scaled by hand', { replicas: 1 }, { replicas: 3 }, [owns('kubectl', 'replicas')]],
  ['applied by hand', { a: 1 }, { a: 2 }, [owns('kubectl', 'a', 'Apply')]],
  ['changed by a script', { a: 1 }, { a: 2 }, [owns('curl', 'a')]],
  ['removed', { a: 1 }, {}, []],
  ['set by hand where it was declared off', { a: false }, { a: true }, [owns('kubectl-edit', 'a')]],
  ['added by hand', {}, { a: 1 }, [owns('kubectl-edit', 'a')]],
  [
    'the only key, edited',
    { a: { b: 1 } },
    { a: { b: 2 } },
    [owns('sluice-addon', 'a'), owns('kubectl-edit', 'a', 'Update', { 'f:b': {} })],
    '/b',
  ],
  ['the only key, removed', { a: { b: 1 } }, { a: {} }, [owns('sluice-addon', 'a')], '/b'],
  ['a list with an item less', { a: [1, 2] }, { a: [1] }, [owns('kubectl-edit', 'a')]],
])('%s is drift, and is written back', ([, declared, live, managers, inner = '']) => {
  expect(compare(declared, live, managers)).toEqual({
    edits: [`/spec/${Object.keys({ ...declared, ...live })[0]}${inner}`],
    spec: declared,
  });
});

test.for([
  [
    'scaled by an autoscaler',
    { replicas: 1 },
    { replicas: 3 },
    [owns('keda', 'replicas'), owns('sluice-addon', 'replicas', 'Apply')],
  ],
  ['applied by a controller', { a: 1 }, { a: 2 }, [owns('operator', 'a', 'Apply')]],
  ['filled in where it was empty', { a: '' }, { a: 'b' }, [owns('operator', 'a')]],
  ['listed', { a: { b: 1 } }, { a: { b: 2 } }, [owns('kubectl-edit', 'a')], ['/spec/*/b']],
  ['listed and removed', { a: { b: 1 } }, {}, [], ['/spec/a']],
])('%s is no drift, and is kept', ([, declared, live, managers, paths]) => {
  expect(compare(declared, live, managers, paths)).toEqual({ edits: [], spec: live });
});

test.for([
  ['respelt by the server', { a: 0.5 }, { a: '500m' }, [owns('sluice-addon', 'a', 'Apply')]],
  ['left out by the server', { a: false, b: [], c: null, d: { e: '' } }, {}, []],
  ['defaulted', { a: '' }, { a: 'b', c: 1 }, []],
  [
    'an injected item',
    { a: [{ name: 'app' }] },
    { a: [{ name: 'proxy' }, { name: 'app' }] },
    [owns('injector', 'a', 'Update', item('proxy'))],
  ],
])('%s is no drift', ([, declared, live, managers]) => {
  expect(compare(declared, live, managers)).toEqual({ edits: [], spec: declared });
});

test.for([
  [
    {
      group: 'apps',
      version: 'v1',
      kind: 'Deployment',
      namespace: 'shop',
      name: 'web-.*',
      labelSelector: 'tier in (a)',
    },
    true,
  ],
  [{ name: '.*b.*1' }, true],
  [{ name: 'web' }, false],
  [{ name: 'web-1.*1' }, false],
  [{ group: 'batch' }, false],
  [{ labelSelector: 'tier=b' }, false],
])('the target %j selects the object: %s', ([target, selects]) => {
  expect(exclusionsFor([{ paths: ['/a~1b'], target }], object, { tier: 'a' })(['a/b', 'c'])).toBe(selects);
});
