import { describe, expect, test } from 'vitest';
import { apply } from '../../../src/operations/apply/apply.ts';
import { attention } from '../../../src/operations/overview/attention.ts';
import { plan } from '../../../src/operations/plan/plan.ts';
import { history } from '../../../src/operations/status/history.ts';
import { sourceLimits } from '../../../src/sources/remote.ts';
import { resource } from '../../support/cli/workspace.ts';
import { bundleOf } from '../../support/inputs/bundles.ts';
import { receiver, runAndSend } from '../../support/servers/receiver.ts';
import { Fault, secret } from '../../support/simulation/simulation.ts';
import { servedRepository } from '../../support/sources/repository.ts';
import { fleetFromGit, interceptingWrites, widget } from '../../support/sources/simulated.ts';

const everywhere = (version) => ({ 'dev-1': version, 'ope-1': version });
const codesOf = async (simulation) => (await simulation.status()).findings.map(({ code }) => code);
const revisionsOf = async ({ runtime }) => (await history(runtime, { limit: 1 })).revisions;

/** Syncs, and returns the writes that this made to the store. */
async function writesOfSync({ simulation, sync }) {
  const writes = [];
  await sync({ store: interceptingWrites(simulation.store, (write, perform) => writes.push(write) && perform()) });
  return writes;
}

test('a commit rolls out, and status, history and notifications name it', async () => {
  const hook = await receiver('hook', { events: ['Completed'] });
  const { simulation, repository, push, first } = await fleetFromGit({ resources: hook.resources });
  expect(simulation.versions()).toEqual(everywhere('v1'));

  const status = await push({ 'widget.yaml': widget('v2') }, 'Raise the widget\u001b[31m\n\nWith a body.');
  const id = await repository.git('rev-parse', 'HEAD');
  const commit = { source: 'platform', id, author: 'Platform Team', subject: 'Raise the widget [31m' };
  expect(status).toMatchObject({ state: 'Ready', applied: { id, summary: '1 configured, 3 unchanged' } });
  expect(simulation.versions()).toEqual(everywhere('v2'));
  expect((await simulation.rollout()).commit).toEqual(commit);
  await runAndSend(simulation, '1m');
  expect(hook.accepted.at(-1).data.commit).toEqual(commit);

  await push({ 'README.md': 'This changes no resource.' });
  await simulation.apply(widget('by-hand'));
  expect((await revisionsOf(simulation)).map((each) => each.commit?.id)).toEqual([first, id, undefined]);
});

test("a commit's Secret and spec make one revision, and a Secret alone makes an edit with that commit", async () => {
  const { simulation, repository, push } = await fleetFromGit();
  const pushSecret = (value, files) => {
    simulation.secrets.login = value;
    return push({ 'secret.yaml': secret('login', value), ...files });
  };
  await pushSecret('one', { 'widget.yaml': widget('v2', { secrets: [{ name: 'login' }] }) });
  await pushSecret('two', { 'widget.yaml': widget('v3', { secrets: [{ name: 'login' }] }) });
  await pushSecret('three');
  const commits = (await repository.git('log', '--reverse', '--format=%H')).split('\n');
  const revisions = await revisionsOf(simulation);
  expect(revisions.map(({ commit }) => commit.id)).toEqual(commits);
  expect(revisions.at(-1).summary).toBe('edit of Secret login');
});

test('a poll that finds nothing new writes nothing, whether the last one worked or not', async () => {
  const fleet = await fleetFromGit();
  expect(await writesOfSync(fleet)).toEqual([]);
  await fleet.push({ 'widget.yaml': 'spec: [' });
  expect(await writesOfSync(fleet)).toEqual([]);
  await fleet.repository.close();
  expect(await fleet.sync()).toMatchObject({ reason: 'FetchFailed', applied: { id: fleet.first } });
  expect(await writesOfSync(fleet)).toEqual([]);
});

