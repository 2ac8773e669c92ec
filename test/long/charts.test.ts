import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packageRoot } from '../../src/system/process/package.ts';
import { addonWorkspace, claim } from '../support/addon/addon.ts';
import { sandbox } from '../support/sandbox/fleet.ts';

const testCharts = (...args) =>
  execa(process.execPath, ['scripts/test-charts.js', ...args], { cwd: packageRoot, reject: false });

const loadBalancer = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'app' },
  spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
};

test('test:charts takes good and broken charts through their life, and reports a file that is no chart', async () => {
  const app = addonWorkspace();
  const folder = join(app.root, 'packaged');
  const data = claim('data');
  data.spec.storageClassName = undefined;
  async function pack(name, version, tag, files = {}) {
    const chart = app.writeChart(version, {
      files: { ...files, 'Chart.yaml': { apiVersion: 'v2', name, version, appVersion: tag } },
    });
    await execa(sandbox.helm4, ['package', chart, `--destination=${folder}`]);
  }
  await pack('lone', '1.0.0', '1', {
    'templates/cloud.yaml': [loadBalancer, data],
    'templates/required.yaml': '# {{ required "set owner" .Values.owner }}',
  });
  app.write('packaged/lone.values.yaml', { owner: 'team' });
  await pack('worse', '1.9.0', '1');
  await pack('worse', '1.10.0', 'broken');
  app.write('packaged/torn.tgz', 'not an archive');

  const { stdout, exitCode } = await testCharts(folder, '--timeout=15');
  const table = stdout.replaceAll(/ +/g, ' ');
  expect(table).toContain('| lone | 1.0.0 | ok | ok | ok | ok | ok | ok | ok |');
  expect(table).toContain('| worse | 1.9.0 → 1.10.0 | ok | ok | ok | - | halts | ok | ok |');
  expect(table).toContain('The folder has no later version');
  expect(table).toContain('With plain helm too: Deployment worse still has old pods');
  expect(table).toContain('torn.tgz is not a packaged chart');
  expect(exitCode).toBe(2);

  expect(await testCharts(folder, 'lost')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('It has: lone, worse'),
  });
});
