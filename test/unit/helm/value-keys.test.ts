import { describe, expect, test } from 'vitest';
import { keysOfChart, templatesInValues } from '../../../src/helm/release/values/chart-keys.ts';
import { unknownKeys } from '../../../src/helm/release/values/key-tree.ts';
import { warningsFor } from '../../../src/helm/release/values/warnings.ts';
import { chartOf } from '../../support/charts/values-checker.ts';

async function unknownIn(files, values) {
  const tree = await keysOfChart(chartOf(files), templatesInValues(values));
  return unknownKeys(values, [tree]).map((path) => path.join('.'));
}

describe('a template', () => {
  const values = { a: { b: { c: 1, d: 1 }, e: 1 }, f: 1 };

  test.each([
    '{{ .Values.a.b.c }}',
    '{{- if false -}}{{ else if $.Values.a.b.c }}{{ end }}',
    '{{ with .Values.a }}{{ with .b }}{{ .c }}{{ else }}{{ end }}{{ end }}',
    '{{ with .Values.x }}{{ else with .Values.a.b }}{{ .c }}{{ end }}',
    '{{ ((.Values.a).b).c | quote }}',
    '{{ $v := dict }}{{ if true }}{{ $v = .Values.a.b }}{{ end }}{{ $v.c }}',
    '{{ index .Values "a" "b" "c" }}',
    '{{ dig "b" "c" "none" .Values.a }}',
    '{{ if hasKey (get .Values.a "b") "c" }}{{ end }}',
    '{{ pluck "c" .Values.a.b | first }}',
    '{{ pick .Values.a.b "c" | toYaml }}',
    '{{ (.Values.a.b | default dict).c }}',
    '{{ range $name := list "b" "z" }}{{ (index $.Values.a $name).c }}{{ end }}',
    '{{ $v := mustMergeOverwrite (deepCopy .Values) (dict "z" 1) }}{{ $v.a.b.c }}',
    '{{ $v := dict }}{{ $_ := set $v "k" .Values.a.b }}{{ $v.k.c }}',
    '{{ define "t" }}{{ .part.c }}{{ end }}{{ include "t" (dict "part" .Values.a.b "root" $) }}',
    '{{ define "t" }}{{ $.b.c }}{{ end }}{{ template "t" .Values.a }}',
    '{{ define "t" }}{{ .Values.a.b.c }}{{ end }}{{ include (print "t") . }}',
    '{{/* {{ .Values.f }} */}}{{ "}} .Values.f" }}{{ `{{ .Values.f }}` }}{{ .Values.a.b.c }}',
  ])('reads only a.b.c: %s', async (template) => {
    expect(await unknownIn({ 'templates/t.yaml': template }, values)).toEqual(['a.b.d', 'a.e', 'f']);
  });

  test.each([
    '{{ toYaml .Values.a.b }}',
    '{{ with .Values.a.b }}{{ . | toJson }}{{ end }}',
    '{{ range $key, $_ := .Values.a.b }}{{ $key }}{{ end }}',
    '{{ index .Values.a.b .Release.Name }}',
    '{{ omit .Values.a.b "z" | toYaml }}',
    '{{ $v := dict }}{{ $_ := merge $v .Values.a.b }}{{ toYaml $v }}',
    '{{ tpl "x" (dict "part" .Values.a.b "root" $) }}',
    '{{ include .Release.Name .Values.a.b }}',
    '{{ define "t" }}{{ include "t" .c }}{{ toYaml . }}{{ end }}{{ include "t" .Values.a.b }}',
  ])('uses all of a.b: %s', async (template) => {
    const files = { 'templates/t.yaml': template, 'values.yaml': { a: { b: { c: 0 } } } };
    expect(await unknownIn(files, values)).toEqual(['a.e', 'f']);
  });

  test('that ranges over a mapping knows the keys inside each entry', async () => {
    const files = { 'templates/t.yaml': '{{ range .Values.a }}{{ .c }}{{ end }}' };
    expect(await unknownIn(files, values)).toEqual(['a.b.d', 'f']);
  });

  test('that walks along a dotted path does not hide other keys', async () => {
    const walk = '{{ $v := .Values }}{{ range splitList "." "a.e" }}{{ $v = index $v . }}{{ end }}';
    expect(await unknownIn({ 'templates/t.yaml': walk }, values)).toEqual(['f']);
  });

  const doubling = Array.from(
    { length: 60 },
    (_, n) => `{{ define "t${n}" }}${`{{ include "t${n + 1}" . }}`.repeat(2)}{{ end }}`,
  );
  test.each([
    ['takes for ever', doubling.join('')],
    ['nests too deeply', '{{ if 1 }}'.repeat(50_000)],
    ['prints all values', '{{ toYaml .Values }}'],
  ])('that %s is taken to use every key', async (_, template) => {
    expect(await unknownIn({ 'templates/t.yaml': template }, values)).toEqual([]);
  });
});

