import { expect, test } from 'vitest';
import { startReplica } from '../../support/replica.ts';
import { workspace } from '../../support/workspace.ts';

test('on a state directory one process drives, and a standby follows it however it ends', async () => {
  const space = workspace();
  let leader = await startReplica(space);
  await expect.poll(leader.role).toBe('leader');
  for (const [signal, ending] of [
    ['SIGKILL', 'SIGKILL'],
    ['SIGTERM', 0],
  ]) {
    const standby = await startReplica(space);
    await expect.poll(standby.roles).toEqual(['standby']);
    for (const path of ['/healthz', '/readyz']) expect((await fetch(standby.url + path)).status).toBe(200);
    expect(await leader.end(signal)).toBe(ending);
    await expect.poll(standby.roles).toEqual(['standby', 'leader']);
    leader = standby;
  }
});

test.for([
  ['--listen 8080', 'HOST:PORT'],
  ['--lease-duration 1s', 'from 3s to 1h'],
  ['--webhook-listen 127.0.0.1:0', 'needs --hub'],
  ['--hub nowhere', 'there is no kubeconfig'],
])('serve %s is refused', async ([flags, words]) => {
  expect((await workspace().expecting(2, `serve ${flags}`)).stderr).toContain(words);
});
