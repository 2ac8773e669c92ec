import { expect, test } from 'vitest';
import { earlierRevisionsOf } from '../../../src/controller/revisions/earlier.ts';
import { releaseAtStep } from '../../../src/helm/release/steps/available.ts';
import { planVersionSteps } from '../../../src/helm/release/steps/plan.ts';
import { resolveVersionSteps } from '../../../src/helm/release/steps/resolve.ts';

const day = 86_400_000;
const chart = (version) => ({ name: 'app', version, content: version });
const cluster = { name: 'dev-1', labels: {} };

const release = (version, more = {}) => ({
  name: 'app',
  namespace: 'ns',
  chart: chart(version),
  values: { for: version },
  overrides: [],
  valuesFrom: [],
  ...more,
});

const revision = (number, version, outcome = 'Passed', more = {}) => ({
  revision: number,
  outcome,
  releases: [release(version, more)],
});

/** Resolves a revision for one cluster that cannot be read. `published` has the newest version first. */
async function resolve(target, past, { published, spec, ages = {}, ...request } = {}) {
  const services = {
    context: { clock: { now: () => 0 }, connections: { probe: () => Promise.reject(new Error('away')) } },
    signal: new AbortController().signal,
    repositories: { versionsOf: async () => published, publishedAt: async (_, version) => -(ages[version] ?? 9) * day },
    fetch: async ({ chartVersion }) => chart(chartVersion),
  };
  const charts = [{ maxVersionStep: 'Minor', ...(published && { repositoryURL: 'https://example.com' }), ...spec }];
  const all = { charts, field: 'spec.helmCharts', clusters: [cluster], past, ...request };
  return (await resolveVersionSteps([target], all, services))[0];
}

/** Lists the steps, oldest first, each with the version that its values were written for. */
const stepsOf = (resolved) =>
  resolved.steps.list
    .map((step) => `${step.chart.version} ${releaseAtStep(resolved, step, cluster).values.for}`)
    .reverse();

test('a step is what a revision delivered, or else the newest stable patch with the new values', async () => {
  const past = [revision(3, '1.1.2', 'Untried'), revision(2, '1.1.1'), revision(1, '1.0.0')];
  const published = ['1.3.0', '1.2.3-rc.1', '1.2.2', '1.2.1', '1.1.9', '1.0.0'];
  expect(stepsOf(await resolve(release('1.3.0'), past, { published }))).toEqual([
    '1.0.0 1.0.0',
    '1.1.1 1.1.1',
    '1.2.2 1.3.0',
  ]);
});

test('a version that halted is no step, from its revision or from the repository', async () => {
  const past = [revision(2, '1.1.1', 'Stopped'), revision(1, '1.0.0')];
  const stepsWith = async (published) => stepsOf(await resolve(release('1.2.0'), past, { published }));
  expect(await stepsWith(['1.1.1'])).toEqual(['1.0.0 1.0.0']);
  expect(await stepsWith(['1.1.1', '1.1.0'])).toEqual(['1.0.0 1.0.0', '1.1.0 1.2.0']);
});

test('a step outlasts its revision, unless that has been rolled back', async () => {
  const { steps } = await resolve(release('1.2.0'), [revision(2, '1.1.0'), revision(1, '1.0.0')]);
  const third = revision(3, '1.2.0', 'Passed', { steps });
  expect(stepsOf(await resolve(release('1.3.0'), [third]))).toEqual(['1.0.0 1.0.0', '1.1.0 1.1.0', '1.2.0 1.2.0']);
  const rolledBack = [third, revision(2, '1.1.0', 'Stopped')];
  expect(stepsOf(await resolve(release('1.3.0'), rolledBack))).toEqual(['1.0.0 1.0.0', '1.2.0 1.2.0']);
});

