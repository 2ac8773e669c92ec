import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fleetType } from '../../src/model/resources/fleet.ts';
import { SqliteStore } from '../../src/store/sqlite/store.ts';
import { systemClock } from '../../src/system/time/clock.ts';
import { toYaml } from '../../src/yaml/index.ts';
import { addonWorkspace, secret } from '../support/addon/addon.ts';
import { startReplica } from '../support/cli/replica.ts';
import { resource } from '../support/cli/workspace.ts';
import { ageKey } from '../support/inputs/sops.ts';
import { packChart } from '../support/servers/chart-servers.ts';
import { chartRegistry } from '../support/servers/registry.ts';
import { startGitea } from '../support/sources/gitea.ts';
import { writeFiles } from '../support/sources/repository.ts';

const clusters = ['dev-1', 'int-1', 'ope-1'];

test('a push to Gitea rolls through three clusters and turns green, and no mishap on the way does harm', {
  timeout: 600_000,
}, async () => {
  const app = addonWorkspace({ clusters });
  const [gitea, registry, key] = [await startGitea(), await chartRegistry(), await ageKey()];
  for (const version of ['1.0.0', '2.0.0']) await registry.publish(version, await packChart(app.writeChart(version)));
  const root = join(app.root, 'fleet');
  const { push, git } = await gitea.workingCopy(root);
  async function pushRelease(chartVersion, password) {
    const valuesFrom = [{ secretRef: { name: 'db', key: 'password' }, targetPath: 'shown.password' }];
    app.writeAddon({ repositoryURL: registry.url, plainHTTP: true, chartVersion, valuesFrom });
    const encrypted = await key.encrypt(toYaml(secret('db', { password })), 'yaml', '--encrypted-regex=^stringData$');
    return push({ 'db.enc.yaml': encrypted }, `Release ${chartVersion}`);
  }
  const running = () =>
    Promise.all(clusters.map(async (name) => `${await app.tag(name)} ${(await app.shown(name)).password}`));
  const everywhere = (text) => clusters.map(() => text);
  const sourceStatus = async () => (await app.json('get source platform')).status;

  const login = { secretRef: { name: 'git-login' } };
  const setUp = [
    secret('git-login', { username: 'platform', password: gitea.token, 'ca.crt': gitea.ca }),
    secret('git-hook', { token: 'hook-secret' }),
    secret('sops-keys', { 'team.agekey': key.identity }),
    resource('Source', 'platform', {
      git: { url: gitea.url, ...login },
      // Within this test, only a webhook, a start or `source sync` causes a read.
      interval: '24h',
      prune: true,
      decryption: { secretRef: { name: 'sops-keys' } },
      webhook: { secretRef: { name: 'git-hook' } },
      commitStatus: { provider: 'gitea', ...login },
    }),
  ];
  await app.expecting(0, ['apply', '-f', app.write('source.yaml', ...setUp)]);
  const options = { env: { SLUICE_SOPS: key.env.SLUICE_SOPS } };
  let replica = await startReplica(app, [], options);
  await expect.poll(sourceStatus).toMatchObject({ reason: 'FetchFailed' });
  const config = { url: `${replica.url}/api/v1/sources/platform/webhook`, content_type: 'json', secret: 'hook-secret' };
  await gitea.api('POST', 'repos/platform/fleet/hooks', { type: 'gitea', active: true, events: ['push'], config });

  app.writeSequence({ ope: { approval: true } });
  const first = await pushRelease('1.0.0', 'hunter-one');
  const descriptionsOf = async (commit) => (await gitea.statusesOf(commit)).map(({ description }) => description);
  await expect.poll(() => descriptionsOf(first)).toContain('Waiting for approval');
  expect([await gitea.stateOf(first), await app.history('int-1'), await app.history('ope-1')]).toEqual([
    'pending',
    ['1.0.0 deployed'],
    [],
  ]);
  await app.expecting(0, 'approve addon/app --stage ope');
  await expect.poll(() => gitea.stateOf(first)).toBe('success');
  expect(await running()).toEqual(everywhere('1.0.0 hunter-one'));
  const passed = (await gitea.statusesOf(first)).filter(({ description }) => description === 'Passed');
  expect(passed.map(({ context }) => context)).toEqual(
    ['dev', 'int', 'ope'].map((stage) => `sluice/addon/app/${stage}`),
  );
  expect((await app.expecting(0, 'status')).stdout).toContain(
    `Commit ${first.slice(0, 7)} "Release 1.0.0" by Platform Team`,
  );
  const writes = () => clusters.flatMap((name) => app.ownWrites(name));
  const writesAtRest = writes();

  const broken = await push({ 'addon.yaml': null, 'clusters.yaml': 'kind: [' }, 'Break the fleet');
  await expect.poll(() => gitea.stateOf(broken)).toBe('failure');
  expect(await descriptionsOf(broken)).toEqual([expect.stringMatching(/^clusters\.yaml:\d/)]);

  await git('reset', '--hard', first);
  const rewritten = await push({}, 'Release 1.0.0, reworded', '--amend');
  await expect.poll(sourceStatus).toMatchObject({ state: 'Ready', applied: { id: rewritten } });

  await gitea.stop();
  expect((await app.expecting(1, 'source sync platform')).stdout).toContain(`Cannot read ${gitea.url}`);
  await gitea.start();
  const { token } = await app.json('token create ci --role operator');
  await app.expecting(0, `source sync platform --server ${replica.url}`, { env: { SLUICE_TOKEN: token } });
  expect(writes()).toEqual(writesAtRest);

  // This commit has a new password, then many resources, and then the chart that the password is for.
  app.writeSequence();
  writeFiles(root, {
    'fleets.yaml': Array.from({ length: 1000 }, (_, index) => resource('Fleet', `fleet-${index}`, {})),
  });
  const firstLog = replica.log;
  const killed = killWhenStoreHas(app, replica, 'fleet-0');
  const second = await pushRelease('2.0.0', 'hunter-two');
  await killed;
  expect((await sourceStatus()).applying.id).toBe(second);
  await gitea.stop();
  expect((await app.expecting(1, 'run', options)).all).toContain('has applied only part of commit');
  expect(writes()).toEqual(writesAtRest);

  await gitea.start();
  replica = await startReplica(app, [], options);
  await expect.poll(() => gitea.stateOf(second)).toBe('success');
  expect(await running()).toEqual(everywhere('2.0.0 hunter-two'));
  expect(await app.history('dev-1')).toEqual(['1.0.0 superseded', '2.0.0 deployed']);
  expect(await replica.end('SIGTERM')).toBe(0);

  await app.expecting(0, 'rollback addon/app');
  expect((await app.expecting(0, 'run -f source.yaml', options)).stderr).toContain('The fleet differs from Git');
  expect(await running()).toEqual(everywhere('1.0.0 hunter-one'));

  const shown = JSON.stringify([firstLog(), replica.log(), await app.json('history --all'), await app.json('export')]);
  for (const text of ['hunter-', gitea.token, key.identity]) expect(shown).not.toContain(text);
  expect(readdirSync(join(app.root, '.sluice')).filter((name) => name.startsWith('scratch'))).toEqual([]);
});

/** Sends SIGKILL as soon as the state has a Fleet of that name. */
async function killWhenStoreHas(app, replica, name) {
  const store = SqliteStore.open(join(app.root, '.sluice'), systemClock);
  await expect.poll(() => store.get(fleetType, name), { interval: 1 }).toBeDefined();
  await replica.end('SIGKILL');
  await store.close();
}
