import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, test } from 'vitest';
import { startReplica } from '../support/cli/replica.ts';
import { resource, workspace } from '../support/cli/workspace.ts';
import { allKindsWorkspace, kinds, midway, startFleet } from '../support/faults/all-kinds.ts';
import { smallDisk } from '../support/faults/disk.ts';
import { expectAtRest, expectFinishedOnce, expectNothingLeft } from '../support/faults/end-state.ts';
import { passOn } from '../support/faults/proxy.ts';
import { cluster, sequence } from '../support/sandbox/fleet.ts';

const noRoom = /state\.db.*disk is full/;

test('with any amount of room, apply, a control and delete store all or nothing, and say why', async () => {
  const disk = await smallDisk();
  const space = workspace({ SLUICE_STATE: join(disk.path, 'state') }, disk);
  const policy = (name) =>
    resource('TaintPolicy', name, {
      clusterSelector: {},
      sequence: 'standard',
      nodeSelector: {},
      taints: [{ key: name, effect: 'NoSchedule' }],
    });
  space.write('first.yaml', cluster('dev-1'));
  space.write('more.yaml', sequence(), cluster('int-1'), cluster('ope-1'), policy('blue'), policy('red'));
  disk.fill();
  expect((await space.expecting(1, 'apply -f first.yaml')).stderr).toMatch(noRoom);
  disk.free();
  await space.expecting(0, 'apply -f first.yaml');
  expect(readFileSync(join(disk.fromOutside, 'state/.gitignore'), 'utf8')).toBe('*\n');
  const stored = async () => ({ ...JSON.parse((await space.expecting(0, 'export')).stdout), exported: undefined });

  for (const command of ['apply -f more.yaml', 'pause taint/blue', 'cluster pause dev-1', 'delete taintpolicy red']) {
    const before = await stored();
    const refusals = [];
    // SQLite takes 32 KiB to open the state, and a few pages of 4 KiB for each write.
    for (let spare = 28; ; spare += command.startsWith('apply') ? 24 : 12) {
      disk.fill(spare);
      const { exitCode, stderr } = await space.sluice(command);
      disk.free();
      if (exitCode === 0) break;
      expect([exitCode, stderr]).toEqual([1, expect.stringMatching(noRoom)]);
      expect(await stored(), `${command} with ${spare} KiB`).toEqual(before);
      refusals.push(stderr);
    }
    expect(refusals.join()).toMatch(/cannot open.*cannot write/s);
    expect((await stored()).events.length).toBeGreaterThan(before.events.length);
  }
});

test('a disk that fills in each kind of change stops its writes, and the work goes on when there is room', async () => {
  const [disk, fleet] = await Promise.all([smallDisk(), startFleet({ clusters: 1, version: '1.34.3' })]);
  const state = join(disk.path, 'state');
  const space = await allKindsWorkspace(fleet, { env: { SLUICE_STATE: state }, launcher: disk.launcher });
  await space.expecting(0, 'apply -f fleet');
  const points = { ...midway };
  const writes = [];
  let filling;
  space.onWrite(async (write) => {
    const { kind, url } = write;
    writes.push(`${kind} ${url}`);
    if (!filling && points[kind]?.test(url)) {
      points[kind] = undefined;
      filling = disk.emptyLog(join(state, 'state.db')).then(() => disk.fill());
      await filling;
    }
    await passOn(write);
  });
  const helmFolders = () =>
    readdirSync(join(disk.fromOutside, 'state'), { recursive: true }).filter((name) => name.includes('/helm-'));
  let replica = await startReplica(space);
  onTestFailed(() =>
    console.log(
      replica
        .log()
        .map((line) => JSON.stringify(line))
        .join('\n'),
    ),
  );

  for (const [round] of kinds.entries()) {
    await expect.poll(() => Boolean(filling)).toBe(true);
    await filling;
    const complaints = () => replica.log().filter(({ msg }) => noRoom.test(msg));
    // helm gives its files' room back when it ends, so the next change to need room may be another.
    await expect.poll(helmFolders).toEqual([]);
    disk.fill();
    await disk.fillLog(join(state, 'state.db'));
    const earlier = complaints().length;
    const refusedKinds = () =>
      complaints()
        .slice(earlier)
        .flatMap(({ subject }) => /^(\w+)\/.+\/dev-1$/.exec(subject)?.[1] ?? []);
    await expect.poll(refusedKinds).not.toEqual([]);
    const refused = refusedKinds();
    const ownWrites = () => writes.filter((each) => refused.some((kind) => each.startsWith(kind)));
    const [first, made] = [complaints().length, ownWrites()];
    expect((await space.expecting(1, 'pause --all')).stderr).toMatch(noRoom);
    expect((await space.json('status')).rollouts.map(({ state: is }) => is)).toContain('Progressing');
    await expect.poll(() => complaints().length).toBeGreaterThanOrEqual(first + 3);
    expect(ownWrites(), 'what cannot be stored is not done').toEqual(made);

    // The next process knows only what was stored, and would repeat whatever had been done without that.
    const dies = round % 2 === 1;
    if (dies) await replica.end('SIGKILL');
    filling = undefined;
    disk.free();
    if (dies) replica = await startReplica(space);
  }

  const states = async () => (await space.json('get deliveries')).items.map(({ status }) => status.state);
  await expect.poll(states, { interval: 3000 }).toEqual(kinds.map(() => 'Done'));
  await replica.end('SIGTERM');
  await space.expecting(0, 'run');
  await expectFinishedOnce(fleet, 'dev-1');
  await expectAtRest(space);
  await expectNothingLeft(space, join(disk.fromOutside, 'state'));
});
