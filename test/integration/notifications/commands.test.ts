import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { startReplica } from '../../support/cli/replica.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { receiver, secretPath, signingKey } from '../../support/servers/receiver.ts';

/** Its one cluster is not in the kubeconfig, which is enough for a stage to ask for approval. */
const awaitingApproval = [
  resource('Cluster', 'dev-1', { connection: { context: 'dev-1' } }),
  resource('Sequence', 'asked', { stages: [{ name: 'all', approval: true }] }),
  resource('Addon', 'web', {
    clusterSelector: {},
    sequence: 'asked',
    manifests: [{ inline: { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'web' } } }],
  }),
];

test('a notification is delivered after its receiver and Sluice were both down', async () => {
  const [space, hook] = [workspace(), await receiver('hook')];
  hook.answer = 'down';
  space.write('fleet.yaml', ...hook.resources, ...awaitingApproval);
  await space.expecting(0, 'apply -f fleet.yaml');
  const replica = await startReplica(space);
  await expect.poll(async () => (await fetch(`${replica.url}/metrics`)).text()).toContain('sluice_notifiers_failing 1');
  await replica.end('SIGKILL');

  const [listed, tried] = await Promise.all([
    space.expecting(0, 'get notifiers'),
    space.expecting(1, 'notifier test hook'),
  ]);
  expect(listed.stdout).toMatch(/hook +webhook +Failing +1 +- +The receiver cannot be reached/);
  expect(JSON.stringify([replica.log(), listed.all, tried.all])).not.toContain(secretPath);
  await space.expecting(0, 'cancel addon/web');

  hook.answer = 200;
  await space.sluice('run');
  await space.expecting(0, 'notifier test hook');
  const verified = hook.attempts.slice(-2).map(({ body, headers }) => new Webhook(signingKey).verify(body, headers));
  expect(hook.accepted).toEqual(verified);
  expect(verified).toMatchObject([
    { id: hook.attempts[0].message.id, data: { title: 'addon/web revision 1 needs approval for stage all' } },
    { type: 'Test' },
  ]);
});

test('mistakes in Notifiers are named together', async () => {
  const { write, expecting } = workspace();
  const slack = { urlFrom: { name: 'absent', key: 'url' } };
  write(
    'n.yaml',
    resource('Notifier', 'a', {}),
    resource('Notifier', 'b', { slack }),
    resource('Notifier', 'c', { slack, events: ['Halt'], changes: ['web'], scopes: [] }),
  );
  const { stderr } = await expecting(2, 'apply -f n.yaml');
  for (const words of [
    'exactly one of',
    'no Secret "absent"',
    'Halted',
    'such as addon/podinfo',
    'let nothing through',
  ])
    expect(stderr).toContain(words);
});
