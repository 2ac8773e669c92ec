import { expect, test } from 'vitest';
import { shortenError } from '../../../src/helm/release/act/shorten.ts';

const many = (text) => text.repeat(100);

test.each([
  ['a Go struct', `core.PodSpec{${many('Args:[]string{"a: }\\"", "[secret]"}, Grace:(*int64)(nil), ')}}`],
  ['JSON', `{${many('"a":["b: ]"],')}"c":1}`],
  ['a string', `"${many('a: b, ')}"`],
])('a value quoted as %s is cut, and each cause stays', (_, value) => {
  const errors = (shown) =>
    `Job "j" is invalid: [spec.a: Invalid value: ${shown}: field is immutable, spec.b: Duplicate value: ${shown}]`;
  expect(shortenError(errors(value))).toBe(errors(`${value.slice(0, 40)}…`));
});

test('a short value stays whole', () => {
  const message = 'spec.replicas: Invalid value: -1: must be greater than or equal to 0';
  expect(shortenError(message)).toBe(message);
});

test('any other long error keeps its beginning and its end', () => {
  const short = shortenError(`UPGRADE FAILED: Invalid value: {${many('never closed ')}: field is immutable`);
  expect(short).toMatch(/^UPGRADE FAILED: .*….*: field is immutable$/);
  expect(short).toHaveLength(1000);
});
