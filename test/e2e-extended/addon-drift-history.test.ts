import { expect, test } from 'vitest';
import { addonWorkspace, secret } from '../support/addon/addon.ts';
import { startReplica } from '../support/cli/replica.ts';

const context = 'int-1';

test('each drift is recorded once, with its fields and their manager, and so is its end', async () => {
  const app = addonWorkspace({ clusters: [context] });
  const { namespace } = app;
  app.writeChart('1.0.0', { files: { 'templates/more.yaml': [secret('login', { password: 'hush' })] } });
  const manifests = [{ inline: app.configMap('settings', { level: 'info' }) }];
  app.writeAddon({}, { manifests });
  await app.expecting(0, 'run -f fleet');
  const patch = (object, body, ...flags) =>
    app.kubectl(context, ['patch', object, `--patch=${JSON.stringify(body)}`, ...flags]);
  const drifts = async () =>
    (await app.json('history')).events
      .filter(({ action }) => action.startsWith('Drift'))
      .map(({ action, cluster, reason }) => `${action} ${cluster} ${reason}`);
  const expected = [];
  const expectNext = (...events) => {
    expected.push(...events.map(([action, reason]) => `${action} ${context} ${reason}`));
    return expect.poll(drifts, { timeout: 60_000 }).toEqual(expected);
  };
  const [settings, login] = [`ConfigMap ${namespace}/settings`, `Secret ${namespace}/login`];
  const edited = ['DriftDetected', `${settings} was edited by kubectl-patch at /data/level.`];

  const first = await startReplica(app);
  await patch('configmap/settings', { data: { level: 'debug' } });
  await expectNext(edited);
  await first.end('SIGTERM');

  const second = await startReplica(app);
  await patch('secret/login', { stringData: { password: 'stolen' } }, '--field-manager=rotator');
  await expectNext(['DriftDetected', `${login} was edited by rotator at /data/password.`]);
  await patch('configmap/settings', { data: { level: 'info' } });
  await expectNext(['DriftEnded', `The drift of ${settings} has ended without a repair by Sluice.`]);
  await app.expecting(0, `retry addon/app --cluster ${context}`);
  await expectNext(['DriftRepaired', `Sluice has restored ${login}.`]);

  app.writeAddon({}, { manifests, drift: 'Correct' });
  await app.expecting(0, 'apply -f fleet');
  for (const level of ['debug', 'trace']) {
    await patch('configmap/settings', { data: { level } });
    await expectNext(edited, ['DriftRepaired', `Sluice has restored ${settings}.`]);
  }
  await app.helm(context, ['uninstall', 'app', '--no-hooks']);
  await expect.poll(async () => (await drifts()).at(-1)).toMatch(/^DriftRepaired .*Release /);
  expect(await drifts()).toContain(`DriftDetected ${context} Release ${namespace}/app was uninstalled outside Sluice.`);
  await second.end('SIGTERM');
  const values = ['hush', 'stolen'].flatMap((value) => [value, btoa(value)]);
  expect(JSON.stringify(await app.json('history --all'))).not.toMatch(new RegExp(values.join('|')));
});
