import { expect, test } from 'vitest';
import { changeKinds } from '../../src/changes/index.ts';
import { disableAddon, enableAddon } from '../../src/operations/controls/cluster.ts';
import { pauseAll, resumeAll, sendControl } from '../../src/operations/controls/send.ts';
import { systemClock } from '../../src/system/time/clock.ts';
import { addonWorkspace } from '../support/addon/addon.ts';
import { resource } from '../support/cli/workspace.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';
import { expectNightFiltered, night } from '../support/store/audit-contract.ts';
import { diesAfter } from '../support/store/dying-store.ts';

const { hub, withHubKubeconfig, replica, replicaWithWebhook, expectApplied, control, warningsOf } = hubSuite();

const change = 'addon/app';
const killSwitch = 'addons.sluice.dev/enable-app';
const annotate = (...edits) => hub.kubectl(['annotate', '--overwrite', 'clusters.sluice.dev/dev-1', ...edits]);

/** Applies an addon that writes to no cluster. `controls` lists the audit events since then, apart from Sluice's own. */
async function observedAddon() {
  const app = addonWorkspace({ clusters: ['dev-1'] });
  app.writeAddon({}, { mode: 'Observe', sequence: undefined });
  await app.expecting(0, 'apply -f fleet --hub admin', withHubKubeconfig());
  const store = await hub.store();
  const controls = async () =>
    (await store.audit.list({ limit: 500 }))
      .filter(({ actor, action }) => actor !== 'sluice' && !['Created', 'RevisionOpened'].includes(action))
      .map(({ actor, action, cluster }) => [action, actor, cluster].filter(Boolean).join(' '));
  return { app, store, controls, runtime: { actor: 'ana', store, clock: systemClock, kinds: changeKinds } };
}

test('events that an older Sluice stored are filtered, before and after they get their labels', async () => {
  const named = (event) => resource('AuditEvent', `${10 ** 13 - 1 - Date.parse(event.time)}-old`, event);
  await expectApplied(night.slice(0, -1).map(named));
  const { audit } = await hub.store({ access: hub.account });
  await audit.append(night.at(-1));
  await expectNightFiltered(audit);
  await audit.prune({ keep: 100, before: 0 });
  expect((await hub.json('get', 'auditevents', '--selector=!sluice.dev/time')).items).toEqual([]);
  await expectNightFiltered(audit);
});

test("a control sent with kubectl is recorded once, in the user's name", async () => {
  const { app, controls } = await observedAddon();
  const leader = await replicaWithWebhook(app);
  const user = `kubernetes:${(await hub.json('auth', 'whoami')).status.userInfo.username}`;
  await control(1, { paused: true });
  await control(1, { paused: null });
  await annotate(`${killSwitch}=false`);
  await annotate(`${killSwitch}-`);
  const forged = { id: crypto.randomUUID(), time: night[0].time, actor: 'bo', action: 'Approved', object: change };
  await annotate(`sluice.dev/audit=${JSON.stringify({ controls: {}, pending: [forged] })}`);
  await annotate('sluice.dev/pause=true', 'sluice.dev/pause-reason=INC-7');
  await expect.poll(async () => (await hub.json('get', 'deliveries')).items.length).toBe(1);
  const [delivery] = (await hub.json('get', 'deliveries')).items;
  await hub.kubectl([
    'patch',
    'delivery',
    delivery.metadata.name,
    '--type=merge',
    '-p={"spec":{"skip":{"revision":1}}}',
  ]);
  await expectApplied(resource('Pause', 'freeze', {}));
  await hub.kubectl(['delete', 'pause/freeze']);

  const expected = [
    ...['Paused', 'Resumed'].map((action) => `${action} ${user}`),
    ...['AddonDisabled', 'AddonEnabled', 'ClusterPaused', 'Skipped'].map((action) => `${action} ${user} dev-1`),
    `PausedAll ${user}`,
    'ResumedAll unknown',
  ];
  await expect.poll(controls).toEqual(expected);
  expect(warningsOf(leader)).toEqual([]);
  await leader.end('SIGTERM');

  // The next leader finds the same events on the resources, and controls that came while no replica was up.
  await control(1, { approved: ['all'] });
  await expectApplied(resource('Pause', 'night', {}));
  const next = await replica(app);
  const later = ['Approved manager:kubectl-patch', 'PausedAll manager:kubectl-client-side-apply'];
  await expect.poll(async () => (await controls()).sort()).toEqual([...expected, ...later].sort());
  await next.end('SIGTERM');

  await hub.kubectl(['delete', 'pause/night']);
  await control(1, { approved: null });
  const last = await replica(app);
  const removals = ['ResumedAll unknown', 'ApprovalRemoved unknown'];
  await expect.poll(async () => (await controls()).sort()).toEqual([...expected, ...later, ...removals].sort());
  await last.end('SIGTERM');
});

test('a control that an older Sluice has stored and recorded is not recorded again', async () => {
  const { app, store, controls, runtime } = await observedAddon();
  const [rollout] = (await hub.json('get', 'rollouts')).items;
  await store.update({ ...rollout, spec: { ...rollout.spec, paused: true } });
  await control(1, { retries: 1 });
  await sendControl(runtime, 'resume', { change });
  expect((await controls()).sort()).toEqual(['Resumed ana', 'Retried manager:kubectl-patch']);
  expect((await app.expecting(0, 'history --actor ana --hub admin', withHubKubeconfig())).stdout).toMatch(
    /^TIME.*\n.* ana +Resumed +addon\/app #1\n\n/,
  );
});

test('a control has one event if it was stored, and none if not, after whichever write its sender dies', async () => {
  const { app, controls, runtime } = await observedAddon();
  const leader = await replica(app);
  const request = { cluster: 'dev-1', addon: 'app' };
  const first = async (kind) => (await hub.json('get', kind)).items[0];
  const switches = [
    {
      events: ['Paused ana', 'Resumed ana'],
      sends: ['pause', 'resume'].map((name) => (dying) => sendControl(dying, name, { change })),
      isOn: async () => (await first('rollouts')).spec.paused === true,
    },
    {
      events: ['AddonDisabled ana dev-1', 'AddonEnabled ana dev-1'],
      sends: [disableAddon, enableAddon].map((send) => (dying) => send(dying, request)),
      isOn: async () => (await first('clusters.sluice.dev')).metadata.annotations?.[killSwitch] === 'false',
    },
    {
      events: ['PausedAll ana', 'ResumedAll ana'],
      sends: [pauseAll, resumeAll],
      isOn: async () => !!(await first('pauses')),
    },
  ];
  const expected = [];
  for (const { events, sends, isOn } of switches) {
    for (let writes = 1, hasDied = true; hasDied; writes++) {
      hasDied = false;
      for (const [index, send] of sends.entries()) {
        const wanted = index === 0;
        hasDied = (await diesAfter(writes, runtime, send)) || hasDied;
        // A sender that died before the write of its control has left no event, and sends it again.
        if ((await isOn()) !== wanted) await send(runtime);
        expected.push(events[index]);
        await expect.poll(async () => [await isOn(), await controls()]).toEqual([wanted, expected]);
      }
    }
  }
  await leader.end('SIGTERM');
  expect(await controls()).toEqual(expected);
});
