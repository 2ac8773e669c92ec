import { createHmac } from 'node:crypto';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { pollRequestAnnotation } from '../../../src/model/resources/source.ts';
import { CommitStatusReporter } from '../../../src/operations/sources/commit-statuses.ts';
import { startPolling } from '../../../src/operations/sources/poller.ts';
import { resource } from '../../support/cli/workspace.ts';
import { reply } from '../../support/servers/api-server.ts';
import { apiOn } from '../../support/servers/sluice-api.ts';
import { webServer } from '../../support/servers/web-server.ts';
import { fleetFromGit, widget } from '../../support/sources/simulated.ts';

const token = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'host' }, stringData: { token: 's3cret\n' } };
const secretRef = { name: 'host' };

/** Each takes a request as its provider's REST documentation describes, and returns a context or a refusal. */
const providers = {
  github({ url, body }) {
    if (!/^\/repos\/fleet\/statuses\/\w{40}$/.test(url)) return [404];
    const isValid = ['error', 'failure', 'pending', 'success'].includes(body.state) && body.description.length <= 140;
    return isValid ? body.context : [422];
  },
  gitlab({ url, body }, statuses) {
    if (!/^\/projects\/fleet\/statuses\/\w{40}$/.test(url)) return [404];
    if (!['pending', 'running', 'success', 'failed', 'canceled'].includes(body.state)) return [400];
    const isRepeated = body.state === 'pending' && statuses[body.name] === 'pending';
    return isRepeated ? [400, { message: 'Cannot transition status via :enqueue from :pending' }] : body.name;
  },
};

async function reportingFleet(provider) {
  const host = { commits: {}, posts: 0, gone: new Set(), isDown: false };
  const { url: address } = await webServer(async (request, response) => {
    const [commit, body] = [request.url.split('/').at(-1), await json(request)];
    host.posts++;
    if (host.isDown || request.headers.authorization !== 'Bearer s3cret')
      return reply(response, host.isDown ? 503 : 401);
    host.commits[commit] ??= {};
    const context = host.gone.has(commit)
      ? [422]
      : providers[provider]({ url: request.url, body }, host.commits[commit]);
    if (Array.isArray(context)) return reply(response, ...context);
    host.commits[commit][context] = body.state;
    reply(response, 201);
  });
  const stages = { dev: { soak: '1h' }, ope: { approval: true } };
  const fleet = await fleetFromGit({
    stages,
    resources: [token],
    spec: { commitStatus: { provider, secretRef, address } },
  });
  const { simulation, repository } = fleet;
  /** Sends what is owed from a new reporter, as after a restart. Returns the statuses of a commit. */
  async function report(commit) {
    await new CommitStatusReporter(simulation.runtime, simulation.controller, () => {}).flush();
    await simulation.settle();
    const statuses = host.commits[commit ?? (await repository.git('rev-parse', 'HEAD'))] ?? {};
    return ['source/platform', 'widget/w/dev', 'widget/w/ope'].map((context) => statuses[`sluice/${context}`]);
  }
  return { ...fleet, host, report };
}

describe.each([
  ['github', { failed: 'failure', closed: 'error' }],
  ['gitlab', { failed: 'failed', closed: 'canceled' }],
])('commit statuses on %s', (provider, { failed, closed }) => {
  test('follow the stages, and are sent only when they change', async () => {
    const { simulation, host, report, push, first } = await reportingFleet(provider);
    expect(await report()).toEqual(['success', 'pending', 'pending']);
    await simulation.run('2h');
    expect(await report()).toEqual(['success', 'success', 'pending']);
    const { posts } = host;
    await report();
    expect(host.posts).toBe(posts);

    await push({ 'widget.yaml': 'a: b: c'.repeat(100) });
    expect(await report()).toEqual([failed, undefined, undefined]);
    await push({ 'widget.yaml': widget('v2') });
    expect(await report(first)).toEqual(['success', 'success', closed]);
    await simulation.run('2h');
    await simulation.control('approve', { stage: 'ope' });
    await simulation.run('1h');
    expect(await report()).toEqual(['success', 'success', 'success']);
    await simulation.control('rollback');
    await simulation.run('1h');
    expect(await report()).toEqual(['success', failed, failed]);
  });
});

test('a halt turns its stage red, and a finished withdrawal leaves nothing pending', async () => {
  const { simulation, report, push } = await reportingFleet('github');
  await push({ 'widget.yaml': widget('broken') });
  await simulation.run('1h');
  expect(await report()).toEqual(['success', 'failure', 'pending']);
  await push({ 'widget.yaml': null });
  expect((await report())[1]).toBe('pending');
  await simulation.run('1d');
  expect(await report()).toEqual(['success', 'success', 'success']);
});

test('statuses wait out an outage of the host, and those of a commit that is gone hold up no others', async () => {
  const { simulation, host, report, push, first } = await reportingFleet('github');
  host.isDown = true;
  await report();
  expect((await simulation.status()).findings).toContainEqual(
    expect.objectContaining({ code: 'CommitStatusFailing', message: expect.stringContaining('answered 503') }),
  );
  host.isDown = false;
  host.gone.add(first);
  await push({ 'widget.yaml': widget('v2') });
  expect(await report()).toEqual(['success', 'pending', 'pending']);
  expect((await simulation.status()).findings.map(({ code }) => code)).not.toContain('CommitStatusFailing');
});

test('a webhook makes the leader poll at once, if it proves that it knows the secret', async () => {
  const { simulation, repository, source } = await fleetFromGit({
    resources: [token, resource('Fleet', 'retail', {})],
    spec: { webhook: { secretRef } },
  });
  const { runtime, controller } = simulation;
  const api = await apiOn(runtime);
  const polling = startPolling(runtime, { controller, lost: runtime.signal, polls: true, onError: expect.unreachable });
  onTestFinished(() => polling.stop());
  const body = JSON.stringify({ commits: 'x'.repeat(2 ** 20) });
  const signed = (key) => ({ 'x-hub-signature-256': `sha256=${createHmac('sha256', key).update(body).digest('hex')}` });
  const call = async (headers, name = 'platform') =>
    (
      await fetch(`${api.url}/api/v1/sources/${name}/webhook`, {
        method: 'POST',
        body,
        headers: { 'content-type': 'application/json', ...headers },
      })
    ).status;

  const strangers = [
    call({}),
    call(signed('wrong')),
    call({ 'x-gitlab-token': 'wrong' }),
    call(signed('s3cret'), 'absent'),
  ];
  expect(await Promise.all(strangers)).toEqual([401, 401, 401, 401]);
  expect((await source()).metadata.annotations?.[pollRequestAnnotation]).toBeUndefined();

  // The clock stands still, so only a webhook can cause a poll.
  const asForm = { 'content-type': 'application/x-www-form-urlencoded' };
  for (const headers of [signed('s3cret'), { ...signed('s3cret'), ...asForm }, { 'x-gitlab-token': 's3cret' }]) {
    await expect.poll(() => polling.idle).toBe(true);
    const id = await repository.commit();
    expect(await call(headers)).toBe(200);
    await expect.poll(async () => (await source()).status.applied.id).toBe(id);
  }

  await expect.poll(() => polling.idle).toBe(true);
  const id = await repository.commit();
  await simulation.run('1m');
  await expect.poll(async () => (await source()).status.applied.id).toBe(id);
});
