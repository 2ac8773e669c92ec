// Counts the mistakes that the warnings of ignored values find, and prints every other warning for a reader to judge.
import { createHash } from 'node:crypto';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defaultValues } from '../../../src/helm/chart.ts';
import { keysOfChart } from '../../../src/helm/release/values/chart-keys.ts';
import { unknownKeys } from '../../../src/helm/release/values/key-tree.ts';
import { formatPath } from '../../../src/model/reporting/wording.ts';
import { isMapping, mergeMappings } from '../../../src/model/values/merge.ts';
import { readArchive } from '../../../src/system/files/file-set.ts';
import { parseAllYaml } from '../../../src/yaml/index.ts';
import { trialsIn } from './folder.ts';
import { valuesChecker } from './values-checker.ts';

/** With this, a chart whose schema refuses unknown keys is measured like any other. */
const options = { skipSchemaValidation: true };

const valuesIn = (path) => (path ? mergeMappings(parseAllYaml(readFileSync(path, 'utf8'))) : {});
const nested = (path, value) => path.reduceRight((inner, key) => ({ [key]: inner }), value);
const defaultsOf = (chart) => defaultValues(chart)._internal_defaults_do_not_set ?? defaultValues(chart);
const leavesOf = (value, path = []) =>
  isMapping(value) ? Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key])) : [path];

const renamed = (rename) => (path) => [...path.slice(0, -1), rename(path.at(-1))];
const mistakes = {
  'missing letter': renamed((key) => key.slice(0, 2) + key.slice(3)),
  'swapped letters': renamed((key) => key[0] + key[2] + key[1] + key.slice(3)),
  'wrong case': renamed((key) => (/[A-Z]/.test(key) ? key.toLowerCase() : key[0].toUpperCase() + key.slice(1))),
  'missing level': (path) => path.toSpliced(-2, 1),
};

/** Returns five mistakes of each kind, in keys of values.yaml that a hash picks. */
function plantedIn(defaults) {
  const leaves = leavesOf(defaults);
  const taken = new Set(leaves.flatMap((path) => path.map((_, at) => formatPath(path.slice(0, at + 1)))));
  return Object.entries(mistakes).flatMap(([kind, spoil]) => {
    const rank = (path) => createHash('sha256').update(`${kind} ${path}`).digest('hex');
    const planted = [];
    for (const meant of leaves.toSorted((a, b) => rank(a).localeCompare(rank(b)))) {
      const written = spoil(meant);
      if (meant.at(-1).length < 4 || written.length === 0 || planted.length === 5 || taken.has(formatPath(written)))
        continue;
      taken.add(formatPath(written));
      planted.push({ kind, meant, written });
    }
    return planted;
  });
}

/** Returns the keys that values.yaml has only as comments, such as `# replicas: 2`, placed by their indentation. */
function commentedKeysIn(chart) {
  const open = [];
  const paths = [];
  // Comments under an empty default are examples of its contents, and those between @schema lines are not values.
  const text = chart
    .get('values.yaml')
    .toString()
    .replace(/# @schema\n[\s\S]*?# @schema\n/g, '')
    .replace(/(: (?:\{\}|\[\])\n)(?: *#.*\n)+/g, '$1');
  for (const line of text.split('\n')) {
    const [, indent, hash, inner, key, value] = /^( *)(# ?)?( *)([a-z][\w-]*):( \S+)?$/.exec(line) ?? [];
    if (!key || inner.length > 0 || (hash && /^ https?:/.test(value))) continue;
    while (open.at(-1)?.depth >= indent.length) open.pop();
    if (hash) paths.push([...open.map((each) => each.key), key].filter((each) => !each.startsWith('_')));
    else open.push({ key, depth: indent.length });
  }
  return paths;
}

export async function measureIgnoredValues(folder, only) {
  const scratch = mkdtempSync(join(tmpdir(), 'sluice-values-'));
  const check = valuesChecker(scratch, process.env);
  const counts = {};
  const count = (name, number = 1) => Object.assign(counts, { [name]: (counts[name] ?? 0) + number });
  const report = async (title, subject, { chart, values, before }) => {
    const { messages, runs } = await check(chart, values, { options, before });
    // Only a failure ends the check after one run.
    count(`${title}: sets with suspects that do not render`, runs === 1 ? 1 : 0);
    count(`${title}: sets of values`);
    count(`${title}: keys`, leavesOf(values).length);
    count(`${title}: warnings`, messages.length);
    for (const message of messages) console.log(`${title} (${subject}): ${message}`);
  };
  const plant = async (name, chart, needed) => {
    const planted = plantedIn(defaultsOf(chart));
    const values = mergeMappings([needed, ...planted.map(({ written }) => nested(written, 'planted'))]);
    const { messages } = await check(chart, values, { options });
    for (const { kind, meant, written } of planted) {
      const message = messages.find((each) => each.includes(` value ${formatPath(written)}. `));
      const suggested = /Did you mean (.*)\?/.exec(message)?.[1].split(' or ') ?? [];
      if (!message) console.log(`not found (${name}): ${formatPath(written)}`);
      count(`${kind}: planted`);
      count(`${kind}: found`, message ? 1 : 0);
      count(`${kind}: with the right suggestion`, suggested.includes(formatPath(meant)) ? 1 : 0);
    }
  };
  try {
    const { trials } = await trialsIn(folder, only);
    for (const each of new Set(trials.flatMap(({ from, to }) => [from, to ?? from]))) {
      const [chart, needed] = [await readArchive(readFileSync(each.path)), valuesIn(each.values)];
      const samples = each.path.replace(/\.tgz$/, '');
      for (const file of existsSync(samples) ? readdirSync(samples) : [])
        await report('samples', file, { chart, values: valuesIn(join(samples, file)) });
      const trial = trials.findLast(({ name }) => name === each.name);
      if (each !== (trial.to ?? trial.from)) continue;
      await plant(each.name, chart, needed);
      const commented = commentedKeysIn(chart).map((path) => nested(path, 'set'));
      count('commented keys', commented.length);
      // Each suspect is rendered alone, since one value of the wrong type would fail the rendering for all.
      const tree = await keysOfChart(chart, []);
      for (const values of commented.filter((some) => unknownKeys(some, [tree]).length > 0))
        await report('suspects among commented keys', each.name, { chart, values: mergeMappings([values, needed]) });
    }
    for (const { from, to } of trials.filter((trial) => trial.to)) {
      const [before, chart] = await Promise.all([from, to].map(({ path }) => readArchive(readFileSync(path))));
      await report('old defaults', to.name, {
        chart,
        before,
        values: mergeMappings([defaultsOf(before), valuesIn(to.values)]),
      });
    }
  } finally {
    rmSync(scratch, { recursive: true });
  }
  for (const [name, number] of Object.entries(counts).sort()) console.log(`${name}: ${number}`);
}
