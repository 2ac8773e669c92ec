import { expect, test } from 'vitest';
import { addonWorkspace } from '../support/addon/addon.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';

const { withHubKubeconfig, replicaWithWebhook, renderFleet, expectApplied, until } = hubSuite();

test('a hub keeps how a revision ended, and reports a broken, deleted or switched-off addon as such', async () => {
  const app = addonWorkspace();
  const sluice = async (command) => (await app.expecting(0, `${command} --hub admin`, withHubKubeconfig())).stdout;
  const deliver = async (version, tag) => {
    app.writeChart(version, { tag });
    await expectApplied(await renderFleet(app), '--server-side');
  };
  const expectWhy = (text) => expect.poll(() => sluice('why dev-1'), { interval: 500 }).toMatch(text);
  app.writeAddon({}, { timeout: '20s' });
  const leader = await replicaWithWebhook(app);
  await deliver('1.0.0', 'broken');
  await until('addon/app', 'jsonpath={.status.state}=Halted');
  app.writeAddon();
  await deliver('2.0.0');
  await until('addon/app', 'condition=Ready');
  const [{ ending }] = JSON.parse(await sluice('history addon/app -o json')).revisions;
  expect(ending.message).toMatch(
    /^Halted in stage dev\. It failed on dev-1: .*Deployment.* Superseded by revision 2\.$/s,
  );

  await app.kubectl('dev-1', ['set', 'image', 'deployment/app', '*=example.com/app:broken']);
  await expectWhy(/dev-1 is Unhealthy in stage dev/);
  await app.kubectl('dev-1', ['delete', 'deployment/app']);
  await expectWhy(/dev-1 is Unhealthy in stage dev.*Deployment \S+ (was deleted|does not exist|is missing)/s);
  expect(await sluice('status')).toMatch(/Done, but unhealthy on 1 cluster.*dev-1 +Unhealthy/s);

  await sluice('cluster disable-addon dev-1 app');
  await expectWhy(/dev-1 is Disabled in stage dev, not installed/);
  expect(await app.history('dev-1')).toEqual([]);

  await leader.end('SIGTERM');
  expect((await app.expecting(0, 'status --hub admin', withHubKubeconfig())).stderr).toContain('may be out of date');
});
