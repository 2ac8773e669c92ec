// Sluice's reader and writer against the real helm 3, helm 4 and kubectl.
// SLUICE_RUNS=20000 compares more texts, and SLUICE_SEED others.
import { isDeepStrictEqual } from 'node:util';
import { execa } from 'execa';
import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { parseManifest } from '../../../src/helm/manifest.ts';
import { HelmBinary } from '../../../src/helm/program/binary.ts';
import { HelmClient } from '../../../src/helm/program/client.ts';
import { parseYaml, toYaml } from '../../../src/yaml/index.ts';
import { workspace } from '../../support/cli/workspace.ts';
import { anchors, anyText, layout, scalarText } from '../../support/inputs/yaml-texts.ts';
import { clientPrograms } from '../../support/sandbox/programs.ts';

const numRuns = Number(process.env.SLUICE_RUNS ?? 1500);
const sample = (arbitrary) => fc.sample(arbitrary, { seed: Number(process.env.SLUICE_SEED ?? 1), numRuns });

let programs;
beforeAll(async () => {
  programs = await clientPrograms();
});

const chartFile = 'apiVersion: v2\nname: probe\nversion: 1.0.0\n';
/** The answer travels as base64, so that no YAML reader stands between it and the test. */
const printing = (expression) => `answer: "{{ ${expression} | toJson | b64enc }}"\n`;
const answerIn = (output) => JSON.parse(Buffer.from(/answer: "(.*)"/.exec(output)[1], 'base64').toString());

/** Each reader takes documents that have a field `v`, and gives `{v}` for each, or undefined where it refuses one. */
async function readByHelm(helm, texts) {
  const { root, write } = workspace();
  write('chart/Chart.yaml', chartFile);
  // One mistake would end a run over values files, so fromYaml first finds the texts that helm takes.
  write('chart/texts.json', JSON.stringify(texts));
  write(
    'chart/templates/a.yaml',
    `{{ $all := list }}{{ range .Files.Get "texts.json" | fromJsonArray }}{{ $all = append $all (hasKey (fromYaml .) "Error") }}{{ end }}${printing('$all')}`,
  );
  const refused = answerIn((await execa(helm, ['template', `${root}/chart`])).stdout);
  const files = texts.flatMap((text, index) =>
    refused[index] ? [] : [write(`${index}.yaml`, text.replace(/^v:/m, `v${index}:`)) && `-f=${index}.yaml`],
  );
  write('chart/templates/a.yaml', printing('.Values'));
  const values = answerIn((await execa(helm, ['template', 'chart', ...files], { cwd: root })).stdout);
  return texts.map((_, index) => (refused[index] ? undefined : { v: values[`v${index}`] ?? null }));
}

async function readByKubectl(texts) {
  const { root, write } = workspace();
  for (const [index, text] of texts.entries())
    write(`${index}.yaml`, `apiVersion: example.com/v1\nkind: Probe\nmetadata: {name: "${index}"}\n${text}`);
  const args = ['label', '--local', '-f', root, 'a=b', '-o', 'json'];
  const { stdout } = await execa(programs.kubectl, args, { reject: false, env: { KUBECONFIG: `${root}/none` } });
  const objects = JSON.parse(`[${stdout.replaceAll('\n}\n{', '},{')}]`);
  const byName = new Map(objects.map(({ metadata, v }) => [metadata.name, { v }]));
  return texts.map((_, index) => byName.get(String(index)));
}

function readBySluice(text) {
  try {
    return { v: parseYaml(text).v };
  } catch (error) {
    return { error: error.message };
  }
}

const readers = {
  'helm 3': (texts) => readByHelm(programs.helm3, texts),
  'helm 4': (texts) => readByHelm(programs.helm4, texts),
  kubectl: readByKubectl,
};

/** Go writes the float -0 as it is, and JSON.stringify does not. */
const same = (a, b) => isDeepStrictEqual(JSON.parse(JSON.stringify(a ?? null)), JSON.parse(JSON.stringify(b ?? null)));

const json = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    anyText,
    anyText,
    fc.oneof(
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.maxSafeInteger(),
      fc.constantFrom(true, false, null, 1e21, 1e-7),
    ),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(anyText, tie('value'), { maxKeys: 3, noNullPrototype: true }),
  ),
})).value;

