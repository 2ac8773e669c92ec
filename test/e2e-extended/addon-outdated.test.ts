import { expect, test } from 'vitest';
import { addonWorkspace, failingJob } from '../support/addon/addon.ts';
import { chartRepository, packChart } from '../support/servers/chart-servers.ts';

test('outdated names the clusters that are behind, and says what follow waits for', async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'int-1', 'ope-1'] });
  const repository = await chartRepository();
  const publish = async (version, chart = {}) =>
    repository.publish(version, await packChart(app.writeChart(version, chart)));
  const overrides = [{ selector: { matchLabels: { environment: 'Int' } }, chartVersion: '1.0.0' }];
  await publish('1.0.0');
  app.writeAddon({ repositoryURL: repository.url, chartVersion: '^1.0.0', follow: {}, overrides });
  await app.expecting(0, 'run -f fleet');
  expect(await app.json('outdated')).toEqual({ charts: [], behind: [], findings: [] });

  await publish('1.1.0');
  app.writeSequence({ ope: { approval: true } });
  await app.expecting(3, 'run -f fleet');
  await publish('1.2.0', { files: failingJob });
  const { charts, behind } = await app.json('outdated');
  expect(charts[0]).toMatchObject({
    current: '1.1.0',
    follow: '1.2.0 waits: the rollout of revision 2 has to end first',
  });
  expect([await app.tag('dev-1'), await app.tag('int-1'), await app.tag('ope-1')]).toEqual(['1.1.0', '1.0.0', '1.0.0']);
  expect(behind).toMatchObject([
    { clusters: ['int-1'], running: '1.0.0', current: '1.1.0', reason: 'VersionPinned' },
    { clusters: ['ope-1'], running: '1.0.0', current: '1.1.0', reason: 'AwaitingApproval' },
  ]);

  await app.expecting(0, 'approve addon/app --stage ope');
  await app.expecting(1, 'run');
  const { stdout } = await app.expecting(0, 'outdated');
  expect(stdout).toContain('1.2.0 is not tried again');
  expect(stdout).toMatch(/1\.0\.0 +1\.1\.0 +VersionPinned +int-1$/);
});
