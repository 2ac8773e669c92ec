import { once } from 'node:events';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HelmBinary } from '../../../src/helm/program/binary.ts';
import { HelmClient } from '../../../src/helm/program/client.ts';
import { Unreachable } from '../../../src/model/reporting/errors.ts';
import { createConnections } from '../../../src/providers/connections.ts';
import { runProgram } from '../../../src/system/process/programs.ts';
import { withDeadline } from '../../../src/system/time/deadline.ts';
import { workspace } from '../../support/cli/workspace.ts';
import { base64, reply, scriptedServer } from '../../support/servers/api-server.ts';

/** Keeps this thread from its event loop, as a lack of CPU or a SIGSTOP would, and loads no core. */
const stallFor = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

/** A server that answers at once, in a process of its own, which goes on while this one is stalled. */
async function serverElsewhere() {
  const program = `require('http').createServer((_, response) => response.end('ok'))
    .listen(0, '127.0.0.1', function () { console.log(this.address().port); })`;
  const child = execa(process.execPath, ['-e', program], { reject: false });
  onTestFinished(async () => void (child.kill() && (await child)));
  const [port] = await once(child.stdout, 'data');
  return `http://127.0.0.1:${String(port).trim()}`;
}

test('a deadline does not run out while this process is stalled', async () => {
  const url = await serverElsewhere();
  const answer = withDeadline(1000, undefined, async (signal) => (await fetch(url, { signal })).text());
  stallFor(1200);
  expect(await answer).toBe('ok');
});

test('nor does the timeout of a program that needs this process to read its output', async () => {
  const { signal } = new AbortController();
  const run = { env: process.env, timeoutMs: 1000, graceMs: 100, signal };
  const result = runProgram('head', ['-c', '2000000', '/dev/zero'], run);
  stallFor(1200);
  expect(await result).toMatchObject({ timedOut: false, failed: false });
});

test('a deadline still runs out in a process that is never idle', async () => {
  let isBusy = true;
  const spin = () => isBusy && setImmediate(spin);
  spin();
  const waiting = withDeadline(50, undefined, () => new Promise(() => {})).finally(() => {
    isBusy = false;
  });
  await expect(waiting).rejects.toThrow('no answer within');
});

test('a probe whose connection the server dropped while this process was stalled is made again', async () => {
  const handle = vi.fn((_, response) => reply(response, 200, { metadata: { uid: 'one' } }));
  const drop = (request) => request.socket.destroy();
  handle.mockImplementationOnce((request) => {
    stallFor(1500);
    drop(request);
  });
  const server = await scriptedServer(handle);
  const kubeconfig = JSON.stringify({
    clusters: [{ name: 'c', cluster: { server: server.url, 'certificate-authority-data': base64(server.ca) } }],
    contexts: [{ name: 'c', context: { cluster: 'c' } }],
    'current-context': 'c',
  });
  const secrets = { get: async (name) => ({ name, data: { kubeconfig } }) };
  const connections = createConnections({ kubeconfigPaths: [], secrets, env: {} });
  onTestFinished(() => connections.close());
  const cluster = { name: 'c', connection: { secretRef: { name: 'c', key: 'kubeconfig' } } };
  const probe = () => connections.probe(cluster, new AbortController().signal);
  expect(await probe()).toBe('one');

  handle.mockImplementation(drop);
  await expect(probe()).rejects.toThrow('cannot reach');
});

test("a helm that fails after this process has stalled for its timeout is not the chart's failure", async () => {
  const server = await scriptedServer((_, response) => reply(response, 200));
  const releases = new HelmClient(new HelmBinary(workspace().root, { PATH: process.env.PATH, SLUICE_HELM: 'false' }));
  const operation = { client: server.client(), timeoutMs: 1000, signal: new AbortController().signal };
  const uninstalling = releases.uninstall({ name: 'app', namespace: 'app' }, operation);
  stallFor(1200);
  await expect(uninstalling).rejects.toBeInstanceOf(Unreachable);
});
