import { expect, onTestFinished, test } from 'vitest';
import { addonWorkspace } from '../support/addon/addon.ts';
import { descendantsOf } from '../support/cli/processes.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';
import { callerAt } from '../support/servers/sluice-api.ts';

const { hub, withHubKubeconfig, replica, until, untilHeld, ownerOf, warningsOf } = hubSuite();

const clusters = ['dev-1', 'int-1', 'ope-1'];
const lease = ['--lease-duration=9s'];
const sharesOf = (replicas) => Promise.all(replicas.map((each) => each.gauge('sluice_clusters_owned')));
const runsHelm = async ({ pid }) => (await descendantsOf(pid)).some(({ command }) => command.includes('--values='));
const holdIn = (environment) => ({
  overrides: [{ selector: { matchLabels: { environment } }, values: { hold: true } }],
});

test("a new replica takes only its share, and another's helm goes on while the leader is replaced", async () => {
  const app = addonWorkspace({ clusters });
  await app.expecting(0, 'apply -f fleet --hub admin', withHubKubeconfig());
  const leader = await replica(app, lease);
  await until('addon/app', 'condition=Ready');
  const writes = clusters.map((name) => app.writes(name));
  const others = await Promise.all([replica(app, lease), replica(app, lease)]);
  const all = [leader, ...others];
  await expect.poll(() => sharesOf(all)).toEqual([1, 1, 1]);
  expect(clusters.map((name) => app.writes(name))).toEqual(writes);

  // A replica that does not lead answers from the leader's memory, and makes no list of its own.
  const { stdout: token } = await hub.kubectl(['create', 'token', 'sluice-operator']);
  const viewer = callerAt(others[0].url, token);
  await expect
    .poll(async () => (await viewer('GET /clusters')).items?.map(({ health }) => health))
    .toEqual(clusters.map(() => 'Healthy'));
  expect(await others[0].gauge('sluice_clusters')).toBe(3);

  const owners = await Promise.all(clusters.map((name) => ownerOf(name, all)));
  const held = clusters[owners.findIndex((owner) => owner !== leader)];
  const owner = owners[clusters.indexOf(held)];
  app.writeChart('2.0.0');
  app.writeAddon(holdIn({ dev: 'Dev', int: 'Int' }[held.split('-')[0]]));
  await app.expecting(0, 'apply -f fleet --hub admin', withHubKubeconfig());
  await untilHeld(app, held);
  expect(await Promise.all(all.map(runsHelm))).toEqual(all.map((each) => each === owner));

  await leader.end('SIGKILL');
  expect((await viewer('GET /clusters')).status).toBe(200);
  await expect.poll(async () => (await sharesOf(others)).sort()).toEqual([1, 2]);
  expect(await runsHelm(owner)).toBe(true);
  await app.releaseHook(held);
  await until('addon/app', 'condition=Ready');
  for (const name of clusters) expect(await app.history(name)).toEqual(['1.0.0 superseded', '2.0.0 deployed']);

  // A replica that is shut down releases its Lease, and the leader then deletes it.
  expect(await others[0].end('SIGTERM')).toBe(0);
  await expect.poll(() => sharesOf([others[1]])).toEqual([3]);
  const leases = async () => (await hub.json('get', 'leases')).items.map(({ metadata }) => metadata.name).sort();
  await expect.poll(leases).toEqual([others[1].names().at(-1), 'sluice'].sort());
  expect(warningsOf(others[1])).toEqual([]);
});

test('the cluster of a frozen replica is shown to have no owner, and that replica writes nothing when it wakes', async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'int-1'] });
  const leader = await replica(app, lease);
  await expect.poll(leader.role).toBe('leader');
  // The leader gives up on a silent connection by its own duration, and waits for this longer Lease.
  const worker = await replica(app, ['--lease-duration=20s']);
  onTestFinished(() => worker.end('SIGKILL'));
  await app.expecting(0, 'apply -f fleet --hub admin', withHubKubeconfig());
  await until('addon/app', 'condition=Ready');
  await expect.poll(() => sharesOf([leader, worker])).toEqual([1, 1]);
  const [name, environment] = (await ownerOf('dev-1', [worker])) ? ['dev-1', 'Dev'] : ['int-1', 'Int'];
  app.writeChart('2.0.0');
  app.writeAddon(holdIn(environment));
  await app.expecting(0, 'apply -f fleet --hub admin', withHubKubeconfig());
  await untilHeld(app, name);

  worker.signal('SIGSTOP');
  await expect.poll(() => leader.gauge('sluice_clusters_unowned')).toBe(1);
  const { stdout } = await app.expecting(0, `why ${name} --hub admin`, withHubKubeconfig());
  expect(stdout.replace(/\s+/g, ' ')).toContain(`its owner ${worker.names()[0]} has stopped answering`);
  expect((await hub.kubectl(['get', 'clusters.sluice.dev', name])).stdout).toMatch(/ \d{4}-\d\d-\d\dT/);
  await app.releaseHook(name);
  await until('addon/app', 'condition=Ready');
  const logOf = async () =>
    (await app.expecting(0, `history --cluster ${name} --hub admin`, withHubKubeconfig())).stdout;
  await expect.poll(logOf).toContain(`The replica ${worker.names()[0]} has stopped`);
  expect([await app.tag(name), await leader.gauge('sluice_clusters_unowned')]).toEqual(['2.0.0', 0]);
  const [writes, history] = [app.ownWrites(name), await app.history(name)];
  expect(await runsHelm(worker)).toBe(true);

  worker.signal('SIGCONT');
  await expect.poll(() => runsHelm(worker)).toBe(false);
  await expect.poll(() => sharesOf([leader, worker])).toEqual([1, 1]);
  expect([app.ownWrites(name), await app.history(name)]).toEqual([writes, history]);
  expect(worker.names()).toHaveLength(2);
});
