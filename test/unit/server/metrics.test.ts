import { expect, test } from 'vitest';
import { metricsOn } from '../../support/servers/sluice-metrics.ts';
import { Simulation } from '../../support/simulation/simulation.ts';

async function scraped(count) {
  const clusters = ['ope-1', ...Array.from({ length: count }, (_, index) => `dev-${index}`)];
  const stages = { dev: {}, ope: { approval: true } };
  const simulation = await Simulation.of({ clusters, stages, widget: { version: 's3cr3t' } });
  const url = await metricsOn(simulation.runtime);
  await simulation.run('10m');
  const scrape = async () =>
    (await (await fetch(`${url}/metrics`)).text()).split('\n').filter((line) => /^\w/.test(line));
  return { simulation, scrape };
}

test.for([1, 8])('%i clusters make 11 series and 26 for the change, which go when it does', async (count) => {
  const { simulation, scrape } = await scraped(count);
  await expect
    .poll(async () => (await scrape()).filter((line) => !line.endsWith(' 0')))
    .toEqual([
      'sluice_clusters_owned 1',
      `sluice_clusters ${count + 1}`,
      'sluice_rollouts{change="widget/w",state="Progressing"} 1',
      'sluice_deliveries{change="widget/w",state="Waiting"} 1',
      `sluice_deliveries{change="widget/w",state="Done"} ${count}`,
      'sluice_stages_awaiting_approval{change="widget/w"} 1',
    ]);
  expect(await scrape()).toHaveLength(11 + 26);
  await simulation.delete('Widget', 'w');
  await simulation.run('10m');
  await expect.poll(scrape).toHaveLength(11);
});
