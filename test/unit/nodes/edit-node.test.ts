import { expect, onTestFinished, test } from 'vitest';
import { Watches } from '../../../src/kube/watch/watches.ts';
import { editNode } from '../../../src/nodes/marks/edit-node.ts';
import { watchSourceOf } from '../../../src/nodes/read-snapshot.ts';
import { reply, scriptedServer } from '../../support/servers/api-server.ts';

test('the edit of a node that is gone ends once the watch knows that too, so that it is not asked for again', async () => {
  const node = { metadata: { name: 'a', resourceVersion: '1' }, spec: {} };
  let watch;
  const server = await scriptedServer(({ url }, response) => {
    if (url.includes('watch=true')) watch = response.writeHead(200);
    else if (url.endsWith('/a')) reply(response, 404, {});
    else reply(response, 200, { items: [node], metadata: { resourceVersion: '1' } });
  });
  const client = server.client();
  const watches = new Watches(client);
  onTestFinished(() => watches.unfollow('test'));
  await watches.follow('test', [{ source: watchSourceOf('nodes'), concerns: () => true }], () => {});
  await expect.poll(() => watch).toBeDefined();
  const lagging = {
    until(...args) {
      watch.write(`${JSON.stringify({ type: 'DELETED', object: node })}\n`);
      return watches.until(...args);
    },
  };
  const edited = await editNode({ client, watches: lagging }, 'a', () => ({}), new AbortController().signal);
  expect([edited, watches.items(watchSourceOf('nodes'))]).toEqual([undefined, []]);
});
