// Any text gives a value that makes sense, or an error that was written for the user.

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { importGke } from '../../../src/importers/gke/import.ts';
import { TemplateError } from '../../../src/importers/go-template.ts';
import { Assumptions } from '../../../src/importers/sveltos/template/assumptions.ts';
import { documentsOf } from '../../../src/importers/sveltos/template/documents.ts';
import { evaluateTemplate, UnsupportedAction } from '../../../src/importers/sveltos/template/evaluate.ts';
import { formatSelector, parseSelector } from '../../../src/model/expressions/selector.ts';
import {
  escapePlaceholders,
  placeholderProblems,
  SubstitutionError,
  substitute,
} from '../../../src/model/expressions/substitution.ts';
import { formatTaint } from '../../../src/model/kubernetes/taints.ts';
import { InvalidInput } from '../../../src/model/reporting/errors.ts';
import {
  businessDuration,
  durationArgument,
  formatDuration,
  parseDuration,
  splitBusinessDuration,
} from '../../../src/model/values/duration.ts';
import { formatRecurrence, parseRecurrence, recurrence } from '../../../src/model/values/recurrence.ts';
import { compareVersions, versionPattern } from '../../../src/model/values/version.ts';
import { parseTaintEdit } from '../../../src/nodes/scheduling/taint-check/edit.ts';
import { fromStdin, loadSource } from '../../support/inputs/bundles.ts';

/** SLUICE_RUNS=20000 searches for longer, and SLUICE_SEED elsewhere. */
const seed = Number(process.env.SLUICE_SEED ?? 1);
const scale = Number(process.env.SLUICE_RUNS ?? 150);
const odd = [' ', '\n', '\u00A0', 'é', '\\', '__proto__', 'constructor'];
const textOf = (...pieces) =>
  fc.string({ unit: fc.constantFrom(...pieces, ...pieces, ...pieces, ...odd), maxLength: 8 });
const holds = (arbitrary, check, numRuns = scale * 3) =>
  fc.assert(
    fc.asyncProperty(arbitrary, async (value) => void (await check(value))),
    { numRuns, seed },
  );

/** What JavaScript says when code meets a value that it did not expect. */
const accident =
  /undefined|\[object |NaN|is not a function|is not iterable|Cannot (read|convert|use)|in JSON|call stack/;

async function valueOrRefusal(parse, Refusal = InvalidInput) {
  try {
    return await parse();
  } catch (error) {
    expect(error.constructor).toBe(Refusal);
    expect(error.message).not.toMatch(accident);
    return undefined;
  }
}

test('durations', () =>
  holds(textOf('1', '30', '0', 'd', 'h', 'm', 's', '2bd', '4h', '5m', '-', '.'), async (text) => {
    const ms = await valueOrRefusal(() => durationArgument('--timeout', text));
    if (ms !== undefined) expect(splitBusinessDuration(text)).toEqual({ businessDays: 0, ms });
    if (ms < parseDuration('9999d')) expect(parseDuration(formatDuration(ms))).toBe(ms);
    if (businessDuration.safeParse(text).success) expect(splitBusinessDuration(text).ms).toBeGreaterThanOrEqual(0);
  }));

test('selectors', () =>
  holds(textOf('a', 'b/c', 'a=b', '=', '!', ',', '(', ')', ' in (', ' notin (a,b)'), async (text) => {
    const selector = await valueOrRefusal(() => parseSelector(text));
    if (selector) expect(formatSelector(parseSelector(formatSelector(selector)))).toBe(formatSelector(selector));
  }));

test('taints', () =>
  holds(
    fc.array(textOf('a', 'b/c', '=', '=v', ':', '-', ':NoSchedule', ':NoExecute'), { maxLength: 2 }),
    async (terms) => {
      const edit = await valueOrRefusal(() => parseTaintEdit(terms));
      if (!edit) return;
      expect(edit.add.length + edit.remove.length).toBe(terms.length);
      expect(parseTaintEdit(edit.add.map(formatTaint)).add).toEqual(edit.add);
    },
  ));

test('versions', () => {
  const version = fc
    .tuple(fc.constantFrom('1.', 'v1.3', '1.34.', '1.9.1'), textOf('1', '0', '.', '-gke.', '-rc.', '+k3s', '-eks-a'))
    .map((parts) => parts.join(''));
  return holds(fc.tuple(version, version), ([a, b]) => {
    if (!versionPattern.test(a)) expect(() => compareVersions(a, b)).toThrow(`"${a}" is not a Kubernetes version`);
    else if (versionPattern.test(b)) expect(compareVersions(a, b) + compareVersions(b, a)).toBe(0);
  });
});

test('recurrence rules', () => {
  const part = textOf('BYDAY=MO', 'BYDAY=-1FR', 'COUNT=', 'UNTIL=20271231', 'BYMONTH=', '2', ',', ';', '=');
  return holds(fc.tuple(fc.constantFrom('FREQ=MONTHLY;', 'rrule:freq=daily;', ''), part), (parts) => {
    const { data, error } = recurrence.safeParse(parts.join(''));
    if (error) expect(error.issues[0].message).not.toMatch(accident);
    else expect(parseRecurrence(formatRecurrence(parseRecurrence(data)))).toEqual(parseRecurrence(data));
  });
});

test('substitutions', () => {
  const cluster = { name: 'dev-1', labels: { a: '${{ 1 }}' } };
  const inner = textOf(
    'cluster.name',
    'cluster.labels.a',
    'cluster.labels.b',
    '1',
    '1.0/0.0',
    '9007199254740993',
    '+',
    '"',
    '[]',
    'null',
    '}',
    '//',
  );
  const piece = fc.oneof(
    textOf('$', '${{', '}}', '{'),
    inner.map((each) => `\${{${each}}}`),
  );
  return holds(
    fc.array(piece, { maxLength: 3 }).map((all) => all.join('')),
    async (text) => {
      expect(substitute(escapePlaceholders(text), cluster)).toBe(text);
      const problems = placeholderProblems(text);
      for (const { message } of problems) expect(message).not.toMatch(accident);
      if (problems.length > 0) return;
      const value = await valueOrRefusal(() => substitute(text, cluster), SubstitutionError);
      // It goes to helm as JSON, which must say the same.
      if (value !== undefined) expect(JSON.parse(JSON.stringify(value))).toEqual(value);
      if (typeof value === 'number') expect(Math.abs(value)).not.toBe(2 ** 53);
    },
  );
});

test.each(['${{ 9007199254740993 }}', '${{ 1.0 / 0.0 }}'])('%s is refused, not rounded or made null', (text) => {
  expect(() => substitute(text, { name: 'a', labels: {} })).toThrow('JSON cannot hold the number');
});

function parseTemplated(text) {
  try {
    return documentsOf(evaluateTemplate(text, { assumptions: new Assumptions() }));
  } catch (error) {
    throw error instanceof UnsupportedAction || error instanceof TemplateError ? new Error(error.message) : error;
  }
}

test.each([
  ['{{ "\\x41" }}', 'escapes are not supported'],
  [`{{${' '.repeat(100_000)}`, 'never closed'],
  ['{{ a '.repeat(100_000), 'never closed'],
])('a template that cannot be converted says why, case %#', (text, cause) => {
  expect(() => parseTemplated(text)).toThrow(cause);
});

test('templates of Sveltos', () => {
  const action = textOf(
    '.Cluster.metadata.name',
    'index .Cluster.metadata.labels ',
    '"a"',
    '"\\x41"',
    '"',
    '`',
    ' | ',
    'quote ',
    'default ',
    '-',
    '/*',
    '*/',
  );
  const piece = fc.oneof(
    textOf('a', '$', '{{', '}}', '"', ': '),
    action.map((each) => `{{ ${each} }}`),
  );
  return holds(fc.array(piece, { maxLength: 3 }), async (pieces) => {
    const documents = await valueOrRefusal(() => parseTemplated(`key: ${pieces.join('')}`), Error);
    expect(placeholderProblems(documents)).toEqual([]);
  });
});

const pathsIn = (value) =>
  typeof value === 'object'
    ? Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((rest) => [key, ...rest])])
    : [];