describe('a commit changes and prunes nothing if it', () => {
  const v2 = { 'widget.yaml': widget('v2') };
  const none = { 'clusters.yaml': null, 'sequence.yaml': null, 'widget.yaml': null };
  test.each([
    ['has invalid YAML', { ...v2, 'clusters.yaml': 'a: b\n c: d: e' }, /clusters\.yaml:\d/],
    ['has an invalid field', { ...v2, 'fleet.yaml': resource('Fleet', 'f', { level: [] }) }, /fleet\.yaml:6: Fleet\/f/],
    ['removes a Sequence that is in use', { 'sequence.yaml': null }, /widget\.yaml:\d+: .*no Sequence "standard"/],
    [
      'has a file that nothing uses',
      { ...v2, 'renovate.json': '{"extends": []}' },
      /renovate.json: has no apiVersion and kind/,
    ],
    ['has no file', none, /the root folder has no YAML or JSON file/],
    ['has only empty files', { ...none, 'widget.yaml': '# nothing\n' }, /there are no resources/],
    ['has only a Secret', { ...none, 'secret.yaml': secret('s', 'x') }, /never prunes everything/],
  ])('%s', async (_, files, message) => {
    const { simulation, push, first, files: before, repository } = await fleetFromGit();
    const status = await push(files);
    expect(status).toMatchObject({ state: 'Failing', reason: 'CommitInvalid', applied: { id: first } });
    expect(status.refused.id).toBe(await repository.git('rev-parse', 'HEAD'));
    expect(status.message).toMatch(message);
    expect(simulation.versions()).toEqual(everywhere('v1'));
    expect(await codesOf(simulation)).toContain('SourceFailing');
    expect((await attention(simulation.runtime)).items).toContainEqual({
      need: 'SourceFailing',
      source: 'platform',
      message: expect.stringContaining(status.message.split('\n')[0]),
    });

    const fixed = await push({ 'fleet.yaml': null, 'renovate.json': null, ...before, ...v2 });
    expect([fixed.state, fixed.refused, simulation.versions()]).toEqual(['Ready', undefined, everywhere('v2')]);
  });

  test('lacks one of the paths, or has emptied it', async () => {
    const { simulation, push, addSource, repository } = await fleetFromGit();
    await addSource('platform', { git: { url: repository.url }, prune: true, paths: ['.', 'widgets'] });
    expect((await push({ 'widget.yaml': null })).message).toMatch(
      /spec.paths names widgets: no such file or directory/,
    );
    expect((await push({ 'widgets/README.md': 'Moved.' })).message).toContain('widgets has no YAML or JSON file');
    expect(simulation.versions()).toEqual(everywhere('v1'));
  });

  test.each([
    [{ files: 3 }, 'it has more than 3 files'],
    [{ checkoutBytes: 2 ** 20 }, 'its files are larger than 1 MiB in all'],
  ])('is past the limit %o', async (limit, message) => {
    const { repository, sync } = await fleetFromGit();
    await repository.commit({ ...v2, 'zeros.bin': Buffer.alloc(2 ** 21) });
    expect((await sync({ limits: { ...sourceLimits, ...limit } })).message).toContain(message);
  });
});

