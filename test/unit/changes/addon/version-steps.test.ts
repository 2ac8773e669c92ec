import { expect, test } from 'vitest';
import { decideAddon } from '../../../../src/changes/addon/decide/decide.ts';

const minute = 60_000;
const progressing = { state: 'Progressing', message: 'Not yet.' };
const healthy = { state: 'Healthy' };

/** Returns the release as it is after Sluice has written `version` as Helm revision 2. */
const release = (version, health, more = {}) => ({
  name: 'app',
  namespace: 'ns',
  desired: { digest: version, chart: { name: 'app', version, content: version }, values: {}, secrets: [] },
  history: [{ version: 2, status: 'deployed', labels: {} }],
  latest: { version: 2, status: 'deployed', labels: {}, chart: `app-${version}`, marks: ['mark'], health, objects: [] },
  ...more,
});

const atStep = (version, health) => release(version, health, { versionStep: { is: 'Step', version, to: '1.3.0' } });

function decide(observed, now, { checkpoint, spec } = {}) {
  const writes = [{ version: 2, mark: 'mark', digest: observed.desired.digest }];
  const request = {
    change: 'addon/app',
    cluster: { name: 'dev-1' },
    spec: { timeout: '10m', ...spec },
    target: { intent: 'Deliver', revision: 2 },
    releaseClaimants: [],
    checkpoint: { ...checkpoint, releases: { 'ns/app': { writes } } },
  };
  return decideAddon(request, { releases: [observed] }, now);
}

test('a healthy step does not finish the cluster, and the next one is due at once', () => {
  const waiting = decide(atStep('1.1.0', progressing), 0);
  expect(waiting.why.message).toBe('At the step 1.1.0, on the way to 1.3.0. Not yet.');
  expect(waiting.checkpoint.startedSteps).toEqual({ 'ns/app': { version: '1.1.0' } });
  const complete = decide(atStep('1.1.0', healthy), minute, waiting);
  expect(complete).toMatchObject({ outcome: 'wait', wakeAt: minute, checkpoint: { startedSteps: undefined } });
});

test('each step has the whole timeout', () => {
  const first = decide(atStep('1.1.0', progressing), 0);
  expect(decide(atStep('1.1.0', progressing), 10 * minute, first).outcome).toBe('failed');
  const second = decide(atStep('1.2.0', progressing), 9 * minute, first);
  expect(decide(atStep('1.2.0', progressing), 18 * minute, second).outcome).toBe('wait');
});

test('old pods stall a step, unless that is acknowledged', () => {
  const verdict = { state: 'NotProven', cause: 'OldPods', message: 'OnDelete keeps 3 old pods' };
  const step = atStep('1.1.0', { ...healthy, objects: [{ title: 'DaemonSet app', verdict }] });
  expect(decide(step, 0)).toMatchObject({ outcome: 'stalled', why: { reason: 'NotProven' } });
  expect(decide(step, 0, { spec: { acknowledge: ['NotProven'] } }).why.reason).toBe('VersionSteps');
});

test("the revision's own version stays a started step until it is healthy", () => {
  const started = decide(release('1.3.0', progressing, { lastStep: { version: '1.3.0' } }), 0);
  const waiting = decide(release('1.3.0', progressing), minute, started);
  expect(waiting.checkpoint.startedSteps).toEqual({ 'ns/app': { version: '1.3.0' } });
  const done = decide(release('1.3.0', healthy), 2 * minute, waiting);
  expect(done).toMatchObject({ outcome: 'done', checkpoint: { startedSteps: undefined } });
});
