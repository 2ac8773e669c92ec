import { expect, test } from 'vitest';
import { startReplica } from '../../support/cli/replica.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { whileInstalling } from '../../support/guard/loopback-only.js';
import { clientPrograms } from '../../support/sandbox/programs.ts';
import { link, servedRepository } from '../../support/sources/repository.ts';

const { helm4 } = await whileInstalling(clientPrograms);
const chartAt = (version) => ({ 'deploy/chart/Chart.yaml': { apiVersion: 'v2', name: 'app', version } });

async function withChartInGit() {
  const space = workspace({ SLUICE_HELM: helm4 });
  const repository = await servedRepository();
  const first = await repository.commit({
    ...chartAt('1.0.0'),
    'deploy/chart/.helmignore': 'outside',
    'deploy/chart/outside': link('/etc'),
  });
  await repository.git('tag', 'stable');
  function write(git, chart = {}) {
    const helmCharts = [
      {
        releaseName: 'app',
        releaseNamespace: 'app',
        git: { url: repository.url, path: 'deploy/chart', ...git },
        ...chart,
      },
    ];
    space.write('addon.yaml', resource('Addon', 'app', { clusterSelector: {}, helmCharts }));
  }
  async function apply(exitCode, ...args) {
    write(...args);
    return (await space.expecting(exitCode, 'apply -f addon.yaml')).stderr;
  }
  return { space, repository, first, write, apply };
}

test('a chart comes from a tag or commit, and stays as it is until git is edited', async () => {
  const { space, repository, first, apply } = await withChartInGit();
  await apply(0, { tag: 'stable' });
  const second = await repository.commit(chartAt('2.0.0'));
  await repository.git('tag', '--force', 'stable');
  await apply(0, { tag: 'stable' }, { values: { replicas: 2 } });
  await apply(0, { commit: second });
  const pinned = {
    selector: { matchLabels: { tier: 'old' } },
    git: { url: repository.url, commit: first, path: 'deploy/chart' },
  };
  await apply(0, { commit: second }, { overrides: [pinned] });
  const { revisions } = await space.json('history');
  expect(revisions.map(({ summary }) => summary)).toEqual(['app-1.0.0', 'app-1.0.0', 'app-2.0.0', 'app-2.0.0']);
});

test('a chart that cannot be fetched is refused with its cause', async () => {
  const { repository, apply } = await withChartInGit();
  expect(await apply(2, {})).toContain('needs exactly one of tag and commit');
  expect(await apply(2, { tag: 'stable', url: 'file:///srv/charts' })).toContain('must start with https:// or ssh://');
  expect(await apply(2, { tag: 'stable', secretRef: { name: 'absent' } })).toContain('there is no Secret "absent"');
  expect(await apply(2, { tag: 'v9' })).toMatch(/addon\.yaml:\d+.*has no tag "v9"/);
  expect(await apply(2, { tag: 'stable', path: 'deploy' })).toContain('deploy/Chart.yaml: no such file or directory');
  const commit = await repository.commit({ 'deploy/chart/.helmignore': null });
  expect(await apply(2, { commit })).toContain('does not lead to a file of the repository');
});

test("a viewer's plan contacts only a Git repository that an applied change uses", async () => {
  const { space, write, apply } = await withChartInGit();
  const cluster = resource('Cluster', 'dev-1', { connection: { context: 'dev-1' } });
  await space.expecting(0, ['apply', '-f', space.write('cluster.yaml', cluster)]);
  const { token } = await space.json('token create reviewer --role viewer');
  const { url } = await startReplica(space);
  const plan = async () =>
    (await space.sluice(`plan -f addon.yaml --server ${url}`, { env: { SLUICE_TOKEN: token } })).all;
  write({ tag: 'stable' });
  expect(await plan()).toContain("a viewer's plan may only use a repository that an applied change uses");
  await apply(0, { tag: 'stable' });
  write({ tag: 'v9' });
  expect(await plan()).toContain('has no tag "v9"');
});
