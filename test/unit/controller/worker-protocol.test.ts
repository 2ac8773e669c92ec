// The calls between a leader and a worker in another process, over a real socket.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkFleetScale } from '../../../src/changes/mesh/driver/fleet-scale.ts';
import { ScopeTotals } from '../../../src/controller/deliveries/scope-totals.ts';
import { MissingPermission, Unreachable } from '../../../src/model/reporting/errors.ts';
import { ClusterWorker } from '../../../src/worker/cluster-worker.ts';
import { NoOwner } from '../../../src/worker/contract.ts';
import { acceptWorker, workForLeader } from '../../../src/worker/remote/protocol.ts';
import { listen } from '../../support/servers/tcp.ts';
import { VirtualClock } from '../../support/simulation/clock.ts';
import { SimulatedMesh } from '../../support/simulation/mesh.ts';

const clock = new VirtualClock();
const timing = { clock, durationMs: 15_000 };
const cluster = { name: 'a' };

const workerOf = (driver, options = {}) =>
  new ClusterWorker({
    name: 'w',
    parallel: 1,
    store: {},
    clock,
    kinds: [{ prefix: 'widget', type: { kind: 'Widget' } }],
    driverFor: async () => driver,
    ...options,
  });

/** Connects a worker to a leader, and returns the leader's end with all that it has sent. */
async function connected(worker, leader = {}) {
  const server = createServer();
  const socket = connect((await listen(server)).port, '127.0.0.1');
  const [accepted] = await once(server, 'connection');
  const ending = new AbortController();
  onTestFinished(() => ending.abort());
  const link = { ...timing, connect: (remote) => worker.connect(remote), onAccepted() {}, signal: ending.signal };
  void workForLeader(socket, link);
  const wire = [];
  for (const end of [socket, accepted]) end.on('data', (chunk) => wire.push(chunk));
  return { ...(await acceptWorker(accepted, leader, timing)), wire: () => wire.join('') };
}

const requestOf = (name, spec = {}) => ({
  id: `widget/w/${name}`,
  change: 'widget/w',
  spec,
  cluster: { name },
  target: { intent: 'Deliver' },
  digests: {},
  claimants: [{ change: 'widget/w', spec }],
  releaseClaimants: [],
});

test.for([Unreachable, MissingPermission, Error])('a driver error keeps its kind: %o', async (Kind) => {
  const { worker } = await connected(workerOf({}, { probe: () => Promise.reject(new Kind('it says\nno')) }));
  const error = await worker.probe({ cluster }).catch((thrown) => thrown);
  expect([error.constructor, error.message]).toEqual([Kind, 'it says\nno']);
});

test('a spec crosses once for each edit, and an action never does', async () => {
  const acted = [];
  const driver = {
    observe: async () => {},
    decide: ({ spec, claimants }) => ({ outcome: 'act', action: `password of ${spec.text} ${claimants[0].spec.text}` }),
    act: async ({ checkpoint }, action) => void acted.push([checkpoint, action]),
  };
  const { worker, wire } = await connected(workerOf(driver));
  for (const text of ['first', 'first', 'second']) {
    await worker.decide(requestOf('a', { text }));
    await worker.act({ id: 'widget/w/a', cluster, checkpoint: acted.length });
  }
  expect(acted).toEqual(['first', 'first', 'second'].map((text, index) => [index, `password of ${text} ${text}`]));
  expect(wire().match(/first|second|password/g)).toEqual(['first', 'second']);
});

test("an action outlives its leader, and the next leader's calls about that cluster wait for it", async () => {
  const events = [];
  let endAction;
  const driver = {
    observe: async () => {},
    decide: () => ({ outcome: 'act' }),
    act: (_request, _action, signal) =>
      new Promise((resolve) => {
        endAction = () => resolve(void events.push(`acted, aborted: ${signal.aborted}`));
      }),
  };
  const worker = workerOf(driver, { probe: async ({ name }) => void events.push(`probed ${name}`) });
  const first = await connected(worker);
  await first.worker.decide(requestOf('a'));
  const acting = first.worker.act({ id: 'widget/w/a', cluster }).catch((error) => error);
  await vi.waitUntil(() => endAction);

  const next = await connected(worker);
  expect([next.clusters, next.deliveries]).toEqual([['a'], ['widget/w/a']]);
  expect(await acting).toBeInstanceOf(NoOwner);
  await expect(first.worker.probe({ cluster })).rejects.toThrow(NoOwner);
  const probing = next.worker.probe({ cluster });
  await next.worker.probe({ cluster: { name: 'b' } });
  endAction();
  await probing;
  expect(events).toEqual(['probed b', 'acted, aborted: false', 'probed a']);
});

test("a mesh's limit for a fleet counts the clusters of every worker, and wakes them when it is crossed", async () => {
  const woken = [];
  const totals = new ScopeTotals((key) => woken.push(key));
  const leader = { sumOverScope: async (id, usage) => totals.add(id, 'fleet', usage) };
  const options = {
    compatibility: 'istio',
    rules: [{ name: 'Size', builtIn: 'FleetProxies', limit: 3, severity: 'Blocker' }],
  };
  const apps = { a: ['web', 'api'], b: ['web', 'api'] };
  const driver = {
    observe: (request) => checkFleetScale(request, new SimulatedMesh(apps[request.cluster.name]).snapshot(0), options),
    decide: (_, findings) => ({ outcome: 'done', findings: findings.map(({ message }) => message) }),
  };
  const workers = { a: await connected(workerOf(driver), leader), b: await connected(workerOf(driver), leader) };
  const check = async (name) => (await workers[name].worker.decide(requestOf(name))).findings;
  const exceeded = [expect.stringContaining('The fleet has 4 proxies, and the limit is 3')];
  expect([await check('a'), await check('b'), woken.splice(0)]).toEqual([[], exceeded, ['widget/w/a']]);
  expect([await check('a'), woken]).toEqual([exceeded, []]);
  apps.a = ['web'];
  expect([await check('a'), woken]).toEqual([[], ['widget/w/b']]);
});
