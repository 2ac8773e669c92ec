import { describe, expect, test } from 'vitest';
import { judgeFor } from '../../../src/kube/health.ts';

const when = (type, status, more = {}) => ({ conditions: [{ type, status, ...more }] });
const pods = (replicas, updatedReplicas, availableReplicas) => ({ replicas, updatedReplicas, availableReplicas });
const daemons = (desiredNumberScheduled, updatedNumberScheduled, numberAvailable) => ({
  desiredNumberScheduled,
  updatedNumberScheduled,
  numberAvailable,
});
const onDelete = { updateStrategy: { type: 'OnDelete' } };

const cases = {
  'apps/v1 Deployment': [
    ['all pods new and available', 'Healthy', pods(1, 1, 1)],
    ['scaled to nothing', 'Healthy', {}, { replicas: 0 }],
    ['healthy at an earlier generation', 'Progressing', { ...pods(1, 1, 1), observedGeneration: 1 }],
    ['only the old pod available', 'Progressing', pods(2, 1, 1)],
    ['one of ten missing', 'Progressing', pods(10, 10, 9), { replicas: 10 }],
    ['one of ten missing once settled', 'Healthy', pods(10, 10, 9), { replicas: 10 }, { settled: true }],
    ['two of ten missing once settled', 'Progressing', pods(10, 10, 8), { replicas: 10 }, { settled: true }],
    ['past its deadline', 'Failed', when('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' })],
  ],
  'apps/v1 StatefulSet': [
    ['all pods new and available', 'Healthy', pods(1, 1, 1)],
    ['an old pod left', 'Progressing', pods(3, 2, 3), { replicas: 3 }],
    [
      'old pods below its partition',
      'Healthy',
      pods(3, 1, 3),
      { replicas: 3, updateStrategy: { rollingUpdate: { partition: 2 } } },
    ],
    ['old pods under OnDelete', 'Healthy', pods(1, 0, 1), onDelete],
  ],
  'apps/v1 DaemonSet': [
    ['no node to run on', 'Healthy', daemons(0, 0, 0)],
    ['an old pod left', 'Progressing', daemons(3, 2, 3)],
    ['a pod unavailable', 'Progressing', daemons(3, 3, 2)],
    ['old pods under OnDelete', 'Healthy', daemons(3, 0, 3), onDelete],
  ],
  'batch/v1 Job': [
    ['running', 'Progressing', {}],
    ['complete', 'Healthy', when('Complete', 'True')],
    ['suspended', 'Healthy', {}, { suspend: true }],
    ['failed', 'Failed', when('Failed', 'True')],
  ],
  'v1 PersistentVolumeClaim': [
    ['pending', 'Progressing', { phase: 'Pending' }],
    ['bound', 'Healthy', { phase: 'Bound' }],
    ['lost', 'Failed', { phase: 'Lost' }],
  ],
  'cluster.x-k8s.io/v1 Gadget': [
    ['Ready', 'Healthy', when('Ready', 'True')],
    ['not Ready', 'Progressing', when('Ready', 'False')],
    ['Ready at an earlier generation', 'Progressing', when('Ready', 'True', { observedGeneration: 1 })],
    ['no Ready condition', 'Healthy', {}],
    ['no Ready condition, though its CRD shows one', 'Progressing', {}, {}, { reportsReady: true }],
    ['conditions that are no list', 'Healthy', { conditions: { Ready: false } }],
  ],
};

describe.each(Object.keys(cases))('%s', (type) => {
  test.for(cases[type])('%s: %s', ([, state, status, spec = {}, standard = {}]) => {
    const object = { metadata: { generation: 2 }, spec, status: { observedGeneration: 2, ...status } };
    expect(judgeFor(...type.split(' '))(object, standard).state).toBe(state);
  });
});

test('other built-in kinds are not judged', () => {
  expect([judgeFor('v1', 'ConfigMap'), judgeFor('networking.k8s.io/v1', 'Ingress')]).toEqual([undefined, undefined]);
});

test.each([
  ['2027-01-01T00:00:09Z', 'Failed'],
  ['2027-01-01T00:00:10Z', 'Progressing'],
])('a Deployment that timed out at second 10, with a template written at %s, is %s', (time, state) => {
  const timedOut = { reason: 'ProgressDeadlineExceeded', lastUpdateTime: '2027-01-01T00:00:10Z' };
  const managedFields = [
    { time, fieldsV1: { 'f:spec': { 'f:template': {} } } },
    { time: '2027-01-01T00:01:00Z', fieldsV1: { 'f:spec': { 'f:replicas': {} } } },
  ];
  const status = { observedGeneration: 2, ...pods(2, 1, 1), ...when('Progressing', 'False', timedOut) };
  expect(judgeFor('apps/v1', 'Deployment')({ metadata: { generation: 2, managedFields }, status }, {}).state).toBe(
    state,
  );
});
