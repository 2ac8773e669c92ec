import { expect, test } from 'vitest';
import { addonWorkspace, failingJob } from '../support/addon/addon.ts';
import { chartRepository, packChart } from '../support/servers/chart-servers.ts';

/** Returns a workspace whose addon has `maxVersionStep: Minor`, and whose repository has these versions. */
async function stepping(versions, clusters = ['dev-1']) {
  const app = addonWorkspace({ clusters });
  const source = await chartRepository();
  const publish = async (version, chart = {}) =>
    source.publish(version, await packChart(app.writeChart(version, chart)));
  for (const version of versions) await publish(version);
  const write = (chartVersion, chart = {}, spec = {}) =>
    app.writeAddon({ repositoryURL: source.url, chartVersion, maxVersionStep: 'Minor', ...chart }, spec);
  const versionsOn = async (cluster) => (await app.history(cluster)).map((each) => each.split(' ')[0]);
  return { app, source, publish, write, versionsOn };
}

async function stepFindings(app, flags = '') {
  const { findings } = JSON.parse((await app.sluice(`plan -f fleet -o json ${flags}`.trim())).stdout);
  return findings
    .filter(({ code }) => code.startsWith('VersionStep'))
    .map(({ severity, cluster, message }) => `${severity} ${cluster}: ${message.replace(app.namespace, 'ns')}`);
}

test('a cluster that was paused over three revisions gets each of them, with the values of each', async () => {
  const { app, versionsOn } = await stepping([], ['dev-1', 'ope-1']);
  const deliver = (version, exitCode) => {
    app.writeChart(version);
    app.writeAddon({ maxVersionStep: 'Minor', values: { note: `for ${version}` } });
    return app.expecting(exitCode, 'run -f fleet');
  };
  await deliver('1.0.0', 0);
  await app.expecting(0, 'cluster pause ope-1');
  for (const version of ['1.1.0', '1.2.0', '1.3.0']) await deliver(version, 3);
  const path = ['Info ope-1: Release ns/app goes through 1.1.0, 1.2.0 and 1.3.0, and must be healthy at each.'];
  expect(await stepFindings(app)).toEqual(path);
  expect(await stepFindings(app, '--offline')).toEqual(path);

  await app.expecting(0, 'cluster resume ope-1');
  await app.expecting(0, 'run -f fleet');
  expect(await versionsOn('ope-1')).toEqual(['1.0.0', '1.1.0', '1.2.0', '1.3.0']);
  const values = await app.helm('ope-1', ['get', 'values', 'app', '--revision=2', '-o', 'json']);
  expect(JSON.parse(values.stdout)).toEqual({ note: 'for 1.1.0' });
});

test('a missing step stalls before any write, and an edit then takes the newest patches from the repository', async () => {
  const { app, publish, write, versionsOn } = await stepping(['1.0.0', '1.1.0', '1.1.4', '1.1.5-rc.1', '1.3.0']);
  write('1.0.0', { maxVersionStep: undefined });
  await app.expecting(0, 'run -f fleet');
  write('1.0.0');
  await app.expecting(0, 'run -f fleet');

  write('1.3.0', {}, { manifests: [{ inline: app.configMap('early') }] });
  expect(await stepFindings(app)).toEqual([expect.stringMatching(/^Blocker dev-1: .* has no step at 1\.2\.x\./)]);
  await app.expecting(3, 'run -f fleet');
  expect(await app.clusterStatus('dev-1')).toMatchObject({ reason: 'VersionStepMissing' });
  expect(await versionsOn('dev-1')).toEqual(['1.0.0']);
  expect(await app.exists('dev-1', 'configmap/early')).toBe(false);

  await publish('1.2.1');
  write('1.3.0', { values: { note: 'edited' } });
  const { rollouts } = await app.json('plan -f fleet --assume 1h');
  const [{ start, end }] = rollouts.at(-1).stages[0].clusters;
  expect(Date.parse(end) - Date.parse(start)).toBe(3 * 3_600_000);
  await app.expecting(0, 'run -f fleet');
  expect(await versionsOn('dev-1')).toEqual(['1.0.0', '1.1.4', '1.2.1', '1.3.0']);
});

test('a failure in mid-path takes an adopted release back down, one minor at a time', async () => {
  const { app, source, publish, write, versionsOn } = await stepping(['1.0.0', '1.1.0', '1.3.0']);
  await publish('1.2.0', { files: failingJob });
  await app.helm('dev-1', ['install', 'app', `${source.url}/app-1.0.0.tgz`, '--create-namespace']);
  write('1.3.0');
  const { stdout } = await app.expecting(1, 'run -f fleet');
  expect(stdout).toContain('At the step 1.2.0, on the way to 1.3.0.');
  expect(await versionsOn('dev-1')).toEqual(['1.0.0', '1.1.0', '1.2.0', '1.1.0', '1.0.0']);
  expect(await app.tag('dev-1')).toBe('1.0.0');
});
