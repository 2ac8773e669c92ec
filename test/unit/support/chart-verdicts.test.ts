import { expect, test } from 'vitest';
import { isFalse } from '../../support/charts/table.ts';
import { judgeDelivery, judgeSecondRun, judgeWithdrawal } from '../../support/charts/verdicts.ts';

const done = { isDone: true };
const halted = { isDone: false, reason: 'HealthTimeout', message: 'not healthy' };
const web = (image) => ({ kind: 'Deployment', spec: { template: { spec: { containers: [{ image }] } } } });
const working = { newest: 'web-2.0.0 deployed', objects: [web('web:2')], troubles: [] };
const broken = { ...working, troubles: [{ text: 'Deployment web has 0 of 1 pods available' }] };

test.for([
  ['done, and it works', 'ok', done, working, working],
  ['done, and its pods are down', 'FALSE', done, broken, broken],
  ['done, at another version', 'FALSE', done, { ...working, newest: 'web-1.0.0 deployed' }, working],
  ['done, with another image than plain helm', 'FALSE', done, { ...working, objects: [web('web:1')] }, working],
  ['done, where only plain helm fails', 'ok', done, working, { error: 'no matches for kind', troubles: [] }],
  ['halted, and it works with plain helm', 'FALSE', halted, broken, working],
  ['halted, and it is broken with plain helm too', 'halts', halted, broken, broken],
  ['stalled to keep data', 'held', { ...halted, reason: 'CrdDropsFields' }, working, working],
])('Sluice is %s: %s', ([, mark, said, own, plain]) => {
  const cell = judgeDelivery({ said, own, plain, wanted: 'web-2.0.0' });
  expect(cell.mark).toBe(mark);
  expect(isFalse({ cells: { upgrade: cell } })).toBe(mark === 'FALSE');
});

test('a second run that writes is false', () => {
  expect(judgeSecondRun({ said: done, writes: ['patch configmaps/web'] }).mark).toBe('FALSE');
});

test('a withdrawal may leave only data, and what plain helm leaves too', () => {
  const markOf = (own, plain) => {
    const leaving = (kinds) => ({ left: kinds.map((kind) => ({ kind })) });
    return judgeWithdrawal({ said: done, own: leaving(own), plain: leaving(plain) }).mark;
  };
  expect(markOf(['CustomResourceDefinition', 'Secret'], ['Secret'])).toBe('ok');
  expect(markOf(['Secret'], [])).toBe('FALSE');
});
