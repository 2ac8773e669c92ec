import { describe, expect, test } from 'vitest';
import { chartOf, valuesChecker } from '../../support/charts/values-checker.ts';
import { startReplica } from '../../support/cli/replica.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { whileInstalling } from '../../support/guard/loopback-only.js';
import { clientPrograms } from '../../support/sandbox/programs.ts';

const { helm4 } = await whileInstalling(clientPrograms);

const configMap = (data) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app\ndata:\n  ${data}\n`;

describe('helm confirms each suspect', () => {
  const check = (data, values, fields) =>
    valuesChecker(workspace().root, { SLUICE_HELM: helm4 })(
      chartOf({ 'templates/a.yaml': configMap(data) }),
      values,
      fields,
    );
  const typo = 'app-1.0.0 does not use the value sise. Did you mean size?';
  const size = 'size: "{{ .Values.size }}"';
  // This template is put together while the chart renders, so reading the chart does not reveal the key.
  const hidden = `${size}\n  b: "{{ tpl (print "{" "{ .Values.hidden }" "}") . }}"`;

  test('in two runs for all clusters, and in none if there is no suspect', async () => {
    const clusters = Array.from({ length: 80 }, (_, n) => `c${n}`);
    expect(await check(size, { size: 1, 'x-anchors': { a: 1 } }, { clusters })).toMatchObject({
      findings: [],
      runs: 0,
    });
    expect(await check(size, { sise: 1 }, { clusters })).toMatchObject({ messages: [typo], runs: 2 });
  });

  test('in three runs if the output is random', async () => {
    const random = `${size}\n  password: x{{ randAlpha 20 }}`;
    expect(await check(random, { sise: 1 })).toMatchObject({ messages: [typo], runs: 3 });
  });

  test('so a key that changes the output is not reported', async () => {
    expect(await check(hidden, { hidden: 1, sise: 1 })).toMatchObject({ messages: [typo] });
  });

  test('in at most 16 runs, however many clusters have suspects of their own', async () => {
    const clusters = Array.from({ length: 30 }, (_, n) => `c${n}`);
    const files = Object.fromEntries(clusters.map((name) => [name, { [name]: 1 }]));
    const { findings, runs } = await check(
      size,
      {},
      { clusters, valuesFiles: [{ path: '${{ cluster.name }}', files }] },
    );
    expect([findings.map(({ cluster }) => cluster), runs]).toEqual([clusters.slice(0, 8), 16]);
  });
});

test("a plan warns of ignored keys from every source, and a viewer's plan of those that it may read", async () => {
  const space = workspace({ SLUICE_HELM: helm4 });
  const writeChart = (version, key) => {
    space.write('fleet/chart/Chart.yaml', { apiVersion: 'v2', name: 'app', version });
    space.write(
      'fleet/chart/templates/a.yaml',
      configMap(`a: "{{ .Values.${key} }} {{ .Values.password }} {{ .Values.zone }}"`),
    );
  };
  const chart = {
    ...{ path: 'chart', releaseName: 'app', releaseNamespace: 'app', values: { replicas: 2 } },
    valuesFiles: [{ path: 'clusters/${{ cluster.name }}.yaml', optional: true }],
    valuesFrom: [
      { secretRef: { name: 'app', key: 'text' }, targetPath: 'pasword' },
      { secretRef: { name: 'app', key: 'values' } },
    ],
  };
  space.write(
    'fleet/all.yaml',
    ...['a', 'b'].map((name) => resource('Cluster', name, { connection: { context: name } })),
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'app' },
      stringData: { text: 'hunter2', values: 'token: hunter3' },
    },
    resource('Addon', 'app', { clusterSelector: {}, helmCharts: [chart] }),
  );
  space.write('fleet/clusters/b.yaml', { Zone: 'eu' });
  const warnings = async (flags = '', env = {}) => {
    const { stdout, all } = await space.expecting(0, `plan -R -f fleet --offline -o json${flags}`, { env });
    expect(all).not.toContain('hunter');
    const found = JSON.parse(stdout).findings.filter(({ code }) => code === 'ValueIgnored');
    return found.map(({ cluster = 'all', message }) => `${cluster}: ${message}`).sort();
  };
  writeChart('1.0.0', 'replicas');
  await space.expecting(0, 'apply -R -f fleet');
  expect(await warnings()).toEqual([]);

  writeChart('2.0.0', 'server.replicas');
  space.write('fleet/chart/values.yaml', { server: { replicas: 1 } });
  const expected = [
    'all: app-2.0.0 does not use the value pasword. Did you mean password?',
    'all: app-2.0.0 does not use the value token. Correct the key, or remove it.',
    'all: app-2.0.0 no longer uses the value replicas, which app-1.0.0 used. Did you mean server.replicas?',
    'b: app-2.0.0 does not use the value Zone. Did you mean zone?',
  ];
  expect(await warnings()).toEqual(expected);

  const { stdout: token } = await space.expecting(0, 'token create job --role=viewer');
  const replica = await startReplica(space, []);
  expect(await warnings(` --server=${replica.url}`, { SLUICE_TOKEN: token })).toEqual(expected.toSpliced(1, 1));
  expect(await replica.end('SIGTERM')).toBe(0);
});
