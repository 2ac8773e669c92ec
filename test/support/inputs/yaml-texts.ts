// This file generates YAML as people and templates write it, for comparing readers. Not all of it is valid.
import fc from 'fast-check';

const joined = (pieces, maxLength) => fc.string({ unit: fc.constantFrom(...pieces), minLength: 1, maxLength });

const words = 'y Y yes YES yEs n no No on On oN off OFF true True tRue null Null nULL ~ = << .inf -.Inf .nan NaN';
const shaped = [
  ...[
    '.',
    'e2',
    'E2',
    'e123456',
    '0o644',
    '0O644',
    '0644',
    '0999',
    '0X1F',
    '0b11',
    '0b-1',
    '1_000',
    '1.30',
    '1e3',
    '1e400',
  ],
  ...[
    '22:00',
    '190:20:30',
    '2027-01-01',
    '2027-01-01T10:00:00Z',
    '1.2.3',
    '10.0.0.0/8',
    '100m',
    '1Gi',
    '-0',
    '+1',
    '._1',
  ],
  ...['9007199254740993', '18446744073709551616', '0xFFFFFFFFFFFFFFFFF', '3.14159265358', '0.00001', '1234567.5'],
];

/** Generates texts that may be taken for a number, a boolean or null. */
export const scalarText = fc.oneof(
  fc.constantFrom(...words.split(' '), ...shaped),
  joined([...'00123789..eE__+-xXoObBaF:'], 6),
  joined(['0', '1', '12', '08', '.', '.', 'e', 'e-', '_', '0x', '-'], 4),
);

const pieces = [
  ...[
    'a',
    'b c',
    'word',
    '1',
    'on',
    ' ',
    '  ',
    '\t',
    ':',
    ': ',
    ' #',
    '#',
    '-',
    '- ',
    ',',
    '[',
    ']',
    '{',
    '}',
    '?',
    '!',
    '&',
    '*',
  ],
  ...[
    "'",
    '"',
    '\\',
    '|',
    '>',
    '%',
    '@',
    '`',
    '---',
    '...',
    '<<',
    'é',
    '😀',
    '\u00A0',
    '\n',
    '\n',
    '\n\n',
    '\n ',
    '\n\t',
  ],
];
const prose = joined(pieces, 6);

/** Generates any string at all, to test what Sluice writes. */
export const anyText = fc.oneof(
  scalarText,
  prose,
  joined([...pieces, '\r', '\0', '\x1b', '\x7f', '\x85', '\u2028', '\u2029', '\uFEFF', '\uFFFD', 'x'.repeat(600)], 5),
);

const spaces = (count) => ' '.repeat(count);
const margin = fc.nat(6).map(spaces);
const escapes = [
  '\\n',
  '\\t',
  '\\"',
  "\\'",
  '\\\\',
  '\\x41',
  '\\u00e9',
  '\\U0001F600',
  '\\ ',
  '\\\n',
  '\\e',
  '\\_',
  '\\0',
];

