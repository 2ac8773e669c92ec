import { delimiter } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { addonWorkspace, definition } from '../support/addon/addon.ts';
import { serveDuringTest } from '../support/cli/replica.ts';
import { resource } from '../support/cli/workspace.ts';
import { cluster, sandbox } from '../support/sandbox/fleet.ts';
import { startHub } from '../support/sandbox/hub.ts';

const context = 'dev-1';

test('through a hub, unknown fields arrive whole, and a second claim waits until the first is deleted', async () => {
  const hub = await startHub();
  onTestFinished(() => hub.stop());
  const app = addonWorkspace();
  const { namespace } = app;
  const crd = definition(app, 'Gadget', {
    properties: { extra: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
  });
  // Without --server-side, kubectl itself would drop the null.
  const extraOf = (by) => ({ by, deep: [{ nothing: null }] });
  const addon = (name, ...more) => {
    const metadata = { name: 'one', namespace, finalizers: [] };
    const gadget = {
      apiVersion: `${namespace}.example.com/v1`,
      kind: 'Gadget',
      metadata,
      spec: { extra: extraOf(name) },
    };
    return resource('Addon', name, {
      clusterSelector: {},
      drift: 'Correct',
      manifests: [gadget, ...more].map((inline) => ({ inline })),
    });
  };
  const gadget = () => app.get(context, crd.metadata.name, 'one').catch(() => undefined);
  const messages = async () => (await hub.kubectl(['get', 'deliveries', '-o', 'jsonpath={..status.message}'])).stdout;

  await serveDuringTest(app, ['--hub=account', `--webhook-listen=127.0.0.1:${hub.webhookPort}`], {
    env: { KUBECONFIG: [hub.kubeconfig, sandbox.kubeconfig].join(delimiter) },
  });
  await expect
    .poll(async () => (await hub.apply([cluster(context), addon('first', crd)], '--server-side')).stderr)
    .toBe('');
  await expect.poll(async () => (await gadget())?.spec.extra).toEqual(extraOf('first'));
  const { uid } = (await gadget()).metadata;
  const writes = app.ownWrites(context);
  await hub.apply([addon('a-second')], '--server-side');
  await expect.poll(messages).toContain(`Gadget ${namespace}/one belongs to addon/first`);
  expect(app.ownWrites(context)).toEqual(writes);

  await hub.kubectl(['delete', 'addons.sluice.dev', 'first']);
  await expect.poll(gadget).toMatchObject({ metadata: { uid }, spec: { extra: extraOf('a-second') } });
});
