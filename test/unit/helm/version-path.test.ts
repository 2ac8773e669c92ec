import { expect, test } from 'vitest';
import { nextVersionSteps } from '../../../src/helm/release/decide/next-version-step.ts';
import { lastMinorsOf, seriesBetween } from '../../../src/helm/release/decide/version-path.ts';

const chart = (version, name = 'app') => ({ name, version });

test.for([
  ['Minor', '1.14.3', '1.17.2', [], '1.15.x 1.16.x'],
  ['Minor', '1.17.2', '1.14.3', [], '1.16.x 1.15.x'],
  ['Minor', '1.14.3', '1.15.0', [], ''],
  ['Minor', '1.14.0', '1.14.9', [], ''],
  ['Minor', 'v1.9.0', '1.11.0+build.7', [], '1.10.x'],
  ['Minor', '1.2', '1.4.0-rc.1', [], '1.3.x'],
  ['Minor', '1.3.0-rc.1', '1.4.0', [], ''],
  ['Minor', '0.3.1', '0.5.0', [], '0.4.x'],
  ['Minor', '1.9.0', '2.0.0', ['1.9.4'], ''],
  ['Minor', '1.7.0', '2.0.0', [], ''],
  ['Minor', '1.7.0', '2.1.0', ['1.9.4', '2.5.0'], '1.8.x 1.9.x 2.0.x'],
  ['Minor', '3.0.0', '1.8.0', ['1.9.4', '2.1.0'], '2.1.x 2.0.x 1.9.x'],
  ['Major', '75.18.1', '79.12.0', ['76.4.0'], '76.x 77.x 78.x'],
  ['Major', '1.1.0', '2.9.0', ['1.9.0'], ''],
  ['Major', '0.1.0', '0.9.0', [], ''],
])('under %s, %s to %s with %j known passes "%s"', ([limit, from, to, known, expected]) => {
  expect(seriesBetween(chart(from), chart(to), { limit, lastMinors: lastMinorsOf(known) }).join(' ')).toBe(expected);
});

test('another chart needs no steps', () => {
  expect(seriesBetween(chart('1.0.0', 'old'), chart('1.9.0'), { limit: 'Minor', lastMinors: {} })).toEqual([]);
});

const release = (deployed, to, { steps = ['1.1.5', '1.2.5', '1.3.5'], attempted, started } = {}) => ({
  name: 'app',
  namespace: 'ns',
  installed: { deployed: chart(deployed), attempted: attempted && chart(attempted) },
  to: chart(to),
  available: { limit: 'Minor', lastMinors: {}, steps: steps.map((version) => ({ chart: chart(version) })) },
  started,
});

const next = (releases, skipsMissing = false) =>
  nextVersionSteps(releases, { skipsMissing })
    .map(({ is, step }) => step?.chart.version ?? is)
    .join(' ');

const started = { version: '1.1.5' };

test.for([
  ['takes the next step', [release('1.0.0', '1.4.0')], '1.1.5'],
  ['stays at a step until it is healthy', [release('1.1.5', '1.4.0', { started })], '1.1.5'],
  ['stays at the last step too', [release('1.1.5', '1.2.0', { started })], '1.1.5'],
  ['goes on from a complete step', [release('1.1.5', '1.4.0')], '1.2.5'],
  ['tries a failed step again', [release('1.1.5', '1.4.0', { attempted: '1.2.5' })], '1.2.5'],
  ['leaves an unhealthy step for a rollback', [release('1.1.5', '1.0.0', { started })], 'Target'],
  ['leaves an unhealthy step for a patch', [release('1.1.5', '1.1.6', { started })], 'Target'],
  ['steps down', [release('1.3.5', '1.0.0')], '1.2.5'],
  ['first undoes a failed upgrade', [release('1.1.5', '1.0.0', { attempted: '1.2.5' })], '1.1.5'],
  ['does not go on from a halted version', [release('1.1.5', '1.2.0', { started, steps: [] })], 'Missing'],
  ['moves releases together', [release('1.0.0', '1.4.0'), release('1.0.0', '1.4.0')], '1.1.5 1.1.5'],
  ['keeps them together', [release('1.1.5', '1.4.0', { started }), release('1.0.0', '1.4.0')], '1.1.5 1.1.5'],
  ['lets the one behind catch up', [release('1.3.0', '1.4.0'), release('1.0.0', '1.4.0')], 'Held 1.1.5'],
  ['keeps the order of the others', [undefined, release('1.0.0', '1.4.0'), undefined], 'Target 1.1.5 Held'],
  ['moves none if a later step is missing', [undefined, release('1.0.0', '1.5.0')], 'Held Missing'],
])('%s', ([, releases, expected]) => {
  expect(next(releases)).toBe(expected);
});

test('acknowledging skips only what is missing', () => {
  expect(next([release('1.0.0', '1.4.0', { steps: ['1.2.5'] })], true)).toBe('1.2.5');
});

test('a date as a version is refused without listing every number', () => {
  const [{ why }] = nextVersionSteps([release('1.0.0', '1.20270101.0')], { skipsMissing: false });
  expect(why.message).toContain('more than 30 steps');
});
