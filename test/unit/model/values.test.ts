import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseSelector, selectorError, selects } from '../../../src/model/expressions/selector.ts';
import { substitute } from '../../../src/model/expressions/substitution.ts';
import { InvalidInput } from '../../../src/model/reporting/errors.ts';
import { resourceName } from '../../../src/model/resources/resource.ts';
import { canonicalJson, generatedName, sameJson } from '../../../src/model/values/digest.ts';
import { duration, formatDuration, parseDuration } from '../../../src/model/values/duration.ts';
import { labelValue } from '../../../src/model/values/labels.ts';
import { mergeMappings, nestedAt } from '../../../src/model/values/merge.ts';

describe('durations', () => {
  test.each([
    ['90s', 90],
    ['4h30m', 16_200],
    ['2d', 172_800],
    ['0s', 0],
  ])('%s is %i seconds', (text, seconds) => {
    expect(parseDuration(text)).toBe(seconds * 1000);
  });

  test.each(['', '5', '1.5h', '-1s', '30m1h', '1 h', '1H'])('"%s" is refused', (text) => {
    expect(duration.safeParse(text).success).toBe(false);
  });

  test('are printed as they are read', () => {
    fc.assert(
      fc.property(
        fc.nat(10 ** 8),
        (seconds) => void expect(parseDuration(formatDuration(seconds * 1000))).toBe(seconds * 1000),
      ),
    );
  });
});

describe('selectors', () => {
  const cluster = { name: 'dev-1', labels: { tier: 'a', 'example.com/zone': 'z' } };

  test.each([
    ['', true],
    ['tier=a,example.com/zone', true],
    ['tier in (b, c)', false],
    ['other!=a, other notin (a), !other', true],
    ['constructor', false],
  ])('"%s" gives %s', (text, expected) => {
    expect(selects(parseSelector(text), cluster)).toBe(expected);
  });

  test('need all of their parts to hold', () => {
    const cel = "cluster.name.startsWith('dev') && cluster.labels['tier'] == 'a'";
    expect([{ cel }, { cel, matchLabels: { tier: 'b' } }].map((each) => selects(each, cluster))).toEqual([true, false]);
  });

  test('do not select a cluster that lacks a label which their CEL reads, and can say so', () => {
    const selector = { cel: "cluster.labels['scope'] != 'Edge'" };
    expect(selects(selector, cluster)).toBe(false);
    expect(selectorError(selector, cluster)).toContain('scope');
  });

  test('of any text give a selector or a clear error', () => {
    const text = fc.string({ unit: fc.constantFrom(...'ab=!,() /', ' in ', 'notin') });
    fc.assert(
      fc.property(text, (each) => {
        try {
          expect(parseSelector(each)).toHaveProperty('matchExpressions');
        } catch (error) {
          expect(error).toBeInstanceOf(InvalidInput);
        }
      }),
    );
  });
});

describe('placeholders', () => {
  const cluster = { name: 'dev-1', labels: { odd: 'a: [b], ${{ 1 }} $&' } };

  test.each([
    ['${{ cluster.name }}.${{ cluster.name }}', 'dev-1.dev-1'],
    ['${{ size(cluster.name) }}', 5],
    ["${{ cluster.labels[?'none'].orValue('x') }}", 'x'],
    ['$${{ cluster.name }}', '${{ cluster.name }}'],
    ['<${{ cluster.labels.odd }}>', '<a: [b], ${{ 1 }} $&>'],
  ])('%s gives %j', (text, expected) => {
    expect(substitute({ list: [text] }, cluster)).toEqual({ list: [expected] });
  });

  test('name the cluster that they fail for', () => {
    expect(() => substitute('${{ cluster.labels.none }}', cluster)).toThrow('fails for cluster dev-1');
  });
});

test('merging keeps a key named __proto__ as data', () => {
  const merged = mergeMappings([{ a: { b: 1 } }, JSON.parse('{"__proto__": {"c": 1}, "a": {"b": null}}')]);
  expect(JSON.stringify(merged)).toBe('{"a":{"b":null},"__proto__":{"c":1}}');
});

test('generated names are valid and distinct for any legal names', () => {
  const name = fc.stringMatching(/^[a-c]([-a-c]{0,51}[a-c])?$/);
  fc.assert(
    fc.property(name, name, name, (a, b, c) => {
      const names = [generatedName(`addon/${a}-${b}`, c), generatedName(`addon/${a}`, `${b}-${c}`)];
      expect(names[0]).not.toBe(names[1]);
      expect(names.map((each) => labelValue.parse(resourceName.parse(each)))).toEqual(names);
    }),
  );
});

test('a target path escapes a dot as helm does', () => {
  expect(nestedAt('podAnnotations.example\\.com/token', 'x')).toEqual({ podAnnotations: { 'example.com/token': 'x' } });
});

test('two values are the same JSON exactly when their canonical text is', () => {
  const leaf = fc.constantFrom(
    undefined,
    null,
    0,
    1,
    Number.NaN,
    '',
    '1',
    true,
    new Date(0),
    new Date(0).toJSON(),
    Buffer.from('a'),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      leaf,
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('a', 'constructor', '__proto__'), tie('value')),
    ),
  }));
  const agrees = (a, b) => void expect(sameJson(a, b)).toBe(canonicalJson(a) === canonicalJson(b));
  fc.assert(fc.property(value, value, agrees), { numRuns: 20_000 });
  fc.assert(
    fc.property(value, (each) => agrees(each, JSON.parse(canonicalJson(each)))),
    { numRuns: 2000 },
  );
});
