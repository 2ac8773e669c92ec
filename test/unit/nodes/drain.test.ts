import { expect, test } from 'vitest';
import { planDrain } from '../../../src/nodes/drain/decide/plan.ts';
import { budget, node, pod, snapshotOf, workload } from '../../support/nodes/objects.ts';

const old = node('old', { unschedulable: true });
const web = (count, spec) => [
  workload('ReplicaSet/web', { replicas: count }),
  ...Array.from({ length: count }, (_, index) => pod(`web-${index}`, 'old', { owner: 'ReplicaSet/web', ...spec })),
];
const allowing = (disruptionsAllowed, more) =>
  budget('web', { status: { disruptionsAllowed, currentHealthy: 3, desiredHealthy: 2, expectedPods: 3, ...more } });

function plan(objects, { memory = {}, now = 0, isSuspect, ...options } = {}) {
  const result = planDrain(
    snapshotOf(old, ...objects),
    { nodes: [{ name: 'old', startedAt: 0, isSuspect }], options, memory },
    now,
  );
  const [{ state, reasons, returned }] = result.nodes;
  return {
    ...result,
    memory: JSON.parse(JSON.stringify(result.memory)),
    state,
    returned,
    evicts: result.evictions.map(({ name }) => name),
    reason: reasons[0]?.reason,
  };
}

test.each([
  ['a budget', [allowing(1)]],
  ['no budget', []],
])('with %s, a watch that lags takes no second pod, and an eviction lost in a crash is made again', (_, budgets) => {
  const objects = [...web(3), ...budgets];
  const { evicts, memory, wakeAt } = plan(objects);
  expect([evicts, wakeAt]).toEqual([['web-0'], 5000]);
  expect(plan(objects, { memory, now: 4999 }).evicts).toEqual([]);
  expect(plan(objects.toReversed(), { memory, now: 5000 }).evicts).toEqual(['web-0']);
});

test('a refused eviction is told, and is made again as soon as its budget changes', () => {
  const { memory } = plan([...web(3), allowing(1)]);
  memory.attempts['uid-web-0'].refusal = 'not now';
  expect(plan([...web(3), allowing(1)], { memory })).toMatchObject({ evicts: [], reason: 'EvictionRefused' });
  const changed = { ...allowing(1), metadata: { name: 'web', namespace: 'shop', resourceVersion: '2' } };
  expect(plan([...web(3), changed], { memory }).evicts).toEqual(['web-0']);
});

test('the last ready pod of a workload stays, unless it is the only replica', () => {
  const [set, first] = web(2);
  expect(plan([set, first, pod('web-1', 'other', { owner: 'ReplicaSet/web', ready: false })])).toMatchObject({
    evicts: [],
    reason: 'LastReplicas',
  });
  expect(plan(web(1)).evicts).toEqual(['web-0']);
});

test("an operator's pods are spared too, although their number is not declared", () => {
  const pods = ['a', 'b'].map((name) => pod(name, 'old', { owner: 'Database/main' }));
  const { evicts, memory } = plan(pods);
  expect(evicts).toEqual(['a']);
  expect(plan(pods.slice(1), { memory })).toMatchObject({ evicts: [], reason: 'LastReplicas' });
});

test('a node is drained when the replacement is ready, or its workload has shrunk', () => {
  const { memory } = plan(web(1));
  const [set] = web(1);
  const next = (ready) => pod('web-9', 'other', { owner: 'ReplicaSet/web', ready });
  expect(plan([set, next(false)], { memory })).toMatchObject({ state: 'Draining', reason: 'AwaitingReplacement' });
  expect(plan([set, next(true)], { memory })).toMatchObject({ state: 'Drained', memory: { attempts: {}, owed: {} } });
  expect(plan(web(0), { memory }).state).toBe('Drained');
});

test('unready pods go as the budget policy says', () => {
  const unready = web(2, { ready: false });
  const exhausted = allowing(0, { currentHealthy: 0 });
  expect(plan([...unready, allowing(0, { currentHealthy: 2 })]).evicts).toHaveLength(2);
  expect(plan([...unready, exhausted]).evicts).toEqual([]);
  exhausted.spec.unhealthyPodEvictionPolicy = 'AlwaysAllow';
  expect(plan([...unready, exhausted]).evicts).toHaveLength(2);
});

