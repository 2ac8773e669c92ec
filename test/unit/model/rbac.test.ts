import { expect, test } from 'vitest';
import { allow, compactRules, missingRules, splitEscalating } from '../../../src/model/access/rbac.ts';

const roles = 'clusterroles.rbac.authorization.k8s.io';

test('rules are joined the same way in any order, and nothing is granted by joining them', () => {
  const rules = [
    allow(['get'], 'pods'),
    allow(['list'], 'pods'),
    allow(['get'], 'pods', ['a']),
    allow(['get', 'list'], 'nodes'),
    allow(['delete'], 'nodes', ['a']),
  ];
  expect(compactRules(rules)).toEqual([
    { apiGroups: [''], resources: ['nodes'], resourceNames: ['a'], verbs: ['delete'] },
    { apiGroups: [''], resources: ['nodes', 'pods'], verbs: ['get', 'list'] },
  ]);
  expect(compactRules(rules.toReversed())).toEqual(compactRules(rules));
});

test.each([
  [allow(['*'], '*.*'), allow(['create'], 'pods/eviction'), true],
  [allow(['get'], '*/scale.apps'), allow(['get'], 'deployments/scale.apps'), true],
  [{ nonResourceURLs: ['/metrics/*'], verbs: ['get'] }, { nonResourceURLs: ['/metrics/slis'], verbs: ['get'] }, true],
  [allow(['*'], '*.*'), { nonResourceURLs: ['/metrics'], verbs: ['get'] }, false],
  [allow(['get'], 'pods'), allow(['get'], 'pods/log'), false],
  [allow(['get'], 'pods', ['a']), allow(['get'], 'pods'), false],
  [allow(['get', 'list'], 'pods'), allow(['*'], 'pods'), false],
])('%j covers %j: %s', (held, wanted, covers) => {
  expect(missingRules([wanted], [held]).length === 0).toBe(covers);
});

test.each([
  [allow(['*'], '*.*'), true],
  [allow(['*'], roles), true],
  [allow(['bind'], roles, ['cluster-admin']), true],
  [allow(['impersonate'], 'groups'), true],
  [allow(['create'], 'serviceaccounts/token'), true],
  [allow(['create'], 'serviceaccounts/token', ['own']), false],
  [allow(['get', 'list'], '*.*'), false],
  [allow(['create', 'update'], roles), false],
])('%j escalates: %s', (rule, escalates) => {
  expect(splitEscalating([rule])).toEqual(
    escalates ? { safe: [], escalating: [rule] } : { safe: [rule], escalating: [] },
  );
});