/** A sound file, as JSON, with one part left out or replaced. */
const damaged = (sound) =>
  fc
    .tuple(
      fc.constantFrom(...pathsIn(sound)),
      fc.oneof(
        fc.constantFrom(undefined, null, '', 0, -1, true, [], [null], {}, { toString: 1 }),
        textOf('a', '{{', '/', '*', '1', 'h', '.'),
      ),
    )
    .map(([path, replacement]) => {
      const copy = structuredClone(sound);
      path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)] = replacement;
      return copy;
    });
const inputOf = (value) => fromStdin(JSON.stringify(value));

test('stage files of GKE', async () => {
  const sound = [
    {
      stage: { 'fleet-projects': ['projects/a'], 'label-selector': "resource.labels.a == 'b'", 'soak-duration': '2d' },
    },
    { stage: { 'fleet-projects': ['projects/a'], 'soak-duration': '60s' } },
  ];
  expect((await importGke(inputOf(sound))).items).toHaveLength(1);
  await holds(damaged(sound), (file) => valueOrRefusal(() => importGke(inputOf(file))), scale);
});

test('resources of Sveltos', async () => {
  const chart = {
    repositoryURL: 'https://example.com',
    repositoryName: 'a',
    chartName: 'a/a',
    chartVersion: '1.0.0',
    releaseName: 'a',
    releaseNamespace: 'a',
  };
  const profileSpec = {
    syncMode: 'Continuous',
    helmCharts: [{ ...chart, values: 'a: {{ .Cluster.metadata.name }}', options: { timeout: '5m' } }],
    policyRefs: [{ kind: 'ConfigMap', name: 'c', namespace: 'n' }],
  };
  const clusterSelector = { matchLabels: { a: 'b' } };
  const of = (apiVersion, kind, name, rest) => ({ apiVersion, kind, metadata: { name, namespace: 'n' }, ...rest });
  const config = 'config.projectsveltos.io/v1beta1';
  const items = [
    of(config, 'ClusterProfile', 'a', {
      spec: { ...profileSpec, clusterSelector, dependsOn: ['b'], maxUpdate: '30%' },
    }),
    of(config, 'ClusterPromotion', 'b', {
      spec: {
        profileSpec: structuredClone(profileSpec),
        stages: [{ name: 'dev', clusterSelector, trigger: { auto: { delay: '1h' } } }],
      },
    }),
    of('lib.projectsveltos.io/v1beta1', 'SveltosCluster', 'c', {
      spec: { activeWindow: { from: '0 20 * * 5', to: '0 7 * * 1' } },
    }),
    of('v1', 'ConfigMap', 'c', { data: { 'a.yaml': '{apiVersion: v1, kind: Namespace, metadata: {name: a}}' } }),
  ];
  const sound = { kind: 'List', items };
  expect((await loadSource(inputOf(sound))).problems).toEqual([]);
  await holds(
    damaged(sound),
    async (file) => {
      const { problems, resources } = await loadSource(inputOf(file));
      expect(problems.length + resources.length).toBeGreaterThan(0);
      for (const { message } of problems) expect(message).not.toMatch(accident);
    },
    Math.ceil(scale / 5),
  );
});