describe.each(Object.keys(readers))('%s', (name) => {
  const read = readers[name];

  test.each([
    ['scalars', sample(scalarText).map((text) => `v:\n- ${text}\n`)],
    ['keys', sample(scalarText).map((text) => `v:\n  ${text}: {x: 1}\n`)],
    // helm 4 and kubectl cut a file at any line that starts with three dashes, before they parse it.
    ['layouts', sample(layout.filter((text) => !text.includes('\n---'))).map((text) => `${anchors}v:${text}\n`)],
  ])('and Sluice read the same from generated %s', async (_, texts) => {
    const answers = await read(texts);
    const taken = texts.map((text, index) => ({ text, theirs: answers[index] })).filter(({ theirs }) => theirs);
    expect(taken.length).toBeGreaterThan(texts.length / 2);
    const differences = taken
      .map((each) => ({ ...each, ours: readBySluice(each.text) }))
      .filter(({ ours, theirs }) => !same(ours, theirs));
    expect(differences.slice(0, 5)).toEqual([]);
  });

  test('and Sluice refuse the same mistakes', async () => {
    const texts = [
      ...['"open', '[1, 2', '{a: 1', 'a: b', '*nowhere', '@x', '"a" b', '"\\q"', '[1,,2]', '.inf', '[.nan]', '!!int a'],
      ...['{{ .Values.a }}', '\n  a: 1\n b: 2', '\n\ta: 1', '\n  - a\n  b: 1', '\n  <<: 1', '|x', '\x01', '1\nword'],
    ].map((text) => `v: ${text}\n`);
    const answers = await read(['v: 1\n', ...texts]);
    expect(answers).toEqual([{ v: 1 }, ...texts.map(() => undefined)]);
    expect(texts.filter((text) => !readBySluice(text).error)).toEqual([]);
  });

  test('and Sluice read back what Sluice writes', async () => {
    const values = sample(json).map((value) => ({ v: [value] }));
    const answers = await read(values.map(toYaml));
    const differences = values
      .map((written, index) => ({
        written,
        text: toYaml(written),
        theirs: answers[index],
        ours: readBySluice(toYaml(written)),
      }))
      .filter(({ written, theirs, ours }) => !same(written, theirs) || !same(written, ours));
    expect(differences.slice(0, 5)).toEqual([]);
  });
});

describe.each(['helm3', 'helm4'])('through %s', (version) => {
  const render = (template, values) =>
    new HelmClient(new HelmBinary(workspace().root, { ...process.env, SLUICE_HELM: programs[version] })).template(
      {
        name: 'a',
        namespace: 'a',
        chart: new Map([
          ['Chart.yaml', Buffer.from(chartFile)],
          ['templates/a.yaml', Buffer.from(template)],
        ]),
        values,
      },
      new AbortController().signal,
    );

  test('values reach the chart as they are', async () => {
    const v = sample(json);
    const seen = answerIn(await render(printing('.Values.v'), { v }));
    expect(v.filter((value, index) => !same(value, seen[index])).slice(0, 5)).toEqual([]);
  });

  test('what toYaml renders is read as kubectl reads it', async () => {
    const head = 'apiVersion: a/v1\nkind: A\nmetadata: {name: a}\n';
    const each = '{{ range $i, $v := .Values.v }}{{ toYaml (dict (print "v" $i) $v) }}\n{{ end }}';
    // helm writes the key "<<" without quotes, and then refuses its own output. Sluice refuses a block scalar in which
    // a line starts with U+2028 or U+2029.
    const v = sample(json).filter((value) => !/"<<":|(\\n|["\u2028\u2029])[\u2028\u2029]/.test(JSON.stringify(value)));
    const rendered = await render(`${head}${each}`, { v });
    const file = workspace().write('rendered.yaml', rendered);
    const theirs = JSON.parse(
      (await execa(programs.kubectl, ['label', '--local', '-f', file, 'a=b', '-o', 'json'])).stdout,
    );
    const [ours] = parseManifest(rendered);
    const fields = Object.keys(theirs).filter((field) => field.startsWith('v'));
    expect(fields.length).toBeGreaterThan(numRuns / 2);
    const differences = fields.map((field) => [theirs[field], ours[field]]).filter(([a, b]) => !same(a, b));
    expect(differences.slice(0, 5)).toEqual([]);
  });
});