/** A template that puts a value of several lines between quotes leaves those lines with any indentation. */
const quoted = fc.oneof(
  joined([...pieces.filter((each) => !/["\\]/.test(each)), ...escapes, 'a\u2028b', 'a \u2029 b', '\x85'], 6).map(
    (text) => `"${text}"`,
  ),
  prose.map((text) => `'${text.replaceAll("'", "''")}'`),
);

const tagged = fc
  .tuple(
    fc.constantFrom('!!str', '!!int', '!!float', '!!bool', '!!null', '!own', '!!binary'),
    fc.constantFrom('1', 'on', '"2"', 'aGk=', '~', ''),
  )
  .map((parts) => parts.join(' '));

const key = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.constantFrom('a', 'b', 'c', '80', 'a.b/c', 'two words', '"q"', "'s'", '"<<"', '__proto__'),
  },
  scalarText,
);
const alias = fc.constantFrom('*text', '*map', '*list');
const mergeSource = fc.constantFrom('*map', '*other', '[*map, *other]', '[*other, *map]', '{a: merged}');
const gap = fc.oneof(
  fc.constantFrom('', ' ', ' ', '\t', ' # note\n '),
  margin.map((each) => `\n${each}`),
);

const { flow } = fc.letrec((tie) => {
  const item = fc.oneof(
    { maxDepth: 2 },
    scalarText,
    fc.constantFrom('a b', 'a:b', 'http://x/y', ''),
    quoted,
    alias,
    tie('flow'),
  );
  const pair = fc.oneof(
    { weight: 5, arbitrary: fc.tuple(key, fc.constantFrom(': ', ' : '), item).map((parts) => parts.join('')) },
    fc.tuple(key, fc.oneof(scalarText, fc.constant(''))).map((parts) => parts.join(':')),
    mergeSource.map((source) => `<<: ${source}`),
    key,
  );
  const between = (open, part, close) =>
    fc
      .tuple(fc.array(fc.tuple(gap, part), { maxLength: 3 }), fc.constantFrom('', '', ','), gap)
      .map(([parts, comma, end]) => `${open}${parts.map((each) => each.join('')).join(',')}${comma}${end}${close}`);
  return { flow: fc.oneof(between('[', item, ']'), between('{', pair, '}')) };
});

// The generators below yield functions from the parent's indentation to the text after a `key:` or a `-`.
const inline = fc
  .tuple(
    fc.constantFrom(' ', ' ', '  ', '\t', ' &own '),
    fc.oneof(scalarText, quoted, flow, alias, tagged, fc.constant('')),
    fc.constantFrom('', '', ' ', ' # note', '\n', '\n# note', '\n   '),
  )
  .map((parts) => () => parts.join(''));

const plainLines = fc.array(joined(['a', 'b c', ':', '#', '-', ',', '[', ']', '"', "'", '\\'], 3), {
  minLength: 1,
  maxLength: 3,
});
const plain = plainLines.map((lines) => (indent) => ` x${lines.join(`\n${spaces(indent + 1)}`)}`);

const blockScalar = fc
  .tuple(
    fc.constantFrom('|', '|-', '|+', '>', '>-', '>+', '|2', '>2-', '| # note'),
    fc.array(fc.oneof(prose, margin), { maxLength: 4 }),
  )
  .map(
    ([header, lines]) =>
      (indent) =>
        [` ${header}`, ...lines].join('\n').replaceAll('\n', `\n${spaces(indent + 2)}`),
  );

const { node } = fc.letrec((tie) => {
  const pair = fc.oneof(
    { weight: 5, arbitrary: fc.tuple(key, tie('node')) },
    mergeSource.map((source) => ['<<', () => ` ${source}`]),
  );
  const mapping = fc.tuple(fc.array(pair, { minLength: 1, maxLength: 3 }), fc.constantFrom(1, 2, 2, 4));
  const sequence = fc.tuple(fc.array(tie('node'), { minLength: 1, maxLength: 3 }), fc.constantFrom(0, 2), fc.boolean());
  return {
    node: fc.oneof(
      { maxDepth: 3 },
      inline,
      inline,
      plain,
      blockScalar,
      mapping.map(
        ([pairs, step]) =>
          (indent) =>
            pairs.map(([name, value]) => `\n${spaces(indent + step)}${name}:${value(indent + step)}`).join(''),
      ),
      sequence.map(([items, step, isCompact]) => (indent) => {
        const item = (value) =>
          isCompact
            ? value(indent + step)
                .replace(/^\n /, '\0')
                .replace(/^\0 */, (all) => spaces(Math.max(1, all.length - indent - step - 1)))
            : value(indent + step);
        return items.map((value) => `\n${spaces(indent + step)}-${item(value)}`).join('');
      }),
    ),
  };
});

/** The aliases in `layout` refer to these anchors. */
export const anchors = 'anchors: [&text t, &list [1], &map {a: 1, b: {c: 1}}, &other {b: 2, 80: 2}]\n';

/** Generates the text that follows a key at the left margin. */
export const layout = node.map((text) => text(0));
