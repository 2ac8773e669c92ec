import { expect, test } from 'vitest';
import { BadSubstitution, envsubst, evaluate } from '../../../src/importers/flux/build/envsubst.ts';

const variables = { A: 'one.two.Three', EMPTY: '', PATH_: '/a/b', U: 'é1' };
const substituted = (text) => envsubst(text, (expansion) => evaluate(expansion, variables[expansion.name] ?? ''));

// Each result is what `flux envsubst` 2.8.8 prints.
test.each([
  ['${A} $A $$A $${A} $$${A} a$', 'one.two.Three $A $A ${A} $one.two.Three a$'],
  ['[${UNSET}]', '[]'],
  ['${UNSET:=a b} ${EMPTY:-c} ${UNSET=d} ${A:=e}', 'a b c d one.two.Three'],
  ['${UNSET:+a} ${A:+a} ${UNSET:?b}', 'a one.two.Three b'],
  ['${UNSET:-x-${EMPTY:-${A}}-$$}', 'x-one.two.Three-$$'],
  ['${#A} ${#U}', '13 3'],
  ['${A^} ${A^^} ${A,,}', 'One.two.Three ONE.TWO.THREE one.two.three'],
  ['${A:4} ${A:4:3} ${A:40} ${A:x}', 'two.Three two  one.two.Three'],
  ['${A#*.} ${A##*.} ${A%.*} ${A%%.*} ${A#x}', 'two.Three Three one.two one one.two.Three'],
  ['${PATH_##*/} ${A#[a-o]?}', 'b e.two.Three'],
  [
    '${A/./-} ${A//./-} ${A//./} ${A/#one/1} ${A/%Three/3}',
    'one-two.Three one-two-Three onetwoThree 1.two.Three one.two.3',
  ],
  ['${PATH_//\\//_}', '_a_b'],
])('%s gives %s', (text, result) => expect(substituted(text)).toBe(result));

test.each(['${}', '${A', '${A-x}', '${A.b}', '${{ a }}', '${A/x}', '${A:-x', '${A#}'])('%s is refused', (text) =>
  expect(() => substituted(text)).toThrow(BadSubstitution),
);

test('deep nesting is refused, and does not overflow the stack', () =>
  expect(() => substituted('${A:-'.repeat(100_000))).toThrow(/nested more than 100 deep/));
