// What yaml-differential.test.ts cannot show: the reported cases by name, messages, lines and large texts.
import { describe, expect, test } from 'vitest';
import { parseManifest } from '../../../src/helm/manifest.ts';
import { Kubeconfig } from '../../../src/kube/auth/kubeconfig.ts';
import { parseAllYaml, parseYaml, readYaml } from '../../../src/yaml/index.ts';

test.each([
  ['[., e2, E2, e123456, 1e400]', ['.', 'e2', 'E2', 'e123456', '1e400']],
  ['[0o644, 0644, 0X1F, 08, 1_000]', [420, 420, 31, 8, 1000]],
  ['{a: 1, <<: {a: 2, b: 2}, b: 3}', { a: 2, b: 3 }],
  ['[-f, -]', ['-f', '-']],
  ['"it\\\'s"', "it's"],
  ['\n- args:\n  -\n- name: b', [{ args: [null] }, { name: 'b' }]],
  ['[\na,\n]', ['a']],
])('%j is read as helm and kubectl read it', (text, v) => {
  expect(parseYaml(`v: ${text}\n`)).toEqual({ v });
});

test('documents follow separators, directives and JSON values', () => {
  expect(parseAllYaml('%YAML 1.1\n---\na: 1\n...\n---# next\nb: 2\n---\n--- [3]\n')).toEqual([{ a: 1 }, { b: 2 }, [3]]);
  expect(() => parseYaml('a: 1\n---\nb: 2')).toThrow('line 3: a second document starts here');
});

describe('what helm rendered', () => {
  const head = (kind) => `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: a\n`;

  test('is read whole when a quoted value runs on at the left margin', () => {
    const manifest = `${head('Secret')}stringData:\n  config: "user: a\npassword: hunter2\n"\n  after: b\n---\n${head('Service')}`;
    expect(parseManifest(manifest)).toEqual([
      {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'a' },
        stringData: { config: 'user: a password: hunter2 ', after: 'b' },
      },
      { apiVersion: 'v1', kind: 'Service', metadata: { name: 'a' } },
    ]);
  });

  test('is refused if a part of it cannot be read', () => {
    expect(() => parseManifest(`${head('Service')}---\n${head('Secret')}data: [a\n`)).toThrow(/rendered: line 11: /);
  });
});

test('a mistake in one document leaves the others, and their lines', () => {
  const [first, second, third] = readYaml('a: 1\n---\nb: [\n---\nc:\n-\n- &d {e: 1}\n- f:\n    g: 1.30\n- *d\n');
  expect([first.value, second.line]).toEqual([{ a: 1 }, 4]);
  expect([['c'], ['c', 2, 'f', 'g'], ['c', 2, 'x'], ['c', 3, 'e']].map(third.lineOf)).toEqual([5, 9, 8, 7]);
  expect(third.spelling(['c', 2, 'f', 'g'])).toBe('1.30');
});

describe('a kubeconfig', () => {
  const withToken = (token) =>
    `contexts:\n- name: e2\n  context: {cluster: ., user: u}\nusers:\n- name: u\n  user:\n    token: ${token}\nclusters:\n- name: .\n  cluster: {server: "https://127.0.0.1"}\n`;

  test('may have names that look like numbers', () => {
    expect(Kubeconfig.selfContained(withToken('e123'), 'kc').access('e2').user).toEqual({ token: 'e123' });
  });

  test.each([
    '*hunter2',
    '!hunter2!x y',
    '!hunter2^',
    '!!int hunter2',
    '@hunter2',
    '"hunter2\\q"',
    'hunter2: x',
    '|hunter2',
    '.nan',
  ])('with the token %s is refused by its line, which is not shown', (token) => {
    expect(() => Kubeconfig.selfContained(withToken(token), 'kc')).toThrow(
      /^kc is not a valid kubeconfig: line 7: (?!.*hunter)/s,
    );
  });
});

// A reader whose time grows with the square of the size takes hours over each of these. bench/yaml.js measures the growth.
test.each([
  ['keys', (n) => `key-${n}: value\n`],
  ['quoted values at the left margin', (n) => `key-${n}: "a\nb"\n`],
  ['merges', (n) => `key-${n}: {<<: *shared}\n`],
])('a mapping of 400,000 %s is read', (_, line) => {
  const text = `shared: &shared {a: 1}\n${Array.from({ length: 400_000 }, (_, n) => line(n)).join('')}`;
  const [document] = readYaml(text, { uniqueKeys: true });
  expect(Object.keys(document.value)).toHaveLength(400_001);
});
