import { expect, test } from 'vitest';
import { simulatePod } from '../../../../src/sandbox/kubelet/pod-status.ts';

test.for([
  ['app:1', 'Always', 0, { phase: 'Running', ready: true }],
  ['broken.example.com:5000/broken', 'Always', 0, { phase: 'Running', ready: true }],
  ['app:2-broken', 'Always', 0, { phase: 'Running', ready: false }],
  ['app:broken@sha256:0a1b', 'Always', 0, { phase: 'Running', ready: false }],
  ['app:crash-after-30s', 'Always', 29_999, { phase: 'Running', ready: true, changesAt: 30_000 }],
  ['app:crash-after-30s', 'Always', 30_000, { phase: 'Running', ready: false }],
  ['app:1', 'Never', 0, { phase: 'Succeeded', ready: false }],
  ['app:broken', 'OnFailure', 0, { phase: 'Failed', ready: false }],
])('a pod of %s with restartPolicy %s, after %i ms', ([image, restartPolicy, now, fate]) => {
  expect(simulatePod({ spec: { restartPolicy, containers: [{ image: 'sidecar:1' }, { image }] } }, 0, now)).toEqual(
    fate,
  );
});
