import { describe, expect, test } from 'vitest';
import { healthRule } from '../../../src/model/resources/health-rule.ts';
import { judgeSample, when } from '../../support/addon/health.ts';

/** Such as `Ready=True Synced=False`. */
const having = (text, more = {}) => ({
  conditions: text.split(' ').map((each) => ({ type: each.split('=')[0], status: each.split('=')[1], ...more })),
});
const printing = (...printedConditions) => ({ served: { printedConditions } });
const attached = { spec: { parentRefs: [{ name: 'main' }] } };

const cases = {
  'example.com/v1 Gadget': [
    ['Ready', 'Healthy', having('Ready=True')],
    ['not Ready', 'Progressing', having('Ready=False')],
    ['Ready at an earlier generation', 'Progressing', having('Ready=True', { observedGeneration: 1 })],
    ['a status of an earlier generation', 'Progressing', { ...having('Ready=True'), observedGeneration: 1 }],
    [
      'a generation behind for want of a status subresource',
      'Healthy',
      having('Ready=True', { observedGeneration: 1 }),
      { served: { hasStatus: false } },
    ],
    ['Stalled', 'Failed', having('Stalled=True')],
    ['Stalled at an earlier generation', 'Progressing', { ...having('Stalled=True'), observedGeneration: 1 }],
    ['Reconciling', 'Progressing', having('Ready=True Reconciling=True')],
    ['Ready, but not Synced', 'Progressing', having('Ready=True Synced=False')],
    ['Available and Degraded', 'Progressing', having('Available=True Degraded=True')],
    [
      'Available, and neither Degraded nor Progressing',
      'Healthy',
      having('Available=True Degraded=False Progressing=False'),
    ],
    ['a part unhealthy', 'Progressing', { phase: 'Running', ...having('PodsHealthy=False') }],
    ['Ready although a part is not', 'Healthy', having('Ready=True BackupReady=False LastBackupFailed=True')],
    ['a failed phase', 'Progressing', { phase: 'Failed' }],
    ['a good phase', 'Healthy', { state: 'RUNNING' }],
    ['a false flag', 'Progressing', { readyToUse: false }],
    ['a phase of its own', 'NotJudged', { phase: 'Serving' }],
    ['no status', 'NotJudged', undefined],
    ['no Ready condition, though its CRD shows one', 'Progressing', {}, printing('Ready')],
    ['no Active condition, though its CRD shows one', 'Healthy', having('Ready=True'), printing('Ready', 'Active')],
    ['suspended before it was looked at', 'NotJudged', { observedGeneration: -1 }, { spec: { suspend: true } }],
    ['conditions that are no list', 'NotJudged', { conditions: { Ready: false } }],
    ['conditions that are no objects', 'NotJudged', { conditions: [null, 'Ready'], parents: [null] }],
  ],
  'gateway.networking.k8s.io/v1 Gateway': [
    ['programmed', 'Healthy', having('Accepted=True Programmed=True')],
    ['not programmed', 'Progressing', having('Accepted=True Programmed=False')],
    ['as its CRD makes it', 'Progressing', having('Accepted=Unknown Programmed=Unknown')],
    [
      'a listener without its certificate',
      'Progressing',
      { ...having('Programmed=True'), listeners: [having('ResolvedRefs=False')] },
    ],
  ],
  'gateway.networking.k8s.io/v1 HTTPRoute': [
    ['accepted', 'Healthy', { parents: [having('Accepted=True ResolvedRefs=True')] }, attached],
    ['without its backend', 'Progressing', { parents: [having('Accepted=True ResolvedRefs=False')] }, attached],
    ['taken up by no controller', 'Progressing', undefined, attached],
    [
      'refused by a former parent',
      'Healthy',
      {
        parents: [
          having('Accepted=False', { observedGeneration: 1 }),
          having('Accepted=True', { observedGeneration: 2 }),
        ],
      },
      attached,
    ],
  ],
  'monitoring.coreos.com/v1 Prometheus': [['partly up', 'Progressing', having('Available=Degraded Reconciled=True')]],
  'keda.sh/v1alpha1 ScaledObject': [
    ['idle', 'Healthy', having('Ready=True Active=False Fallback=False Paused=Unknown')],
    ['on its fallback', 'Progressing', having('Ready=True Fallback=True')],
  ],
  'argoproj.io/v1alpha1 Rollout': [
    ['healthy', 'Healthy', { phase: 'Healthy', observedGeneration: '2' }],
    ['healthy at an earlier generation', 'Progressing', { phase: 'Healthy', observedGeneration: '1' }],
    ['paused at a step', 'NotProven', { phase: 'Paused', observedGeneration: '2', ...having('Healthy=False') }],
    ['aborted', 'Failed', { phase: 'Degraded', observedGeneration: '2' }],
  ],
  'argoproj.io/v1alpha1 Application': [['degraded', 'Progressing', { health: { status: 'Degraded' } }]],
  'elasticsearch.k8s.elastic.co/v1 Elasticsearch': [
    ['red', 'Progressing', { phase: 'Ready', health: 'red' }],
    ['yellow', 'NotJudged', { phase: 'Ready', health: 'yellow' }],
  ],
  'source.toolkit.fluxcd.io/v1 HelmRepository': [
    ['of type oci', 'NotJudged', undefined, { ...printing('Ready'), spec: { type: 'oci' } }],
  ],
};

