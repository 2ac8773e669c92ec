import { expect, test } from 'vitest';
import { handoverReportOf } from '../../../src/cli/commands/handover/report.ts';

const stages = [
  { name: 'dev', clusters: [{ name: 'dev-1' }] },
  { name: 'ope', clusters: [{ name: 'ope-1' }, { name: 'ope-2' }] },
];
const planOf = (findings = [], differences = []) => ({
  rollouts: [{ change: 'addon/web', revision: 1, stages }],
  findings,
  differences,
});
const managed = (cluster, claim = {}) => ({
  ...{ severity: 'Blocker', code: 'ManagedElsewhere', object: 'addon/web', cluster },
  managedBy: [
    { tool: 'Flux', kind: 'HelmRelease', name: 'apps/web', removeMarks: [['label', 'Service/web', 'a-']], ...claim },
  ],
});
const resultsOf = (plan) =>
  handoverReportOf(plan, {}).clusters.map(({ obstacles }) => obstacles.map(({ is }) => is).join());

test('the steps are for the earliest stage that the other tool still has, unless one is chosen', () => {
  const all = ['dev-1', 'ope-1', 'ope-2'].map((name) => managed(name));
  expect(handoverReportOf(planOf(all), {}).next).toEqual(['dev-1']);
  expect(handoverReportOf(planOf(all.slice(1)), {}).next).toEqual(['ope-1', 'ope-2']);
  expect(handoverReportOf(planOf(all), { cluster: ['ope-2'] }).next).toEqual(['ope-2']);
  expect(() => handoverReportOf(planOf(all), { stage: 'opee' })).toThrow('did you mean "ope"?');
});

test('Flux is suspended before its marks go, and its resources are deleted last', () => {
  const { steps } = handoverReportOf(planOf([managed('dev-1', { context: 'my dev' })]), {});
  expect(steps.flatMap(({ commands }) => commands)).toEqual([
    expect.stringMatching(
      /^kubectl '--context=my dev' patch -n apps helmrelease.helm.toolkit.fluxcd.io\/web .*"suspend":true/,
    ),
    "kubectl '--context=my dev' label Service/web a-",
    expect.stringContaining(' delete -n apps helmrelease'),
  ]);
});

test('a name from an annotation stays one word of a command', () => {
  const claim = { tool: 'Argo CD', kind: 'Application', name: 'team_$(reboot)' };
  const { steps } = handoverReportOf(planOf([managed('dev-1', claim)]), {});
  expect(steps[3].commands[0]).toContain("in_argocd -n team delete 'application.argoproj.io/$(reboot)'");
});

test.each([
  [{ severity: 'Warning', code: 'Unreachable', cluster: 'ope-1' }, ['', 'NotCompared', '']],
  [{ severity: 'Warning', code: 'NotCompared' }, ['NotCompared', 'NotCompared', 'NotCompared']],
  [{ severity: 'Warning', code: 'Drifted', object: 'addon/web', cluster: 'ope-2' }, ['', '', 'Drifted']],
  [
    { severity: 'Blocker', code: 'RenderFailed', object: 'addon/web spec.helmCharts[0]', cluster: 'dev-1' },
    ['Blocked', 'Blocked', 'Blocked'],
  ],
  [{ severity: 'Warning', code: 'ValueIgnored', object: 'addon/web' }, ['', '', '']],
])('a cluster that was not shown to stay the same is not said to: %o', (finding, expected) => {
  expect(resultsOf(planOf([finding]))).toEqual(expected);
});

test('only a takeover without a diff changes nothing', () => {
  const on = (cluster, fields) => ({ change: 'addon/web', clusters: [cluster], summary: '', ...fields });
  const objects = [{ action: 'TakeOver' }];
  const differences = [on('dev-1', { diff: '', objects }), on('ope-1', { diff: '+a', objects }), on('ope-2')];
  expect(resultsOf(planOf([], differences))).toEqual(['', 'WouldChange', 'WouldChange']);
});
