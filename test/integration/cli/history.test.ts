import { expect, test } from 'vitest';
import { systemClock } from '../../../src/system/time/clock.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { apiOn } from '../../support/servers/sluice-api.ts';
import { Simulation } from '../../support/simulation/simulation.ts';

test('history leaves out routine steps and says so, and its flags filter through a server', async () => {
  const simulation = await Simulation.of({
    start: '2020-01-01T00:00:00Z',
    resources: [resource('Fleet', 'retail', {})],
    clusters: ['dev-1', 'ope-1'],
    stages: { dev: {}, ope: {} },
    widget: { version: '1' },
  });
  await simulation.run('1h');
  await simulation.down('0s');
  const { url, tokens } = await apiOn({ ...simulation.runtime, actor: 'ana', clock: systemClock });
  const env = { SLUICE_SERVER: url, SLUICE_TOKEN: tokens.viewer, SLUICE_STATE: '' };
  const { expecting } = workspace();
  const history = async (flags) => (await expecting(0, `history ${flags}`, { env })).stdout;

  const usual = await history('--until 2020-01-01');
  expect(usual).toMatch(/RolloutDone.*\n\nRoutine steps are left out\. To see them, add --all/);
  expect(usual).not.toMatch(/ClusterDone|TokenCreated/);
  expect(await history('widget/w --all --limit 4')).toMatch(/ClusterDone.*These are the newest 4 events\./s);
  expect((await history('--cluster dev-1 --actor sluice')).match(/Cluster(Started|Done) +widget\/w #1 +\S+/g)).toEqual([
    expect.stringMatching(/^ClusterStarted .* dev-1$/),
    expect.stringMatching(/^ClusterDone .* dev-1$/),
  ]);
  expect(await history('--cluster dev-1 --since 1h')).toBe('No event matches.');
});
