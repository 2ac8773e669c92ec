import { expect, test } from 'vitest';
import { threeWayMerge } from '../../../src/helm/objects/decide/three-way-merge.ts';

const withPod = (spec, rest = {}) => ({ spec: { template: { spec }, ...rest } });
const podFields = (fields) => ({ 'f:spec': { 'f:template': { 'f:spec': fields } } });

function merge(declared, live, { managedFields = [], previous = undefined, message = '', fields = [] } = {}) {
  const stored = { ...live, metadata: { managedFields } };
  const { object, removesMore } = threeWayMerge({
    declared,
    live: stored,
    previous,
    manager: 'helm',
    failure: { message, fields },
  });
  return { spec: object.spec, removesMore };
}

test('of an adopted object, only the field in the way is removed', () => {
  const probe = { httpGet: { port: 80 }, periodSeconds: 3 };
  const sidecar = { name: 'sidecar' };
  const live = withPod({ containers: [{ name: 'a', args: ['x'], livenessProbe: probe }, sidecar] }, { replicas: 4 });
  const declared = withPod({ containers: [{ name: 'a', livenessProbe: { tcpSocket: { port: 80 } } }] });
  const fields = ['spec.template.spec.containers[0].livenessProbe.tcpSocket'];
  const main = { name: 'a', args: ['x'], livenessProbe: { tcpSocket: { port: 80 }, periodSeconds: 3 } };
  expect(merge(declared, live, { fields })).toEqual({
    ...withPod({ containers: [main, sidecar] }, { replicas: 4 }),
    removesMore: true,
  });
});

test('an object that is invalid by itself loses nothing', () => {
  const live = { spec: { selector: { app: 'a' }, strategy: { type: 'Recreate' } } };
  expect(merge({ spec: { selector: { app: 'b' } } }, live, { fields: ['spec.selector'] }).removesMore).toBe(false);
});

test("a controller's field stays although it is in the way", () => {
  const live = { spec: { strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1 } } } };
  const fieldsV1 = { 'f:spec': { 'f:strategy': { 'f:rollingUpdate': { 'f:maxSurge': {} } } } };
  const options = {
    managedFields: [{ manager: 'tuner', operation: 'Apply', fieldsV1 }],
    fields: ['spec.strategy.rollingUpdate'],
  };
  expect(merge({ spec: { strategy: { type: 'Recreate' } } }, live, options).removesMore).toBe(false);
});

test("a repeated key is kept as declared, the writer's dropped item goes, and another's item stays", () => {
  const env = (...items) =>
    withPod({ containers: [{ name: 'a', env: items.map(([name, value]) => ({ name, value })) }] });
  const owning = (manager, operation, name) => ({
    manager,
    operation,
    fieldsV1: podFields({
      'f:containers': { 'k:{"name":"a"}': { 'f:env': { [`k:{"name":"${name}"}`]: { '.': {}, 'f:value': {} } } } },
    }),
  });
  const managedFields = [owning('helm', 'Apply', 'OLD'), owning('reloader', 'Update', 'HASH')];
  const { spec } = merge(env(['A', '1'], ['A', '2']), env(['OLD', '0'], ['HASH', 'f']), { managedFields });
  expect({ spec }).toEqual(env(['A', '1'], ['A', '2'], ['HASH', 'f']));
});
