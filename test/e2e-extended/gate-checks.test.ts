import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { gateChecker, member } from '../support/inputs/gates.ts';
import { kubectl, kubectlJson, sandbox, uniqueName } from '../support/sandbox/fleet.ts';
import { startPrometheus } from '../support/servers/prometheus.ts';

describe('a Prometheus gate', () => {
  const awkward = `a"b'c\\d\n.*|(e)`;
  let prometheus;
  beforeAll(async () => {
    prometheus = await startPrometheus();
    await prometheus.expose(
      'errors{cluster="dev-1",route="a"} 0',
      'errors{cluster="dev-1",route="b"} 0.5',
      'errors{cluster="eu.1"} 0',
      'errors{cluster="eu-1"} 7',
      `errors{cluster=${JSON.stringify(awkward)}} 0.25`,
      'mixed{route="a"} NaN',
      'mixed{route="b"} 3',
    );
  });
  afterAll(() => prometheus.stop());
  const ask = (query, condition, cluster) =>
    gateChecker()({ prometheus: { url: prometheus.url, query }, condition }, cluster);

  test.each([
    ['sum(errors{cluster="${{ cluster.name }}"})', 'value < 1', 'Passed', 'value < 1 is true for value 0.5'],
    ['errors{cluster="dev-1"}', 'value < 1', 'Passed', 'and 1 more'],
    ['errors{cluster="dev-1"}', 'value == 0', 'Failed', /value 0.5 of errors\{.*route="b"/],
    ['errors{cluster="dev-1"}', 'labels.route == "b" || 0 == value', 'Passed', 'is true for'],
    ['errors{cluster="dev-1"}', 'value * 100 != 50', 'Failed', 'value 0.5'],
    ['1 + 1', 'value >= 2', 'Passed', 'value 2'],
    ['1 / 0', 'value < 1', 'Failed', 'value +Inf'],
    ['-1 / 0', 'value < 1', 'Passed', 'value -Inf'],
    ['0 / 0', '!(value > 1)', 'Inconclusive', 'NaN'],
    ['mixed', 'value < 5', 'Inconclusive', /NaN of mixed\{.*route="a"/],
    ['mixed', 'value < 1', 'Failed', 'value 3'],
    ['nothing', 'value < 1', 'Inconclusive', 'empty result'],
    ['sum(', 'value < 1', 'Inconclusive', 'parse error'],
    ['errors[1m]', 'value < 1', 'Inconclusive', 'gives a matrix'],
    ['errors', 'labels.absent == "x"', 'Inconclusive', 'cannot be evaluated'],
    ['errors{cluster="${{ cluster.labels.absent }}"}', 'value < 1', 'Inconclusive', 'fails for cluster dev-1'],
  ])('%s with %s is %s', async (query, condition, result, message) => {
    expect(await ask(query, condition)).toEqual({ result, message: expect.stringMatching(asPattern(message)) });
  });
  const asPattern = (text) => (typeof text === 'string' ? text.replaceAll('+', '\\+') : text);

  test.each([
    'errors{cluster="${{ cluster.labels.id }}"}',
    "errors{cluster='${{ cluster.labels.id }}'}",
    'errors{cluster=~"${{ cluster.labels.id }}"}',
    "# the cluster's own\nerrors{job=\"test\", cluster =~ '(${{ cluster.labels.id }})'}",
  ])('a value stays text in %s', async (query) => {
    const labelled = (id) => member('dev-1', { labels: { id } });
    expect(await ask(query, 'value == 0.25', labelled(awkward))).toMatchObject({ result: 'Passed' });
    expect(await ask(query, 'value == 0', labelled('eu.1'))).toMatchObject({ result: 'Passed' });
  });

  test('outside quotes, only a word or a number is placed', async () => {
    const labelled = (id) => member('dev-1', { labels: { id } });
    const query = 'count(${{ cluster.labels.id }})';
    expect(await ask(query, 'value == 5', labelled('errors'))).toMatchObject({ result: 'Passed' });
    expect(await ask(query, 'value == 5', labelled('errors-1'))).toMatchObject({
      result: 'Inconclusive',
      message: expect.stringContaining('only between double or single quotes'),
    });
  });
});

test("the manual's query passes before a first error, fails on errors, and has no data once scraping is dead", async () => {
  const prometheus = await startPrometheus();
  onTestFinished(prometheus.stop);
  const [, example] = /```yaml\n(.*?)```/s.exec(readFileSync('docs/reference/gates.md', 'utf8'));
  const { prometheus: source, condition } = parse(example).gates[0];
  // This Prometheus has one job, whose target has no label for its cluster.
  const query = source.query.replace(/up\{.*\}(?= ==)/, 'up{job="test"}');
  const check = gateChecker();
  const ask = async (text) => (await check({ prometheus: { url: prometheus.url, query: text }, condition })).result;
  const errors = (count) => prometheus.expose(`http_errors_total{cluster="dev-1"} ${count}`);

  await prometheus.expose();
  expect(await ask(query)).toBe('Passed');
  await errors(1);
  await errors(100_000);
  expect(await ask(query)).toBe('Failed');
  await prometheus.stopTarget();
  await expect.poll(() => ask(query)).toBe('Inconclusive');
  expect(await ask('sum(other_errors_total) or vector(0)')).toBe('Passed');
});

async function namespaceIn(context) {
  const namespace = uniqueName('gates');
  await kubectl(context, ['create', 'namespace', namespace]);
  onTestFinished(() => kubectl(context, ['delete', 'namespace', namespace, '--wait=false']));
  return namespace;
}

describe('a CEL gate', () => {
  test('judges every object that matches, and nothing is no proof', async () => {
    const check = gateChecker({ kubeconfig: sandbox.kubeconfig });
    const namespace = await namespaceIn('dev-1');
    for (const [name, state] of [
      ['dev-1', 'good'],
      ['other', 'bad'],
    ]) {
      await kubectl('dev-1', ['-n', namespace, 'create', 'configmap', name, `--from-literal=state=${state}`]);
      await kubectl('dev-1', ['-n', namespace, 'label', 'configmap', name, 'role=probe']);
    }
    const ask = (which, condition = 'object.data.state == "good"') =>
      check({ cel: { apiVersion: 'v1', kind: 'ConfigMap', namespace, ...which }, condition });

    expect(await ask({ name: '${{ cluster.name }}' })).toMatchObject({ result: 'Passed' });
    expect(await ask({ labelSelector: 'role=probe' })).toEqual({
      result: 'Failed',
      message: `object.data.state == "good" is false for ConfigMap ${namespace}/other`,
    });
    for (const [outcome, words] of [
      [await ask({ labelSelector: 'role=none' }), 'the result is empty'],
      [await ask({ name: 'dev-1,metadata.name!=x' }), 'the result is empty'],
      [await ask({ name: 'other' }, 'object.status.ready'), 'No such key: status'],
      [await ask({ apiVersion: 'example.com/v1' }), 'does not serve ConfigMap in example.com/v1'],
    ]) {
      expect(outcome).toEqual({ result: 'Inconclusive', message: expect.stringContaining(words) });
    }
  });

  test('is held, and not failed, by an object that is being deleted', async () => {
    const namespace = await namespaceIn('dev-1');
    const inNamespace = (...args) => kubectl('dev-1', ['-n', namespace, ...args]);
    const setFinalizers = (finalizers) =>
      inNamespace('patch', 'configmap', 'old', '--type=merge', '-p', JSON.stringify({ metadata: { finalizers } }));
    await inNamespace('create', 'configmap', 'old');
    await setFinalizers(['example.com/hold']);
    await inNamespace('delete', 'configmap', 'old', '--wait=false');
    const gate = {
      cel: { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'old' },
      condition: 'has(object.data)',
    };
    const outcome = await gateChecker({ kubeconfig: sandbox.kubeconfig })(gate);
    await setFinalizers(null);
    expect(outcome).toEqual({ result: 'Inconclusive', message: expect.stringContaining('being deleted') });
  });

  test("never quotes a Secret's data", async () => {
    const namespace = await namespaceIn('dev-1');
    await kubectl('dev-1', [
      '-n',
      namespace,
      'create',
      'secret',
      'generic',
      'login',
      '--from-literal=password=hunter2',
    ]);
    const gate = {
      cel: { apiVersion: 'v1', kind: 'Secret', namespace },
      condition: 'object.data[object.data.password] == ""',
    };
    const { result, message } = await gateChecker({ kubeconfig: sandbox.kubeconfig })(gate);
    expect(result).toBe('Inconclusive');
    expect(message).not.toContain(btoa('hunter2'));
  });

  test('reads kinds that have no namespace, and compares their numbers', async () => {
    const condition =
      'object.status.conditions.exists(c, c.type == "Ready" && c.status == "True") && object.status.daemonEndpoints.kubeletEndpoint.Port + 1 == 1';
    const check = gateChecker({ kubeconfig: sandbox.kubeconfig });
    expect(await check({ cel: { apiVersion: 'v1', kind: 'Node' }, condition })).toMatchObject({ result: 'Passed' });
  });

  test('is inconclusive for a cluster that cannot be reached', async () => {
    const check = gateChecker({ kubeconfig: sandbox.kubeconfig });
    const outcome = await check({ cel: { apiVersion: 'v1', kind: 'Node' }, condition: 'true' }, member('absent'));
    expect(outcome).toEqual({ result: 'Inconclusive', message: expect.stringContaining('absent') });
  });
});

describe('a Job gate', () => {
  const smoke = (namespace, { tag = '1', pod, ...spec } = {}) => {
    const container = { name: 'smoke', image: `example.com/smoke:${tag}`, args: ['--cluster=${{ cluster.name }}'] };
    return { job: { namespace, spec: { ...spec, template: { spec: { containers: [container], ...pod } } } } };
  };
  const jobsIn = async (namespace) => (await kubectlJson('dev-1', ['-n', namespace, 'get', 'jobs'])).items;
  // Each call has a checker of its own, as after a restart.
  const check = (...args) => gateChecker({ kubeconfig: sandbox.kubeconfig })(...args);

  test('runs one Job for a run, however often and by whom it is asked', async () => {
    const namespace = await namespaceIn('dev-1');
    const first = await Promise.all([check(smoke(namespace)), check(smoke(namespace))]);
    expect(first.map(({ result }) => result)).toContain('Running');
    await expect.poll(() => check(smoke(namespace))).toMatchObject({ result: 'Passed' });
    expect(await jobsIn(namespace)).toMatchObject([
      {
        spec: { ttlSecondsAfterFinished: 600, template: { spec: { containers: [{ args: ['--cluster=dev-1'] }] } } },
        status: { succeeded: 1 },
      },
    ]);
    expect(await check(smoke(namespace), member(), { id: 'next' })).toMatchObject({ result: 'Running' });
    expect(await jobsIn(namespace)).toHaveLength(2);
  });

  test('fails with its Job', async () => {
    const gate = smoke(await namespaceIn('dev-1'), { tag: 'broken' });
    await expect
      .poll(() => check(gate))
      .toMatchObject({
        result: 'Failed',
        message: expect.stringContaining('backoff limit'),
        failedContainers: [{ container: 'smoke', exitCode: 1 }],
      });
  });

  test('does not fail when its pod is evicted', async () => {
    const namespace = await namespaceIn('dev-1');
    // A pod that waits for a node stays until it is evicted.
    const gate = smoke(namespace, { pod: { nodeSelector: { no: 'node' } } });
    const pods = async () =>
      (await kubectlJson('dev-1', ['-n', namespace, 'get', 'pods'])).items.map(({ metadata }) => metadata.name);
    await check(gate);
    await expect.poll(pods).toHaveLength(1);
    const [name] = await pods();
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
    const path = `/api/v1/namespaces/${namespace}/pods/${name}/eviction`;
    await kubectl('dev-1', ['create', '--raw', path, '-f', '-'], { input: JSON.stringify(eviction) });
    const hasGoneOn = async () =>
      (await pods()).some((each) => each !== name) || (await check(gate)).result === 'Failed';
    await expect.poll(hasGoneOn).toBe(true);
    expect(await check(gate)).toMatchObject({ result: 'Running' });
  });

  test('is inconclusive if its pod never runs', async () => {
    const gate = { ...smoke(await namespaceIn('dev-1'), { pod: { nodeSelector: { no: 'node' } } }), timeout: '1s' };
    await expect
      .poll(() => check(gate))
      .toEqual({
        result: 'Inconclusive',
        message: expect.stringContaining('before its deadline'),
        failedContainers: [],
      });
  });

  test('creates nothing from a misspelt spec, or in a cluster that is only observed', async () => {
    const namespace = await namespaceIn('dev-1');
    expect(await check(smoke(namespace, { backofLimit: 1 }))).toEqual({
      result: 'Inconclusive',
      message: expect.stringContaining('unknown field "spec.backofLimit"'),
    });
    expect(await check(smoke(namespace), member('dev-1', { observeOnly: true }))).toMatchObject({
      result: 'Inconclusive',
    });
    expect(await jobsIn(namespace)).toEqual([]);
  });
});

test('a gate on a Service that the API server cannot reach is inconclusive, whatever its condition', async () => {
  const name = uniqueName('web');
  const gate = { http: { url: `http://${name}.default.svc:8080/healthz`, inCluster: true }, condition: 'status > 0' };
  const check = () => gateChecker({ kubeconfig: sandbox.kubeconfig })(gate);
  expect(await check()).toEqual({ result: 'Inconclusive', message: expect.stringContaining(`"${name}" not found`) });
  await kubectl('dev-1', ['create', 'service', 'clusterip', name, '--tcp=8080']);
  onTestFinished(() => kubectl('dev-1', ['delete', 'service', name]));
  await expect.poll(check).toEqual({ result: 'Inconclusive', message: expect.stringContaining('no endpoints') });
});
