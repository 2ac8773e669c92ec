import { expect, test } from 'vitest';
import { decideAddon } from '../../../../src/changes/addon/decide/decide.ts';
import { judgeRemovedJob } from '../../../../src/kube/health/removed-jobs.ts';
import { healthOf } from '../../../../src/model/kubernetes/health.ts';

const object = (state, { cause, ...more } = {}) => ({
  title: 'DaemonSet ns/agent',
  kind: 'DaemonSet',
  verdict: { state, cause, message: state === 'Healthy' ? undefined : 'because' },
  progress: 0,
  runsPods: true,
  ...more,
});

/** Decides on a release that is as it should be, and has objects of this health. */
function decideOn(objects, { now = 0, revision = 1, spec = {}, ...more } = {}) {
  const desired = { digest: `v${revision}`, chart: { content: 'chart' }, values: {}, secrets: [] };
  const inPlace = { hasDesiredChart: true, hasDesiredValues: true };
  const latest = {
    version: 1,
    status: 'deployed',
    labels: {},
    marks: [],
    objects: [],
    health: healthOf(objects),
    ...inPlace,
  };
  const release = { name: 'app', namespace: 'ns', history: [latest], latest, desired };
  const target = { intent: 'Deliver', revision, attempt: 0 };
  const request = { change: 'addon/app', releaseClaimants: [], spec: { timeout: '1m', ...spec }, target, now, ...more };
  return decideAddon(request, { releases: [release] }, now);
}

/** The outcome of each observation, 40 seconds apart, of an object that has got this far. */
function outcomesOf(progresses, state = 'Progressing') {
  let checkpoint;
  return progresses.map((progress, index) => {
    const decision = decideOn([object(state, { progress })], { now: index * 40_000, checkpoint });
    checkpoint = decision.checkpoint;
    return decision.outcome;
  });
}

test('a steady roll over 300 nodes takes as long as it needs', () => {
  expect(new Set(outcomesOf([...Array(300).keys()]))).toEqual(new Set(['wait']));
});

test("one object's progress counts although another has fallen back, and minReadySeconds are waited for", () => {
  const other = (progress) => object('Progressing', { title: 'Deployment ns/web', progress, minReadyMs: 30_000 });
  const { checkpoint } = decideOn([object('Progressing', { progress: 1 }), other(9)]);
  const later = (progress, now) =>
    decideOn([object('Progressing', { progress }), other(2)], { now, checkpoint }).outcome;
  expect([later(2, 90_000), later(1, 89_000), later(1, 90_000)]).toEqual(['wait', 'wait', 'failed']);
});

test('pods that come and go are no progress', () => {
  expect(outcomesOf([3, 2, 3])).toEqual(['wait', 'wait', 'failed']);
});

test('the time for which a cluster was unreachable does not run out its timeout', () => {
  const { checkpoint } = decideOn([object('Progressing')]);
  const later = (wasAway) => decideOn([object('Progressing')], { now: 600_000, checkpoint, wasAway }).outcome;
  expect([later(true), later(false)]).toEqual(['wait', 'failed']);
});

test('what was broken before stalls a cluster, and does not fail it', () => {
  expect(outcomesOf([3, 3, 3], 'Blocked')).toEqual(['wait', 'wait', 'stalled']);
});

test('a node that goes down holds a soak without failing it, and afterwards makes the cluster unhealthy', () => {
  expect(decideOn([object('Blocked')], { finished: true, onTrial: true }).outcome).toBe('stalled');
  expect(decideOn([object('Blocked')], { finished: true }).unhealthy.reason).toBe('Unhealthy');
});

test('a failed object fails a cluster at once, in a soak too', () => {
  expect(decideOn([object('Failed')], { finished: true }).outcome).toBe('failed');
});

const idle = (cause) => object('NotProven', { cause });

test.for([
  ['no pods', 'Idle', 'NotProven', [idle('NoPods')]],
  ['only a CronJob', 'Scheduled', 'NotProven', [idle('Scheduled')]],
  [
    'no pods, beside a healthy object that runs none',
    'Idle',
    'NotProven',
    [idle('NoPods'), object('Healthy', { runsPods: false })],
  ],
  ['no pods, beside a workload that runs', undefined, 'NotJudged', [idle('NoPods'), object('Healthy')]],
  ['old pods, beside a workload that runs', 'Idle', 'NotProven', [idle('OldPods'), object('Healthy')]],
  ['old pods, which it acknowledges', undefined, 'NotProven', [idle('OldPods')], { acknowledge: ['NotProven'] }],
  ['a status that is not understood', undefined, 'NotJudged', [object('NotJudged', { runsPods: false })]],
  ['no workloads', undefined, undefined, []],
])('an addon with %s is done, and unproven: %s', ([, unproven, reason, objects, spec]) => {
  const decision = decideOn(objects, { spec });
  expect([decision.outcome, decision.unproven, decision.remark?.reason]).toEqual(['done', unproven, reason]);
});

test.each([
  [1, ['a']],
  [undefined, undefined],
])('with lastGood %s, the pods that revision 1 left down are noted as broken before: %j', (lastGood, nodes) => {
  const { checkpoint } = decideOn([object('Healthy')]);
  const next = decideOn([object('Progressing', { troubledNodes: ['a'] })], { revision: 2, lastGood, checkpoint });
  expect(next.checkpoint.before.troubledNodes?.['DaemonSet ns/agent']).toEqual(nodes);
});

test('a DaemonSet that loses all its pods leaves the revision unproven, although another workload runs', () => {
  const web = object('Healthy', { title: 'Deployment ns/web', kind: 'Deployment' });
  const { checkpoint } = decideOn([object('Healthy'), web]);
  expect(decideOn([idle('NoPods'), web], { checkpoint }).unproven).toBe('Idle');
});

test('a rule that matches no object is named', () => {
  const { remark } = decideOn([object('Healthy')], { spec: { health: [{ kind: 'Zoen', healthy: 'true' }] } });
  expect(remark.message).toContain('The health rule for Zoen matches no object');
});

test('no remark hides why a cluster was rolled back', () => {
  expect(decideOn([object('NotJudged')], { target: { intent: 'Restore', revision: 1 } }).remark).toBeUndefined();
});

const event = (uid, reason) => ({ involvedObject: { uid }, reason });

test.for([
  ['its failure', 'Failed', [event('a', 'Completed'), event('b', 'BackoffLimitExceeded')]],
  ['its success', 'Healthy', [event('a', 'DeadlineExceeded'), event('b', 'Completed')]],
  ['no end yet', 'Progressing', [event('a', 'Completed'), event('b', 'SuccessfulCreate')]],
  ['only the run before', 'Progressing', [event('a', 'Completed')], { known: { uid: 'a', isSuperseded: true } }],
  ['nothing, for good', 'NotProven', [], { missingForMs: 10_000 }],
  ['nothing, after Sluice saw it fail', 'Failed', [], { known: { uid: 'a', end: 'Failed' } }],
  ['nothing, in an adopted release', 'NotJudged', [], { isExpected: false }],
])('a Job that its TTL removed, whose events tell %s, is %s', async ([, state, items, more]) => {
  const request = { address: { namespace: 'ns', name: 'job' }, isExpected: true, missingForMs: 0, now: 0, ...more };
  const kube = { client: { list: async () => ({ items }) } };
  expect((await judgeRemovedJob(request, { kube })).verdict.state).toBe(state);
});
