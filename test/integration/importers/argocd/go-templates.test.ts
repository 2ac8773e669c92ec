// helm has Go's text/template and Sprig, as Argo CD has, and so tells what each template gives.
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parseAllYaml } from '../../../../src/yaml/index.ts';
import { applicationSet, chartFiles, importArgoCD, withHelm } from '../../../support/inputs/argocd.ts';
import { clientPrograms } from '../../../support/sandbox/programs.ts';

const element = {
  name: 'a',
  text: ' Mixed-Case ',
  path: 'x/y/z.yaml',
  n: 3,
  big: 2000000,
  half: 0.5,
  off: false,
  none: '',
  items: ['p', 'q'],
  map: { b: 1, a: { c: 'd' } },
};

const templates = [
  '{{ .n }} {{ .big }} {{ .half }} {{ .off }} {{ .items }} {{ .map }} {{ $.map.a.c }} {{ (.map).b }}',
  'a  {{- .name -}}  b {{/* comment */}} {{- /* trimmed */ -}} c {{ "}}" }} {{ `{{` }}',
  '{{ if .off }}1{{ else if .none }}2{{ else if .items }}3{{ else }}4{{ end }}',
  '{{ with .map.a }}{{ .c }}{{ $.name }}{{ end }}{{ with .none }}1{{ else }}{{ .name }}{{ end }}',
  '{{ range $i, $e := .items }}{{ $i }}={{ $e }},{{ end }}{{ range $k, $v := .map }}{{ $k }}{{ end }}{{ range list }}1{{ else }}2{{ end }}',
  '{{ $x := 1 }}{{ if true }}{{ $x = 2 }}{{ end }}{{ if true }}{{ $x := 3 }}{{ end }}{{ $x }}{{ range $e := .items }}{{ $x = $e }}{{ end }}{{ $x }}',
  '{{ and .name .none | quote }} {{ or .none .off "z" }} {{ not .off }} {{ eq .name "b" "a" }} {{ ne .name "a" }} {{ empty .items }}',
  '{{ .none | default "d" }} {{ .missing | default 5 }} {{ default "d" .name }} {{ coalesce .none .name }} {{ ternary 1 2 .off }}',
  '{{ index .items 1 }} {{ index .map "a" "c" }} {{ get .map "z" }} {{ dig "a" "z" "none" .map }} {{ hasKey .map "b" }} {{ has "q" .items }}',
  '{{ first .items }}{{ last .items }} {{ join "+" .items }} {{ len .items }} {{ int .big }} {{ toString .n | squote }} {{ (dict "k" 1).k }}',
  '{{ printf "%s-%d-%v-%q%%" .name 1 .n .name }} {{ .map | toJson }}{{ .map | toYaml | nindent 2 }} {{ indent 1 .name }}',
  '{{ .text | trim | lower | replace "-" "_" | upper | trunc 7 }} {{ trunc -2 .path }} {{ .name | b64enc }}',
  '{{ base .path }} {{ dir .path }} {{ trimPrefix "x/" .path }} {{ trimSuffix ".yaml" .path }} {{ splitList "/" .path }} {{ (split "/" .path)._1 }}',
  '{{ hasPrefix "x" .path }} {{ hasSuffix "x" .path }} {{ contains "y/" .path }} {{ (fromYaml "a: on").a }} {{ fromYamlArray "[1]" }}',
];

test('Go templates give what Go makes of them', async () => {
  const valuesObject = { texts: templates };
  const result = await importArgoCD(
    applicationSet([{ list: { elements: [element] } }], withHelm({ valuesObject }), { goTemplate: true }),
    {
      ...chartFiles('chart', {
        'out.yaml': 'texts:\n{{ range .Values.templates }}- {{ tpl . $.Values.element | toJson }}\n{{ end }}',
      }),
      'chart/values.yaml': JSON.stringify({ templates, element }),
    },
    ['--secrets'],
  );
  const { stdout } = await execa((await clientPrograms()).helm4, ['template', './chart'], { cwd: result.root });
  expect((await result.releaseOn({ name: 'a' })).values).toEqual(parseAllYaml(stdout)[0]);
});

test('a missing parameter is printed as in Go, or is an error with missingkey=error', async () => {
  const run = (goTemplateOptions) =>
    importArgoCD(
      applicationSet(
        [{ list: { elements: [element] } }],
        withHelm({ valuesObject: { a: '{{ .typo }}', dropped: null } }),
        { goTemplate: true, goTemplateOptions },
      ),
    );
  expect((await (await run([])).releaseOn({ name: 'a' })).values).toEqual({ a: '<no value>' });
  expect((await run(['missingkey=error'])).stderr).toContain('valuesObject.a: reads .typo, which no generator gives');
});
