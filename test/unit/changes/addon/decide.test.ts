import { expect, test } from 'vitest';
import { decideAddon } from '../../../../src/changes/addon/decide/decide.ts';
import { addonReleaseClaimsOf } from '../../../../src/changes/addon/decide/release-claims.ts';
import { baselineRevision } from '../../../../src/model/resources/delivery.ts';

const decide = (given, releases, now) => decideAddon(given, { releases }, now);

const desired = (digest) => ({
  digest,
  chart: { name: 'app', version: digest, content: digest },
  values: {},
  secrets: [],
});

/** A release with these statuses, from version `first` on. The latest has the mark `m<version>`. */
function release(statuses, { first = 1, want = 'two', name = 'app', ...more } = {}) {
  const history = statuses.map((status, index) => ({ version: first + index, status, labels: {} }));
  const newest = history.at(-1);
  const latest = newest && {
    ...newest,
    uid: 'uid',
    marks: ['uid', `m${newest.version}`],
    health: { state: 'Healthy' },
    objects: [],
    ...more,
  };
  return { name, namespace: 'ns', history, latest, desired: want ? desired(want) : undefined };
}

const wrote = (version, digest) => ({ version, mark: `m${version}`, digest, chart: digest });

const request = ({ intent = 'Deliver', revision = 2, memory = undefined, spec = {}, ...more } = {}) => ({
  id: 'addon/app/dev-1',
  cluster: { name: 'dev-1' },
  spec: { timeout: '1m', ...spec },
  target: { intent, revision },
  finished: false,
  change: 'addon/app',
  releaseClaimants: [],
  checkpoint: memory && { releases: { 'ns/app': memory } },
  ...more,
});

const gist = ({ outcome, action, why, unhealthy }) =>
  [action?.verb ?? outcome, action ? action.to : (why ?? unhealthy)?.reason].filter(Boolean).join(' ');

const memory = { writes: [wrote(1, 'one'), wrote(2, 'two')] };
const upgraded = ['superseded', 'deployed'];
const sick = { health: { state: 'Progressing', message: 'not yet' } };
const restore = { intent: 'Restore', revision: 1, memory };
const toBaseline = { intent: 'Restore', revision: baselineRevision };
const withdraw = { intent: 'Withdraw', memory };
const uninstalling = { ...memory, uninstalling: true };
const halfGone = ['superseded', 'uninstalling'];
const deployment = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'app' };
const untested = (more) => {
  const observed = release(upgraded, { hasTestsToPass: true, ...more });
  return { ...observed, desired: { ...observed.desired, runsTests: true } };
};
const adopted = { baseline: 1, writes: [wrote(2, 'two')] };

test.for([
  ['absent', 'upgrade', {}, release([])],
  ['as Sluice wrote it', 'done', { memory }, release(upgraded)],
  ['not healthy yet', 'wait AwaitingHealth', { memory }, release(upgraded, sick)],
  [
    'with a failed object',
    'failed Unhealthy',
    { memory },
    release(upgraded, { health: { state: 'Failed', message: 'no' } }),
  ],
  ['unhealthy after it was done', 'done Unhealthy', { memory, finished: true }, release(upgraded, sick)],
  ["someone's, and matching", 'done', {}, release(['deployed'], { hasDesiredChart: true, hasDesiredValues: true })],
  ["someone's, with other values", 'upgrade', {}, release(['deployed'], { hasDesiredChart: true })],
  ['left pending by Sluice', 'unlock', { memory }, release(['deployed', 'pending-upgrade'])],
  [
    'pending at the number that Sluice meant to take',
    'wait ReleaseLocked',
    { memory },
    release(['deployed', 'pending-upgrade'], { marks: ['m1'] }),
  ],
  ['being uninstalled by someone', 'wait ReleaseLocked', { memory }, release(['uninstalling'])],
  [
    'upgraded by hand after it was done',
    'done Drifted',
    { memory, finished: true },
    release(['superseded', ...upgraded]),
  ],
  ['to be restored', 'rollback 1', restore, release(upgraded, { want: 'one' })],
  ['to be restored to a version that helm lacks', 'upgrade', restore, release(['deployed'], { first: 2, want: 'one' })],
  [
    'to be restored to what was adopted',
    'rollback 1',
    { ...toBaseline, memory: adopted },
    release(upgraded, { want: null }),
  ],
  [
    'to be restored to what was adopted, of which helm has only a copy',
    'rollback 11',
    { ...toBaseline, memory: { baseline: 1, writes: [wrote(11, 'baseline-1'), wrote(12, 'two')] } },
    release(upgraded, { first: 11, want: null }),
  ],
  ['half uninstalled, and wanted again', 'unlock', { memory: uninstalling }, release(halfGone)],
  [
    'half uninstalled, and to be left after all',
    'unlock',
    { ...withdraw, memory: uninstalling, spec: { onWithdraw: 'Leave' } },
    release(halfGone, { want: null }),
  ],
  [
    'uninstalled but for its record, and wanted again',
    'uninstall',
    { memory: uninstalling },
    release(halfGone, { objects: [{ object: deployment }] }),
  ],
  ['reinstated', 'rollback 2', { memory: { ...uninstalling, reinstated: 'uid' } }, release(upgraded)],
  ['healthy and untested', 'test', { memory }, untested()],
  ['untested and not healthy yet', 'wait AwaitingHealth', { memory }, untested(sick)],
  ['untested after a rollback', 'done', { memory, intent: 'Restore' }, untested()],
  ['untested, without the option', 'done', { memory }, release(upgraded, { hasTestsToPass: true })],
  ['withdrawn', 'uninstall', withdraw, release(upgraded, { want: null })],
  ['withdrawn with Leave', 'done', { ...withdraw, spec: { onWithdraw: 'Leave' } }, release(upgraded, { want: null })],
  ['adopted and withdrawn', 'done', { ...withdraw, memory: adopted }, release(upgraded, { want: null })],
  [
    'adopted and withdrawn with Uninstall',
    'uninstall',
    { ...withdraw, memory: adopted, spec: { onWithdraw: 'Uninstall' } },
    release(upgraded, { want: null }),
  ],
])('a release that is %s: %s', ([, expected, fields, observed]) => {
  expect(gist(decide(request(fields), [observed], 0))).toBe(expected);
});

