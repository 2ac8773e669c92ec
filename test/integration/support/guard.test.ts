import { appendFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { guard, guardArguments, whileInstalling } from '../../support/guard/loopback-only.js';

/** The guard over a recorder, so that nothing leaves whether it works or not. */
function guardedRecorder() {
  const [passed, refused] = [[], []];
  const recorder = (...names) =>
    Object.fromEntries(names.map((name) => [name, (...args) => passed.push([name, ...args])]));
  const resolver = () => ({
    ...recorder('lookup', 'resolve4', 'reverse'),
    Resolver: { prototype: recorder('resolve4') },
  });
  const layers = {
    tcp: recorder('connect'),
    udp: recorder('connect', 'send'),
    dns: { ...resolver(), promises: resolver() },
  };
  guard(({ message }) => refused.push(message), layers);
  return { ...layers, passed, refused };
}

test.for(['192.0.2.1', '2001:db8::1', 'cloud.invalid', '127.0.0.1.invalid', 'localhost.invalid'])(
  'refuses %s before anything below is called, and reports it',
  (host) => {
    const { tcp, udp, dns, passed, refused } = guardedRecorder();
    const attempts = [
      () => tcp.connect({ host, port: 443 }),
      () => tcp.connect([{ host, port: 443 }, () => {}]),
      () => tcp.connect(443, host),
      () => udp.send('question', 53, host),
      () => dns.resolve4(host),
      () => dns.promises.Resolver.prototype.resolve4(host),
      ...(host.endsWith('invalid') ? [() => dns.lookup(host), () => dns.promises.lookup(host)] : []),
    ];
    for (const attempt of attempts) expect(attempt).toThrow(`was called for ${host}`);
    expect([passed, refused.length]).toEqual([[], attempts.length]);
  },
);

test('lets loopback, local sockets and installations through', async () => {
  const { tcp, dns, passed, refused } = guardedRecorder();
  for (const host of ['127.0.0.1', '127.200.3.4', '::1', 'localhost', undefined]) tcp.connect({ host, port: 1 });
  tcp.connect({ path: '/run/some.sock', host: 'ignored.invalid' });
  dns.lookup('localhost');
  await whileInstalling(async () => {
    await Promise.resolve();
    tcp.connect({ host: 'downloads.invalid', port: 443 });
  });
  expect([passed.length, refused]).toEqual([8, []]);
});

test('is in place in this process, and in those that a test starts', async () => {
  const { stdout } = await execa(process.execPath, [...guardArguments(), '-p', 'net.Socket.prototype.connect.name']);
  expect([Socket.prototype.connect.name, stdout]).toEqual(['guarded', 'guarded']);
});

test.fails('a refusal that was reported fails the test, though its error was swallowed', () => {
  expect(() => appendFileSync(process.env.SLUICE_TEST_GUARD_LOG, 'refused\n')).not.toThrow();
});
