import { expect, test } from 'vitest';
import { diagnosePods } from '../../../src/kube/health/decide/missing-pods.ts';
import { when } from '../../support/addon/health.ts';

const at = (minute) => `2027-01-01T00:${String(minute).padStart(2, '0')}:00Z`;
const context = {
  settled: false,
  startedAt: Date.parse(at(10)),
  now: Date.parse(at(20)),
  timeoutMs: 300_000,
  troubledBefore: [],
};

const running = (unreadySince) => ({
  phase: 'Running',
  containerStatuses: [{ state: { running: { startedAt: at(18) } } }],
  ...when('Ready', 'False', { lastTransitionTime: at(unreadySince) }),
});
const statuses = {
  ready: when('Ready', 'True'),
  pending: { phase: 'Pending' },
  crashing: {
    phase: 'Running',
    containerStatuses: [{ restartCount: 3, state: { waiting: { reason: 'CrashLoopBackOff' } } }],
  },
  starting: running(18),
  relapsed: running(19),
};

const pod = (nodeName, state, metadata = {}, tolerations = [{ operator: 'Exists' }]) => ({
  metadata: { name: `on-${nodeName}`, creationTimestamp: at(18), ...metadata },
  spec: { nodeName, tolerations },
  status: statuses[state],
});
const ready = [pod('a', 'ready'), pod('b', 'ready')];
const terminating = { deletionTimestamp: at(11) };

const deadSince = (minute) => ({
  metadata: { name: 'c' },
  spec: { taints: [{ key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' }] },
  status: when('Ready', 'Unknown', { lastTransitionTime: at(minute) }),
});

function diagnosed(kind, workload, pods, { node, warning, ...more } = {}) {
  const verdict = { state: 'Progressing', message: 'too few' };
  const nodes = new Map(node && [['c', node]]);
  const evidence = { kind, workload: { metadata: { namespace: 'ns' }, ...workload }, verdict, pods, nodes, warning };
  return diagnosePods(evidence, { ...context, ...more });
}

const daemons = (desiredNumberScheduled, updatedNumberScheduled, numberAvailable, rollingUpdate = {}) => ({
  spec: { updateStrategy: { rollingUpdate } },
  status: { desiredNumberScheduled, updatedNumberScheduled, numberAvailable },
});
const deadBefore = { node: deadSince(5) };

test.for([
  [
    'a node dead beforehand',
    'Healthy',
    /node c was NotReady/,
    daemons(3, 3, 2),
    [...ready, pod('c', 'pending')],
    deadBefore,
  ],
  [
    'an old pod that cannot end there',
    'Healthy',
    /node c/,
    daemons(3, 2, 2),
    [...ready, pod('c', 'ready', terminating)],
    deadBefore,
  ],
  [
    'a node that died since',
    'Progressing',
    /node c is NotReady/,
    daemons(3, 3, 2),
    [...ready, pod('c', 'pending')],
    { node: deadSince(12) },
  ],
  [
    'a pod that crashed there beforehand',
    'Healthy',
    /node c/,
    daemons(3, 3, 2),
    [...ready, pod('c', 'crashing')],
    { troubledBefore: ['c'] },
  ],
  [
    'a crash beside the dead node',
    'Progressing',
    /on-b: CrashLoop/,
    daemons(3, 3, 1),
    [pod('a', 'ready'), pod('b', 'crashing'), pod('c', 'pending')],
    deadBefore,
  ],
  ['no pod that works', 'Progressing', /node c/, daemons(1, 1, 0), [pod('c', 'pending')], deadBefore],
  [
    'a roll that the dead node stops',
    'Blocked',
    /node c .* maxUnavailable of 1/,
    daemons(3, 1, 2),
    [...ready, pod('c', 'pending')],
    deadBefore,
  ],
  [
    'a roll that goes on beside it',
    'Progressing',
    /too few/,
    daemons(3, 1, 2, { maxUnavailable: '50%' }),
    [...ready, pod('c', 'pending')],
    deadBefore,
  ],
  [
    'a pod missing, and a dead node that it does not count',
    'Progressing',
    /too few/,
    daemons(3, 2, 2),
    [...ready, pod('c', 'pending', {}, [])],
    deadBefore,
  ],
])('a DaemonSet with %s is %s', ([, state, message, workload, pods, more]) => {
  expect(diagnosed('DaemonSet', workload, pods, more).verdict).toEqual({
    state,
    message: expect.stringMatching(message),
  });
});

test('only pods in trouble are noted as broken, and not those that are starting', () => {
  const pods = [pod('a', 'starting'), pod('b', 'crashing'), pod('d', 'relapsed')];
  expect(diagnosed('DaemonSet', daemons(3, 3, 0), pods).troubledNodes).toEqual(['b', 'd']);
});

test.each([5, 12])(
  'a StatefulSet whose pod is on a node that died at minute %i is blocked, and has not failed',
  (minute) => {
    const pods = [...ready, pod('c', 'ready', terminating)];
    expect(diagnosed('StatefulSet', {}, pods, { node: deadSince(minute) }).verdict.state).toBe('Blocked');
  },
);

test.for([
  ['a pod that is starting', 'Healthy', [...ready, pod('c', 'starting')]],
  ['a pod that waits for a node', 'Healthy', [...ready, pod(undefined, 'pending')]],
  [
    'a pod that has been starting for longer than the timeout',
    'Progressing',
    [...ready, pod('c', 'pending', { creationTimestamp: at(14) })],
  ],
  ['a young pod that was ready and no longer is', 'Progressing', [...ready, pod('c', 'relapsed')]],
  ['a young pod that crashes', 'Progressing', [...ready, pod('c', 'crashing')]],
  ['only starting pods', 'Progressing', [pod('c', 'starting')]],
  ['a pod that a quota refuses', 'Progressing', ready, { warning: 'FailedCreate: exceeded quota' }],
])('a settled Deployment with %s is %s', ([, state, pods, more]) => {
  expect(diagnosed('Deployment', {}, pods, { settled: true, ...more }).verdict.state).toBe(state);
});

test.for([
  ['of an abandoned version', true, 'abandoned', 'starting'],
  ['of the last version, and crashing', true, 'current', 'crashing'],
  ['of the last version, and perhaps recovering', false, 'current', 'starting'],
  ['of the new version', false, 'new', 'crashing'],
  ['below the partition', false, 'abandoned', 'crashing', { rollingUpdate: { partition: 1 } }],
  ['under OnDelete', false, 'abandoned', 'crashing', { type: 'OnDelete' }],
])("a StatefulSet's unready pod %s is stuck: %s", ([, isStuck, revision, state, updateStrategy]) => {
  const workload = { spec: { updateStrategy }, status: { currentRevision: 'current', updateRevision: 'new' } };
  const pods = [pod('a', state, { name: 'db-0', labels: { 'controller-revision-hash': revision } })];
  const { stuckPods, verdict } = diagnosed('StatefulSet', workload, pods);
  expect(stuckPods).toHaveLength(isStuck ? 1 : 0);
  expect(verdict.message.includes('kubectl delete pod db-0 -n ns')).toBe(isStuck);
});