test.for([
  [['pending-install'], 'helm uninstall app -n ns'],
  [['deployed', 'pending-upgrade'], 'helm rollback app -n ns'],
  [['uninstalling'], 'helm uninstall app -n ns'],
])('a release that someone else left %j stalls with the command %s', ([statuses, command]) => {
  const releases = [release(statuses)];
  const { checkpoint } = decide(request(), releases, 0);
  expect(decide(request({ checkpoint }), releases, 60_000).why.message).toContain(command);
});

test('drift is reported with the whole command that undoes it', () => {
  const { unhealthy } = decide(request({ memory, finished: true }), [release(['superseded', ...upgraded])], 0);
  expect(unhealthy.message).toMatch(/sluice retry addon\/app --cluster dev-1$/);
});

/** Decides at each of these times, handing the checkpoint on. */
function over(times, first, observation) {
  let { checkpoint } = first;
  return times.map((now) => {
    const decision = decide({ ...first, checkpoint }, observation, now);
    checkpoint = decision.checkpoint;
    return gist(decision);
  });
}

test("when the timeout ends, poor health fails, and someone else's lock only stalls", () => {
  const times = [0, 59_999, 60_000];
  expect(over(times, request({ memory }), [release(upgraded, sick)]).slice(1)).toEqual([
    'wait AwaitingHealth',
    'failed HealthTimeout',
  ]);
  expect(over(times, request(), [release(['pending-install'])]).slice(1)).toEqual([
    'wait ReleaseLocked',
    'stalled ReleaseLocked',
  ]);
});

test('a step whose writes were retried in vain stalls with the cause, begins again, and never fails', () => {
  const { checkpoint } = decide(request(), [release([])], 0);
  const holdup = { reason: 'WebhookFailing', message: 'It is down.' };
  const held = request({ checkpoint: { ...checkpoint, effort: { ...checkpoint.effort, tries: 0, holdup } } });
  const stall = 'stalled WebhookFailing';
  expect(over([0, 14_999, 15_000, 15_000], held, [release([])])).toEqual([stall, stall, 'upgrade', 'upgrade']);
});

test('helm that never leaves a result is paused after five tries, ever longer, and stalls from twenty', () => {
  const pause = 'wait HelmInterrupted';
  expect(over([0, 0, 0, 0, 0, 0, 4999, 5000, 5000, 14_999, 15_000], request(), [release([])])).toEqual([
    ...Array(5).fill('upgrade'),
    ...[pause, pause, 'upgrade', pause, pause, 'upgrade'],
  ]);
  const everyFiveMinutes = Array.from({ length: 37 }, (_, index) => index * 300_000);
  expect(over(everyFiveMinutes, request(), [release([])]).filter((each) => each !== pause)).toEqual([
    ...Array(20).fill('upgrade'),
    'stalled HelmInterrupted',
    'upgrade',
  ]);
});

test('disableHooks reaches a withdrawal that is under way', () => {
  const helmCharts = [{ releaseName: 'app', releaseNamespace: 'ns', options: { disableHooks: true } }];
  const given = request({ ...withdraw, memory: uninstalling, spec: { helmCharts } });
  expect(decide(given, [release(halfGone, { want: null })], 0).action).toMatchObject({
    verb: 'uninstall',
    options: { disableHooks: true },
  });
});

test('the second release waits until the first is healthy', () => {
  const second = release([], { name: 'second' });
  expect(decide(request({ memory }), [release(upgraded, sick), second], 0).outcome).toBe('wait');
  expect(decide(request({ memory }), [release(upgraded), second], 0).action.release.name).toBe('second');
});

const claimant = (name, holds) =>
  addonReleaseClaimsOf({
    change: `addon/${name}`,
    spec: { helmCharts: [{ releaseName: 'app', releaseNamespace: 'ns' }] },
    checkpoint: holds ? { releases: { 'ns/app': memory } } : undefined,
  });
const changedByOther = release([...upgraded, 'deployed']);
const correcting = { memory, finished: true, spec: { drift: 'Correct' } };

test.for([
  ['the older of two that lack it', 'upgrade', { releaseClaimants: [claimant('app'), claimant('other')] }, release([])],
  [
    'the younger of two that lack it',
    'stalled Conflict',
    { releaseClaimants: [claimant('other'), claimant('app')] },
    release([]),
  ],
  [
    'the older, if the younger has it',
    'stalled Conflict',
    { releaseClaimants: [claimant('app'), claimant('other', true)] },
    changedByOther,
  ],
  [
    'one that has lost it to a successor',
    'done',
    { ...correcting, releaseClaimants: [claimant('other', true)] },
    changedByOther,
  ],
  [
    'one whose successor has yet to come',
    'upgrade',
    { ...correcting, releaseClaimants: [claimant('other')] },
    changedByOther,
  ],
  [
    'one that is withdrawn for a successor',
    'done',
    { ...withdraw, releaseClaimants: [claimant('other')] },
    release(upgraded, { want: null }),
  ],
])('of claimants to a release, %s decides: %s', ([, expected, given, observed]) => {
  expect(gist(decide(request(given), [observed], 0))).toBe(expected);
});