describe('no rollout starts on part of a commit', () => {
  /** In this commit, the widget selects by a label that the same commit adds. */
  const commitOfManyParts = ({ simulation }) => ({
    'clusters.yaml': ['dev-1', 'ope-1'].map((name) => simulation.cluster(name, { labels: { tier: 'gold' } })),
    'secret.yaml': secret('login', 'new'),
    'widget.yaml': widget('v2', { clusterSelector: { matchLabels: { tier: 'gold' } } }),
    'x.yaml': resource('Fleet', 'last', {}),
  });

  test('the controller sees none of a commit until all of it is stored', async () => {
    const fleet = await fleetFromGit();
    const { simulation, repository, sync } = fleet;
    await repository.commit(commitOfManyParts(fleet));
    const seen = new Set();
    const store = interceptingWrites(simulation.store, async (_, perform) => {
      const result = await perform();
      await new Promise(setImmediate);
      const { cache } = simulation.controller;
      seen.add([cache.clusters.get('ope-1').member.labels.tier, cache.view('widget/w').change.spec.version].join());
      return result;
    });
    await sync({ store });
    expect([...seen]).toEqual([',v1', 'gold,v2']);
  });

  test('whichever write is the last before the process dies', async () => {
    let held = 0;
    for (let allowed = 0; ; allowed++) {
      const fleet = await fleetFromGit();
      const { simulation, repository, sync, source } = fleet;
      const id = await repository.commit(commitOfManyParts(fleet));
      let left = allowed;
      const store = interceptingWrites(simulation.store, (_, perform) =>
        left-- > 0 ? perform() : Promise.reject(new Fault()),
      );
      if (await sync({ store }).catch(() => undefined)) break;
      await simulation.down('1s');
      await simulation.run('1h');
      expect(simulation.versions()).toEqual(everywhere('v1'));
      if ((await source()).status.applying) {
        held++;
        expect(await codesOf(simulation)).toContain('CommitPartlyApplied');
      }

      await sync();
      await simulation.run('1h');
      expect(simulation.versions()).toEqual(everywhere('v2'));
      expect((await revisionsOf(simulation)).map(({ commit }) => commit.id)).toEqual([fleet.first, id]);
    }
    expect(held).toBeGreaterThan(8);
  });

  /** Syncs a commit whose write of the widget the store refuses, as an admission policy of a hub might. */
  async function syncAllButWidget({ simulation, repository, sync }, clusters) {
    await repository.commit({
      'clusters.yaml': clusters.map((each) => simulation.cluster(...each)),
      'widget.yaml': widget('v3'),
    });
    const store = interceptingWrites(simulation.store, (write, perform) =>
      write === 'update Widget/w' ? Promise.reject(new Error('denied by a policy')) : perform(),
    );
    expect(await sync({ store })).toMatchObject({
      reason: 'ApplyInterrupted',
      message: expect.stringContaining('denied by a policy'),
    });
    await simulation.run('1h');
  }

  test('a refused write holds installs and removals, until the Source is deleted', async () => {
    const fleet = await fleetFromGit();
    const { simulation, push } = fleet;
    await push({
      'widget.yaml': widget('v2', {
        clusterSelector: { matchExpressions: [{ key: 'off', operator: 'DoesNotExist' }] },
      }),
    });
    await syncAllButWidget(fleet, [['dev-1'], ['ope-1', { labels: { off: 'yes' } }], ['ope-2']]);
    expect(simulation.versions()).toEqual({ ...everywhere('v2'), 'ope-2': undefined });
    await simulation.delete('Source', 'platform');
    await simulation.run('1h');
    expect(simulation.versions()).toEqual({ 'dev-1': 'v2', 'ope-1': undefined, 'ope-2': 'v2' });
  });

  test('a rollback and a kill switch are not held', async () => {
    const fleet = await fleetFromGit();
    const { simulation, push } = fleet;
    await push({ 'widget.yaml': widget('v2') });
    await syncAllButWidget(fleet, [['dev-1'], ['ope-1']]);
    await simulation.control('rollback');
    await simulation.run('1h');
    expect(simulation.versions()).toEqual(everywhere('v1'));
    await simulation.apply(simulation.cluster('dev-1', { annotations: { 'sluice.dev/deregister': 'true' } }));
    await simulation.run('1h');
    expect(simulation.versions()).toEqual({ 'dev-1': undefined, 'ope-1': 'v1' });
  });
});

describe('pruning', () => {
  test('withdraws a change stage by stage', async () => {
    const { simulation, push, repository } = await fleetFromGit({ stages: { dev: { soak: '1h' }, ope: {} } });
    await simulation.run('2h');
    await push({ 'widget.yaml': null });
    expect(simulation.versions()).toEqual({ 'dev-1': undefined, 'ope-1': 'v1' });
    expect((await simulation.rollout()).commit.id).toBe(await repository.git('rev-parse', 'HEAD'));
    await simulation.run('2h');
    expect(simulation.versions()).toEqual(everywhere(undefined));
  });

  test('is off by default', async () => {
    const { simulation, push } = await fleetFromGit({ spec: { prune: undefined } });
    expect((await push({ 'widget.yaml': null })).state).toBe('Ready');
    expect(simulation.versions()).toEqual(everywhere('v1'));
  });

  test('never takes the Source itself, and a deleted Source leaves what it applied', async () => {
    const { simulation, push, source } = await fleetFromGit();
    await push({ 'source.yaml': resource('Source', 'platform', (await source()).spec) });
    expect((await push({ 'source.yaml': null })).state).toBe('Ready');
    await simulation.delete('Source', 'platform');
    await simulation.run('1h');
    expect(simulation.versions()).toEqual(everywhere('v1'));
  });

  test("by hand is refused for a Source's set, which can still be planned", async () => {
    const { simulation, files } = await fleetFromGit();
    const { runtime } = simulation;
    const request = {
      bundle: await bundleOf(runtime, [...files['clusters.yaml'], files['sequence.yaml']]),
      set: 'platform',
      prune: true,
    };
    await expect(apply(runtime, request)).rejects.toThrow('the set platform belongs to Source platform');
    expect((await plan(runtime, { ...request, offline: true })).removals).toMatchObject([{ change: 'widget/w' }]);
  });
});

