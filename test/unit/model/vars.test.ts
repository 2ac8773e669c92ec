import { expect, test } from 'vitest';
import { rendersDifferently } from '../../../src/engine/edits/inputs.ts';
import { selector } from '../../../src/model/expressions/selector.ts';
import { placeholderProblems, substitute, substituteMerged } from '../../../src/model/expressions/substitution.ts';
import { clusterType, memberOf } from '../../../src/model/resources/cluster.ts';
import { resource } from '../../support/cli/workspace.ts';

const fleet = resource('Fleet', 'default', { vars: { net: { mtu: 1500, dns: 'a' }, zones: ['x'], replicas: 2 } });
const own = { net: { dns: 'b' }, zones: ['a', 'b'], ratio: 0.5, off: '${{ null }}', odd: { text: '${{ 1 }}' } };
const cluster = memberOf(resource('Cluster', 'dev-1', { connection: { context: 'a' }, vars: own }), fleet);

test.for([
  ['${{ cluster.vars.net }}', { mtu: 1500, dns: 'b' }],
  ['${{ cluster.vars.zones }}', ['a', 'b']],
  ["${{ cluster.vars.zones.join(',') }}", 'a,b'],
  ['${{ cluster.vars.replicas + 1 }}', 3],
  ['${{ cluster.vars.ratio * 2.0 }}', 1],
  ['mtu=${{ cluster.vars.net.mtu }}', 'mtu=1500'],
  ['${{ cluster.vars.off }}', null],
  ['${{ cluster.vars.odd }}', { text: '${{ 1 }}' }],
  ["${{ cluster.vars[?'tier'].orValue('standard') }}", 'standard'],
  ["${{ cluster.vars.?net.?proxy.orValue('none') }}", 'none'],
  ['${{ has(cluster.vars.tier) }}', false],
  ["${{ cluster.vars.zones.map(zone, {'name': zone}) }}", [{ name: 'a' }, { name: 'b' }]],
])('%s gives %j', ([text, expected]) => {
  expect(placeholderProblems(text)).toEqual([]);
  expect(substitute(text, cluster)).toEqual(expected);
});

test.for([
  ['${{ cluster.vars.tier }}', /fails for cluster dev-1: .*tier/],
  ['${{ cluster.vars.constructor }}', /fails for cluster dev-1/],
  ['zones: ${{ cluster.vars.zones }}', /within text, it must give a string/],
  ["${{ cluster.vars[?'tier'] }}", /it must give a string, a number, a boolean, a list or a map/],
])('%s is refused', ([text, cause]) => {
  expect(() => substitute(text, cluster)).toThrow(cause);
});

test('a map from a variable is merged with other layers, and a replaced placeholder need not be fillable', () => {
  const layers = [
    { net: { proxy: 'p' }, odd: '${{ cluster.vars.odd }}', tier: '${{ cluster.vars.tier }}' },
    { net: '${{ cluster.vars.net }}' },
    { net: { mtu: 9000 }, tier: 'gold' },
  ];
  expect(substituteMerged(layers, cluster)).toEqual({
    net: { proxy: 'p', mtu: 9000, dns: 'b' },
    odd: { text: '${{ 1 }}' },
    tier: 'gold',
  });
});

test('an edit deep within a map counts as a difference, and the order of its keys does not', () => {
  const revision = { spec: { uses: [{ expressions: ['cluster.vars.net'] }] } };
  const inputs = (net) => ({ name: 'a', labels: {}, vars: { net }, secrets: {} });
  expect(rendersDifferently(revision, inputs({ a: { b: 1 } }), inputs({ a: { b: 2 } }))).toBe(true);
  expect(rendersDifferently(revision, inputs({ a: 1, b: 2 }), inputs({ b: 2, a: 1 }))).toBe(false);
});

test('a selector cannot read variables, and variables have a size limit', () => {
  expect(selector.safeParse({ cel: 'cluster.vars.on' }).error.message).toContain('cluster.name and cluster.labels');
  const spec = { connection: { context: 'a' }, vars: { large: 'x'.repeat(17_000) } };
  expect(clusterType.spec.safeParse(spec).error.message).toContain('at most 16 KiB');
});
