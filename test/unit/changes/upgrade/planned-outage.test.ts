import { expect, test } from 'vitest';
import { FleetCounters } from '../../../../src/operations/metrics/fleet-counters.ts';
import { collectMetrics } from '../../../../src/operations/metrics/metrics.ts';
import { attention } from '../../../../src/operations/overview/attention.ts';
import { receiver, runAndSend } from '../../../support/servers/receiver.ts';
import { simulateUpgrade } from '../../../support/simulation/upgrades.ts';
import { widgetKind } from '../../../support/simulation/widget.ts';

/** One cluster with a widget on it, on which a control plane's upgrade of 10 minutes can be begun. */
async function fleetWithWidget(stage = {}) {
  const hook = await receiver('hook', { events: ['Stalled', 'Halted', 'Degraded'] });
  const fleet = await simulateUpgrade({ clusters: { a: {} }, stages: { all: stage }, resources: hook.resources });
  fleet.runtime.kinds = [fleet.kind, widgetKind(fleet)];
  fleet.controllerOptions.kinds = fleet.runtime.kinds;
  await fleet.edit({ version: '1' });
  await runAndSend(fleet, '5m');
  return Object.assign(fleet, {
    hook,
    setAnswering(answers) {
      fleet.estates.a.answers = answers;
      fleet.estates.a.wake();
      fleet.clusters.get('a').change({ reachable: answers });
    },
    /** All that would bring a person to look. */
    async alarms() {
      const { cache } = fleet.controller;
      const { unreachable, changes } = await collectMetrics(fleet.runtime, new FleetCounters({ cache, onChange() {} }));
      const needs = (await attention(fleet.runtime)).items.filter(({ need }) => need !== 'NotDriven');
      const shown = JSON.stringify([await fleet.status(), await fleet.store.audit.list({ limit: 1000 })]);
      return [
        ...hook.summaries(),
        ...needs.map(({ need }) => `needs ${need}`),
        ...(unreachable > 0 ? ['metric unreachable'] : []),
        ...changes.flatMap(({ change, blocked }) => (blocked > 0 ? `metric blocked ${change}` : [])),
        ...new Set(shown.match(/Blocked|Stalled|Unreachable|sluice skip/g)),
      ];
    },
  });
}

test('an API server that is away for its own upgrade alarms nobody, about any change', async () => {
  const fleet = await fleetWithWidget({ skipUnavailableAfter: '2m' });
  await fleet.upgradeTo({ version: '1.34.3' });
  await fleet.run('1m');
  fleet.setAnswering(false);
  await fleet.edit({ version: '2' });
  await runAndSend(fleet, '4m');
  await fleet.down('1m');
  await runAndSend(fleet, '3m');

  expect(await fleet.alarms()).toEqual([]);
  expect(fleet.controller.outlook()).toBe('moving');
  const { rollouts } = await fleet.status();
  expect(rollouts.map(({ change, stages: [{ state, clusters }] }) => [change, state, clusters[0].state])).toEqual([
    ['upgrade/k', 'Progressing', 'Working'],
    ['widget/w', 'Progressing', 'Waiting'],
  ]);

  fleet.setAnswering(true);
  await runAndSend(fleet, '1h');
  expect(await fleet.alarms()).toEqual([]);
  expect([fleet.estates.a.pools[0].version, fleet.versions().a]).toEqual(['1.34.3', '2']);
});

test('requests that fail while the API server restarts, though its probe passes, stall nothing', async () => {
  const fleet = await fleetWithWidget();
  await fleet.upgradeTo({ version: '1.34.3' });
  await fleet.run('1m');
  await fleet.edit({ version: '2' });
  fleet.clusters.get('a').change({ reachable: false });
  await runAndSend(fleet, '5m');
  expect(await fleet.alarms()).toEqual([]);
  await runAndSend(fleet, '10m');
  expect(fleet.hook.summaries()).toEqual(['Stalled 2 all']);
});

test('an API server that stays away for over 30 minutes is unreachable, and blocks its stage', async () => {
  const fleet = await fleetWithWidget();
  await fleet.upgradeTo({ version: '1.34.3' });
  await fleet.run('1m');
  fleet.setAnswering(false);
  await runAndSend(fleet, '29m');
  expect(await fleet.alarms()).toEqual([]);
  await runAndSend(fleet, '2m');
  expect(await fleet.alarms()).toEqual(
    expect.arrayContaining(['Stalled 1 all', 'metric unreachable', 'metric blocked upgrade/k', 'sluice skip']),
  );
  expect(fleet.controller.outlook()).toBe('stuck');
});

test('an API server that goes away while only nodes are upgraded is unreachable at once', async () => {
  const fleet = await fleetWithWidget();
  await fleet.upgradeTo({ version: '1.34.3' });
  await fleet.run('15m');
  fleet.setAnswering(false);
  await runAndSend(fleet, '1m');
  expect(await fleet.alarms()).toContain('metric unreachable');
});