test("kubectl's filters: one pod blocks the node, a mirror pod stays, a finished pod goes", () => {
  const mirror = pod('etcd', 'old', { metadata: { annotations: { 'kubernetes.io/config.mirror': 'x' } } });
  const finished = { ...pod('job', 'old', { volumes: [{ name: 'v', emptyDir: {} }] }), status: { phase: 'Succeeded' } };
  const daemon = pod('logs-1', 'old', { owner: 'DaemonSet/logs' });
  const objects = [mirror, finished, daemon, workload('DaemonSet/logs')];
  expect(plan(objects)).toMatchObject({ state: 'Blocked', reason: 'DaemonSetPod', evicts: [] });
  expect(plan(objects, { ignoreDaemonSets: true }).evicts).toEqual(['job']);
  expect(plan([daemon], { ignoreDaemonSets: true }).reason).toBe('BarePod');
  expect(plan([daemon], { force: true }).evicts).toEqual(['logs-1']);
});

test('a protected pod outlasts the timeout unless told otherwise, and a duration ends by itself', () => {
  const marked = (annotations) => web(1, { metadata: { annotations } });
  const kept = marked({ 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' });
  expect(plan(kept, { timeoutMs: 10 })).toMatchObject({ state: 'Draining', reason: 'PodProtected', wakeAt: 10 });
  expect(plan(kept, { timeoutMs: 10, now: 10 })).toMatchObject({
    state: 'TimedOut',
    reason: 'PodProtected',
    evicts: [],
  });
  expect(plan(kept, { timeoutMs: 10, now: 10, afterTimeout: 'Evict' }).evictions).toMatchObject([{ deletes: false }]);
  const held = [...web(3), allowing(0)];
  expect(plan(held, { timeoutMs: 10, now: 10, afterTimeout: 'Evict' }).evicts).toEqual([]);
  expect(plan(held, { timeoutMs: 10, now: 10, afterTimeout: 'Delete' }).evictions).toMatchObject(
    Array(3).fill({ deletes: true }),
  );

  const timed = marked({ 'karpenter.sh/do-not-disrupt': '1.5h' });
  timed[1].status.startTime = new Date(0).toISOString();
  expect(plan(timed)).toMatchObject({ evicts: [], wakeAt: 5_400_000 });
  expect(plan(timed, { now: 5_400_000 }).evicts).toEqual(['web-0']);
});

test('a terminating pod is awaited until it is overdue', () => {
  const leaving = [pod('p', 'old', { metadata: { deletionTimestamp: new Date(0).toISOString() } })];
  expect(plan(leaving, { skipWaitForDeleteMs: 60 })).toMatchObject({ reason: 'PodTerminating', wakeAt: 60 });
  expect(plan(leaving, { skipWaitForDeleteMs: 60, now: 60 }).state).toBe('Drained');
});

test('a replacement that tolerates the cordon and comes back is not evicted for ever', () => {
  const tolerations = [{ operator: 'Exists' }];
  const [set, first] = web(1, { tolerations });
  const { memory } = plan([set, first]);
  const back = pod('web-9', 'old', { owner: 'ReplicaSet/web', tolerations });
  expect(plan([set, back], { memory })).toMatchObject({ state: 'Drained', evicts: [], returned: ['shop/web-9'] });
});

test('a bare pod that comes during the drain blocks it, even if it tolerates the cordon', () => {
  const { memory } = plan([]);
  const late = pod('debug', 'old', { tolerations: [{ operator: 'Exists' }] });
  expect(plan([late], { memory })).toMatchObject({ state: 'Blocked', reason: 'BarePod' });
});

test('on a suspect node no budget holds an unready pod, and a bare pod holds no other', () => {
  const exhausted = allowing(0, { currentHealthy: 0 });
  const suspect = { isSuspect: true };
  expect(plan([...web(1, { ready: false }), exhausted], suspect).evictions).toMatchObject([{ deletes: true }]);
  expect(plan([...web(2), exhausted], suspect).evictions).toEqual([]);
  expect(plan([...web(1), pod('bare', 'old')], suspect)).toMatchObject({ state: 'Blocked', evicts: ['web-0'] });
});