test('a step from the repository respects minAge', async () => {
  const options = { published: ['1.1.2', '1.1.1', '1.1.0'], ages: { '1.1.2': 1 }, spec: { follow: { minAge: '3d' } } };
  expect(stepsOf(await resolve(release('1.2.0'), [revision(1, '1.0.0')], options))).toContain('1.1.1 1.2.0');
});

test("the repository's last minors are passed on the way to the next major", async () => {
  const resolved = await resolve(release('2.0.0'), [revision(1, '1.7.0')], { published: ['2.0.0', '1.9.1', '1.8.4'] });
  expect(stepsOf(resolved)).toEqual(['1.7.0 1.7.0', '1.8.4 2.0.0', '1.9.1 2.0.0']);
});

test('a cluster that is pinned ahead passes the version of the others, and a step ignores pins', async () => {
  const pinned = release('1.1.0', { overrides: [{ selector: {}, chart: chart('1.2.0') }] });
  const resolved = await resolve(pinned, [revision(1, '1.0.0')]);
  expect(stepsOf(resolved)).toContain('1.1.0 1.1.0');
  expect(releaseAtStep(resolved, resolved.steps.list[1], cluster).overrides).toEqual([{ selector: {} }]);
});

test("a cluster that cannot have a step's values gets the new ones", async () => {
  const valuesFiles = [{ path: 'other.yaml', files: {} }];
  const resolved = await resolve(release('1.2.0'), [revision(1, '1.1.0', 'Passed', { valuesFiles })]);
  expect(stepsOf(resolved)).toEqual(['1.1.0 1.2.0']);
});

test('follow makes no revision that clusters could not reach', async () => {
  const followed = release('1.2.0', { chart: { ...chart('1.2.0'), requested: { highestTried: '1.2.0' } } });
  const options = { published: ['1.2.0', '1.0.0'], earlier: { kept: [release('1.0.0')], updates: {} } };
  await expect(resolve(followed, [], options)).rejects.toThrow('no step at 1.1.x');
  expect(stepsOf(await resolve(followed, [], { ...options, skipsMissing: true }))).toEqual([]);
  expect(stepsOf(await resolve(followed, [], { ...options, published: ['1.1.0'] }))).toEqual(['1.1.0 1.2.0']);
});

test("a viewer's plan reads no cluster, and starts from the chart that Sluice last wrote", async () => {
  const wanted = await resolve(release('1.3.0'), [revision(3, '1.2.0'), revision(2, '1.1.0'), revision(1, '1.0.0')]);
  const comparison = {
    change: 'addon/app',
    cluster,
    settings: {},
    claimants: [],
    wanted: [wanted],
    applied: [wanted],
    checkpoint: { releases: { 'ns/app': { writes: [{ chart: '1.1.0' }] } } },
  };
  const message = 'Release ns/app goes through 1.2.0 and 1.3.0, and must be healthy at each.';
  expect(await planVersionSteps([comparison], { context: { sealed: {} } })).toEqual({
    findings: [{ severity: 'Info', code: 'VersionSteps', cluster: 'dev-1', message }],
    pathLengths: new Map([['dev-1', 2]]),
  });
});

test('a revision has stopped if it halted, or if a rollback went past it', async () => {
  const passed = { stages: [{ state: 'Done' }] };
  const rollouts = [
    [{}, passed],
    [{ content: undefined }, passed],
    [{}, passed],
    [{}, passed],
    [{ rollback: { to: 3 } }, passed],
    [{}, { ...passed, halt: {} }],
    [{}, undefined],
  ].map(([spec, status], index) => ({ spec: { revision: index + 1, content: 'digest', ...spec }, status }));
  const { stored } = await earlierRevisionsOf(rollouts, { get: async () => Buffer.from('{"content":{}}') });
  expect(stored.map((each) => `${each.revision} ${each.outcome}`)).toEqual([
    '7 Untried',
    '6 Stopped',
    '5 Stopped',
    '4 Stopped',
    '3 Passed',
  ]);
});