describe.each(Object.keys(cases))('%s', (type) => {
  test.for(cases[type])('%s: %s', ([, state, status, more = {}]) => {
    expect(judgeSample(type, { status, ...more }).state).toBe(state);
  });
});

test('configuration whose status is normally never written gets no message', () => {
  const verdictOn = (type) => judgeSample(type, { status: undefined });
  expect(verdictOn('monitoring.coreos.com/v1 PrometheusRule')).toEqual({ state: 'NotJudged' });
  expect(verdictOn('monitoring.coreos.com/v1 ThanosRuler').message).toContain('no controller');
});

describe('a health rule', () => {
  const rule = {
    group: 'example.com',
    kind: 'Zone',
    healthy: "object.status.phase == 'Serving' && object.status.servers >= 2",
    failed: "object.status.phase == 'Invalid'",
  };

  test.for([
    ['Healthy', { phase: 'Serving', servers: 2, ...when('Ready', 'False') }],
    ['Progressing', { phase: 'Serving', servers: 1, ...when('Ready', 'True') }],
    ['Progressing', { phase: 'Serving', servers: 2, observedGeneration: 1 }],
    ['Progressing', undefined],
    ['Failed', { phase: 'Invalid' }],
  ])('replaces the built-in judgement: %s with %j', ([state, status]) => {
    expect(judgeSample('example.com/v1 Zone', { status, rules: [rule] }).state).toBe(state);
  });

  test('whose failed expression has a mistake passes nothing', () => {
    const rules = [{ ...rule, healthy: 'true', failed: "object.status.phse == 'Invalid'" }];
    const verdict = judgeSample('example.com/v1 Zone', { status: { phase: 'Invalid' }, rules });
    expect(verdict).toEqual({ state: 'Progressing', message: expect.stringContaining('No such key: phse') });
  });

  test('is for one group, and without one for any', () => {
    expect(judgeSample('other.example.com/v1 Zone', { status: { phase: 'Invalid' }, rules: [rule] }).state).not.toBe(
      'Failed',
    );
    const rules = [{ kind: 'Service', healthy: 'true' }];
    expect(judgeSample('example.com/v1 Service', { status: { phase: 'Failed' }, rules }).state).toBe('Healthy');
    expect(judgeSample('v1 Service', { spec: { type: 'LoadBalancer' }, rules }).state).toBe('Healthy');
  });

  test.for([
    [{ healthy: 'status.ready' }, 'is not valid CEL over object'],
    [{ failed: "'yes'" }, 'must give a bool'],
    [{ group: 'example.com/v1' }, 'without a version'],
  ])('with %j is refused', ([fields, message]) => {
    expect(healthRule.safeParse({ ...rule, ...fields }).error.issues[0].message).toContain(message);
  });
});