test("keys count if they are in the defaults, in Istio's defaults or in the schema", async () => {
  const schema = {
    $ref: '#/$defs/top',
    $defs: { top: { properties: { s: { anyOf: [{ properties: { t: { $ref: '#' } } }] } } } },
  };
  const files = {
    'values.yaml': { a: { b: 1 }, empty: {}, none: null, _internal_defaults_do_not_set: { hub: 'x' } },
    'values.schema.json': JSON.stringify(schema),
  };
  const values = {
    a: { b: 2, c: 2 },
    empty: { x: 1 },
    none: { x: 1 },
    hub: 'y',
    s: { t: 1, u: 1 },
    off: null,
    nothing: {},
  };
  expect(await unknownIn(files, values)).toEqual(['a.c', 's.u']);
});

test('keys count if a template in the values or in a file reads them', async () => {
  const files = { 'values.yaml': { host: '{{ .Values.a }}', text: '' }, 'files/config': '{{ .Values.b }}' };
  expect(await unknownIn(files, { text: ['{{ .Values.c }}'], a: 1, b: 1, c: 1, d: 1 })).toEqual(['d']);
});

test('a dependency has its keys under its alias, and shares the global ones', async () => {
  const dependency = {
    name: 'db',
    alias: 'main',
    condition: 'main.on, dbs.on',
    tags: ['data'],
    'import-values': ['ports'],
  };
  const files = {
    'Chart.yaml': { name: 'app', version: '1.0.0', dependencies: [dependency] },
    'templates/t.yaml': '{{ include "db.name" .Subcharts.main }}{{ include "db.name" . }}',
    'charts/db/Chart.yaml': { name: 'db', version: '1.0.0' },
    'charts/db/values.yaml': { size: 1 },
    'charts/db/templates/t.yaml': '{{ .Values.global.zone }}{{ define "db.name" }}{{ .Values.name }}{{ end }}',
  };
  const main = { on: true, size: 2, sise: 2, name: 'x', exports: { ports: { a: 1 } } };
  const values = {
    main,
    db: { size: 2 },
    dbs: { on: true },
    name: 'x',
    tags: { data: true, date: true },
    global: { zone: 1, z: 1 },
  };
  expect(await unknownIn(files, values)).toEqual(['main.sise', 'db', 'tags.date', 'global.z']);
});

describe('a warning', () => {
  const keysOf = async (version, defaults) => ({
    chart: { name: 'app', version },
    tree: await keysOfChart(chartOf({ 'values.yaml': defaults }), []),
  });
  const defaults = {
    image: { tag: '' },
    controller: { replicaCount: 1, enabled: true },
    web: { port: 1 },
    api: { port: 1 },
  };

  test.each([
    [['controller', 'replicaCont'], 1, 'Did you mean controller.replicaCount?'],
    [['controller', 'replica_count'], 1, 'Did you mean controller.replicaCount?'],
    [['image', 'tga'], 1, 'Did you mean image.tag?'],
    [['image.tag'], 1, 'Did you mean image.tag?'],
    [['replicaCount'], 1, 'Did you mean controller.replicaCount?'],
    [['port'], 1, 'Did you mean api.port or web.port?'],
    [['app'], { image: { tag: '2' } }, 'Move the keys inside it one level up.'],
    [['enabled'], true, 'Correct the key, or remove it.'],
    [['web', 'tag'], 1, 'Correct the key, or remove it.'],
  ])('of %j suggests the near key', async (path, value, hint) => {
    const [{ message }] = warningsFor([{ path, value, ignoredBy: await keysOf('2', defaults), clusters: ['a'] }], 1);
    expect(message.slice(-hint.length)).toBe(hint);
  });

  test('says where a key has moved, and comes before the twenty that are shown of the others', async () => {
    const [usedBy, ignoredBy] = [await keysOf('1', { ui: { port: 1 }, web: { port: 1 } }), await keysOf('2', defaults)];
    const others = Array.from({ length: 22 }, (_, n) => ({ path: [`key${n}`], ignoredBy, clusters: ['a'] }));
    const messages = warningsFor([...others, { path: ['ui', 'port'], ignoredBy, usedBy, clusters: ['a'] }], 1).map(
      ({ message }) => message,
    );
    expect([messages[0], messages.length, messages[20]]).toEqual([
      'app-2 no longer uses the value ui.port, which app-1 used. Did you mean api.port?',
      21,
      'The chart ignores 3 more values. Correct the first 20 to see the rest.',
    ]);
  });
});