describe('ownership', () => {
  test("a Source takes over no other Source's or set's resources and Secrets, until they are handed over", async () => {
    const { simulation, push, addSource, sync } = await fleetFromGit();
    const { runtime, store } = simulation;
    const applyTo = async (set, ...items) => apply(runtime, { bundle: await bundleOf(runtime, items), set });
    await applyTo('ci', secret('of-ci', 'kept'));
    await push({ 'secret.yaml': secret('of-platform', 'kept') });
    const other = await servedRepository();
    await addSource('other', { git: { url: other.url } });
    await other.commit({ 'all.yaml': [widget('v2'), secret('of-ci', 'new'), secret('of-platform', 'new')] });

    expect((await sync({ name: 'other' })).message.split('\n')).toEqual([
      expect.stringMatching(/all\.yaml:4: Widget\/w: metadata.name: was applied by Source platform; .* --set other$/),
      expect.stringMatching(/^Secret\/of-ci: was applied by the set ci/),
      expect.stringMatching(/^Secret\/of-platform: was applied by Source platform/),
    ]);
    expect((await store.secrets.get('of-ci')).data.value).toBe('kept');

    await applyTo('other', widget('v1'), secret('of-ci', 'kept'), secret('of-platform', 'kept'));
    expect((await sync({ name: 'other' })).state).toBe('Ready');
  });

  test('an edit by hand is warned of, and the next commit undoes it', async () => {
    const { simulation, push } = await fleetFromGit();
    expect((await simulation.apply(widget('v2'))).findings).toMatchObject([
      { code: 'AppliedBySource', object: 'Widget/w' },
    ]);
    await simulation.run('10m');
    await push();
    expect(simulation.versions()).toEqual(everywhere('v1'));
  });
});

test('after a rollback, status says that the fleet differs from Git until the change is edited there', async () => {
  const { simulation, push, repository } = await fleetFromGit();
  await push({ 'widget.yaml': widget('v2') });
  const id = await repository.git('rev-parse', '--short=7', 'HEAD');
  await simulation.control('rollback');
  await push({ 'README.md': 'This changes no resource.' });
  expect(simulation.versions()).toEqual(everywhere('v1'));
  expect((await simulation.status()).findings).toContainEqual(
    expect.objectContaining({
      code: 'DiffersFromGit',
      message: expect.stringContaining(`commit ${id} still asks for it`),
    }),
  );
  await push({ 'widget.yaml': widget('v1') });
  expect(await codesOf(simulation)).not.toContain('DiffersFromGit');
});

test('a rolled-back edit of a Secret differs from Git too, until that Secret is edited again', async () => {
  const { simulation, push } = await fleetFromGit();
  const pushSecret = (value, files) => {
    simulation.secrets.login = value;
    return push({ 'secret.yaml': secret('login', value), ...files });
  };
  await pushSecret('one', { 'widget.yaml': widget('v2', { secrets: [{ name: 'login' }] }) });
  await pushSecret('two');
  await simulation.control('rollback');
  await simulation.run('10m');
  expect(simulation.configs('login')).toEqual(everywhere('one'));
  expect(await codesOf(simulation)).toContain('DiffersFromGit');
  await pushSecret('three');
  expect(await codesOf(simulation)).not.toContain('DiffersFromGit');
});
