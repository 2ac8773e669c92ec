import { describe, expect, test } from 'vitest';
import { parseDocuments } from '../../../src/load/documents.ts';
import { readDocuments } from '../../../src/load/kubernetes-objects.ts';
import { evaluate, expressionProblem } from '../../../src/model/expressions/expression.ts';
import { compileCondition, conditionProblem } from '../../../src/model/expressions/gate-condition.ts';
import { recurrence } from '../../../src/model/values/recurrence.ts';

const times = (count, each) => Array.from({ length: count }, (_, index) => each(index));

describe('a file', () => {
  const problemsOf = (text) => parseDocuments('a.yaml', text).problems.map(({ message }) => message);
  const nested = (levels) => `${'['.repeat(levels)}${']'.repeat(levels)}`;
  const uses = (count, anchor) => `a: &a ${anchor}\nb: [${times(count, () => '*a')}]`;
  const laughs = `k0: &k0 [x]\n${times(12, (n) => `k${n + 1}: &k${n + 1} [${times(9, () => `*k${n}`)}]`).join('\n')}`;

  test('within the limits is read', () => {
    expect([nested(200), uses(500, '{a: b, c: [d]}')].flatMap(problemsOf)).toEqual([]);
  });

  test.each([
    ['one level too deep', nested(201), 'more than 200 levels'],
    ['deeper than the stack', nested(10_000), 'more than 200 levels'],
    ['with an alias in itself', 'a: &a [*a]', 'an alias contains itself'],
    ['with aliases of aliases', laughs, '2,000,000 values'],
    ['that repeats a long text', uses(1000, 'x'.repeat(100_000)), '64 MiB of text'],
    ['that repeats a long list', uses(1500, `[${times(1500, () => 1)}]`), '2,000,000 values'],
  ])('%s is refused', (_, text, cause) => {
    expect(problemsOf(text)).toEqual([expect.stringContaining(cause)]);
  });

  test('of Kubernetes objects cannot grow through aliases either', async () => {
    await expect(readDocuments({ name: 'a.yaml', read: async () => laughs })).rejects.toThrow(
      'a.yaml:1: its aliases add',
    );
  });
});

describe('CEL', () => {
  const cluster = { name: `${'a'.repeat(50)}-1`, labels: { tier: 'Gold' } };
  const hundred = `[${times(100, (n) => n)}]`;
  const loops = (body) => times(5, (n) => n).reduce((inner, n) => `${hundred}.all(x${n}, ${inner})`, body);
  const doubled = (seed, step) => `[${seed}]${`.map(x, ${step})`.repeat(60)}`;

  test.each([
    ['nested loops', loops('true')],
    ['loops whose error is swallowed', `${loops('true')} || true`],
    ['a text that doubles', `size(${doubled('"ab"', 'x + x')}) > 0`],
    ['a list that doubles', `size(${doubled('[1]', 'x + x')}) > 0`],
    ['a tree that doubles', `${doubled('1', '[x, x]')} == ${doubled('1', '[x, x]')}`],
    ['a huge regular expression', `cluster.name.matches('${'a{1000}'.repeat(101)}')`],
  ])('with %s is refused when it is read', (_, expression) => {
    expect(expressionProblem(expression)).toBe('is too costly: it takes more than 100,000 steps; simplify it');
  });

  test('that is costly only for some clusters fails for those', () => {
    const expression = `!('tier' in cluster.labels) || ${loops('true')}`;
    expect(expressionProblem(expression)).toBeUndefined();
    expect(evaluate(expression, cluster).error).toContain('100,000 steps');
    expect(evaluate(expression, { name: 'a', labels: {} })).toEqual({ value: true });
  });

  test.each([`${'('.repeat(300)}1${')'.repeat(300)}`, times(40_000, () => 1).join('+')])(
    'that is too deep to check says so',
    (expression) => expect(expressionProblem(expression)).toMatch(/maxDepth|too large/),
  );

  test.each([
    ["cluster.name.matches('^(a+)+$')", { value: false }],
    ["cluster.labels.tier.matches('(?i)^gold$') // RE2's flags", { value: true }],
    ["cluster.name.matches('(?=' + cluster.labels.tier + ')')", { error: expect.stringContaining('is not RE2') }],
  ])('matches within bounds, case %#', (expression, expected) => {
    expect(evaluate(expression, cluster)).toEqual(expected);
  });

  test.each([
    [
      "cluster.name.matches('^(?!prod)')",
      'is not RE2, which has no lookaround and no backreferences (invalid or unsupported Perl syntax: `(?!`)',
    ],
    [String.raw`'a' in cluster.labels && [1].all(n, cluster.name.matches(r'(a)\1'))`, 'is not RE2'],
    ["cluster.name.matches('(?<=' + 'a)b')", 'is not RE2'],
    ["cluster.name.matches('(')", 'missing closing )'],
    [`cluster.name.matches('${'a'.repeat(5001)}')`, 'may have at most 5,000 characters'],
  ])('with a pattern that RE2 cannot take is refused when it is read, case %#', (expression, cause) => {
    expect(expressionProblem(expression)).toContain(cause);
    expect(conditionProblem('http', expression)).toContain(cause);
  });

  test('in a gate may go through a large answer, but not once for each of its items', () => {
    const json = { items: times(20_000, (n) => ({ name: `item-${n}`, ready: true })) };
    const facts = { status: 200n, headers: new Map(), body: JSON.stringify(json), json };
    const verdict = (condition) => compileCondition('http', condition, cluster)(facts);
    expect(verdict("json.items.all(i, i.ready && i.name.matches('^item-')) && body.matches('item-19+')")).toEqual({
      value: true,
    });
    expect(verdict("json.items.all(i, !body.contains('x'))").error).toContain('5,000,000 steps');
  });
});

test.each([
  ['FREQ=SECONDLY', 'DAILY, WEEKLY'],
  ['FREQ=DAILY;COUNT=1001', 'from 1 to 1000'],
  ['FREQ=DAILY;INTERVAL=367', 'from 1 to 366'],
  ['FREQ=DAILY;COUNT=9;BYMONTH=2;BYMONTHDAY=30', 'too costly'],
  [`FREQ=YEARLY;BYYEARDAY=${times(366, (n) => n + 1)}`, '500 characters'],
])('a recurrence rule past a limit is refused, case %#', (rule, cause) => {
  expect(recurrence.safeParse(rule).error.issues[0].message).toContain(cause);
});
