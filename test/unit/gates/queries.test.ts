import { expect, test } from 'vitest';
import { constantFallbackIn } from '../../../src/model/expressions/gate-query.ts';
import { Simulation, sequenceOf } from '../../support/simulation/simulation.ts';

test.for([
  ['sum(rate(errors[5m])) or vector(0)', true],
  ['sum(rate(errors[5m]))\n  OR on() vector( 0 )', true],
  ['sum(rate(errors[5m]) or (vector(0))) * 100', true],
  ['(sum(errors) or vector(0)) / (sum(requests) or vector(1))', true],
  ['(sum(errors) or vector(0)) # and up', true],
  ['(sum(errors) or vector(0)) / sum(requests)', false],
  ['(sum(errors{cluster="${{ cluster.name }}"}) or vector(0)) and on () up{job="web"} == 1', false],
  ['errors{note="or vector(0)"} # or vector(0)', false],
  ['sum(errors)', false],
])('%j gives a value without data: %s', ([query, expected]) => {
  expect(constantFallbackIn(query) !== undefined).toBe(expected);
});

test('such a query is warned of, on a stage and on a change', async () => {
  const prometheus = { url: 'http://127.0.0.1', query: 'sum(errors) or vector(0)' };
  const gates = (name) => [{ name, prometheus, condition: 'value < 1' }];
  const fleet = await Simulation.of({ clusters: ['all-1'], stages: { all: {} } });
  const { findings } = await fleet.edit(
    { version: '1', gates: gates('own') },
    sequenceOf({ all: { gates: gates('staged') } }),
  );
  expect(findings).toMatchObject([
    { code: 'GateIgnoresMissingData', object: 'Widget/w', message: expect.stringContaining('gate own') },
    { code: 'GateIgnoresMissingData', object: 'Sequence/standard', message: expect.stringContaining('gate staged') },
  ]);
});
