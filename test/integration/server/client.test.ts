import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { changeKinds } from '../../../src/changes/index.ts';
import { sluice } from '../../../src/cli/program.ts';
import { limits } from '../../../src/server/api/limits.ts';
import { SqliteStore } from '../../../src/store/sqlite/store.ts';
import { systemClock } from '../../../src/system/time/clock.ts';
import { startReplica } from '../../support/cli/replica.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { certificate } from '../../support/servers/api-server.ts';
import { apiOn } from '../../support/servers/sluice-api.ts';
import { webServer } from '../../support/servers/web-server.ts';

/** The command line within this process, which spares each of many commands its start. */
async function run(words, env) {
  const printed = { stdout: '', stderr: '' };
  const [stdout, stderr] = Object.keys(printed).map((name) =>
    new PassThrough().on('data', (chunk) => {
      printed[name] += chunk;
    }),
  );
  const status = await sluice(words.split(' '), {
    stdin: [],
    stdout,
    stderr,
    env,
    signal: new AbortController().signal,
  });
  return { status, ...printed };
}

const addon = (colour, more = {}) =>
  resource('Addon', 'paint', {
    clusterSelector: {},
    manifests: [{ inline: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'paint' }, data: { colour } } }],
    ...more,
  });

async function servedFleet(size) {
  const space = workspace();
  const here = { SLUICE_STATE: join(space.root, '.sluice'), KUBECONFIG: join(space.root, 'kubeconfig') };
  const clusters = Array.from({ length: size }, (_, index) =>
    resource(
      'Cluster',
      `c-${index}`,
      { fleet: 'retail', connection: { context: 'c' } },
      { labels: { tier: 'ab'[index % 2] } },
    ),
  );
  const fleet = resource('Fleet', 'retail', { levels: [{ label: 'tier', values: ['a', 'b'] }] });
  const policy = resource('MaintenancePolicy', 'nights', { windows: [{}] });
  const file = space.write(
    'fleet.json',
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [fleet, policy, ...clusters, addon('red')] }),
  );
  expect((await run(`apply -f ${file}`, here)).status).toBe(0);
  const store = SqliteStore.open(here.SLUICE_STATE, systemClock);
  onTestFinished(() => store.close());
  const { signal } = new AbortController();
  const rest = { kubeconfigPaths: [here.KUBECONFIG], scratch: join(space.root, 'scratch'), env: {}, signal };
  const start = () => apiOn({ actor: 'test', store, clock: systemClock, kinds: changeKinds, ...rest });
  const as = ({ url, tokens }, role) => ({ SLUICE_SERVER: url, SLUICE_TOKEN: tokens[role] });
  return { ...space, here, store, start, as };
}

test('each reading command prints through a server what it prints from the state, over several pages', async () => {
  const fleet = await servedFleet(limits.longestPage + 3);
  // Paused, it has no forecast, whose times would differ from one run to the next.
  await run('pause addon/paint', fleet.here);
  const viewer = fleet.as(await fleet.start(), 'viewer');
  const planned = `plan --offline --now=2030-01-01T00:00:00Z -f ${fleet.write('addon.yaml', addon('blue'))}`;
  const mistaken = `plan -f ${fleet.write('wrong.yaml', addon('blue', { sequence: 'missing' }))}`;
  const fine = ['status', 'status addon/paint --fleet=retail/b', 'tree', 'addons', 'addons c-1', 'why c-1', 'history'];
  const more = ['get clusters', 'get addon/paint', 'get clusters -l tier=b', 'windows nights --from=2030-01-01'];
  const wrong = ['why c-x', 'status addon/pain', 'get clusterz', 'tree --fleet=shop', mistaken];
  more.push('history --cluster c-1 --since 1h', 'history addon/paint --all --until 2100-01-01 --limit 1');
  wrong.push('history --cluster c-x', 'history --since yesterday');
  for (const command of [...fine, ...more, planned, ...wrong]) {
    const answers = [];
    for (const env of [fleet.here, viewer]) {
      const { stdout, ...rest } = await run(`${command} -o json`, env);
      answers.push({ ...rest, result: stdout && JSON.parse(stdout) });
    }
    expect(answers[1], command).toEqual(answers[0]);
    expect(answers[1].status, command).toBe(wrong.includes(command) ? 2 : 0);
  }
  expect((await run(mistaken, viewer)).stderr).toMatch(/wrong\.yaml:\d+: Addon\/paint: spec\.sequence/);
});

test('controls go through a server under the name of the token, and other commands are refused', async () => {
  const fleet = await servedFleet(2);
  const api = await fleet.start();
  const [viewer, member, operator] = ['viewer', 'member', 'operator'].map((role) => fleet.as(api, role));
  expect(await run('pause addon/paint', viewer)).toMatchObject({
    status: 1,
    stderr: 'error: this needs the role operator, and token:viewer has the role viewer\n',
  });
  const commands = [
    ['pause addon/paint --revision=1', operator, 'Paused'],
    ['expedite addon/paint --reason=fix --soak=1m --ignore-exclusions', operator, 'Expedited'],
    ['pause --all', operator, 'PausedAll'],
    ['cluster pause c-1 --for=1h', operator, 'ClusterPaused'],
    ['cluster resume c-1', operator, 'ClusterResumed'],
    ['cluster disable-addon c-1 addon/paint', operator, 'AddonDisabled'],
    ['cluster edit c-1 -l team=shop --maintenance-policy=nights', member, 'ClusterEdited'],
    ['cluster edit c-1 --remove-label=team --no-maintenance-policy', member, 'ClusterEdited'],
  ];
  for (const [command, env, action] of commands) {
    expect(await run(command, env), command).toMatchObject({ status: 0 });
    const actor = env === member ? 'token:member' : 'token:operator';
    expect(await fleet.store.audit.list({ limit: 1 })).toMatchObject([{ action, actor }]);
  }
  const state = join(fleet.root, 'other');
  expect(await run('delete addon/paint', { ...operator, SLUICE_STATE: state })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('does not work through --server'),
  });
  expect(existsSync(state)).toBe(false);
});

test('a token goes nowhere that it could be overheard or passed on, and is read as people save it', async () => {
  const { write } = workspace();
  const elsewhere = await webServer((_, response) => response.end());
  const front = await webServer((_, response) => response.writeHead(307, { location: elsewhere.url }).end());
  const token = 'sluice_job_0123abcd';
  for (const [server, env, status, words] of [
    // Not a name that the client knows for this machine.
    [
      front.url.replace('127.0.0.1', '[::ffff:127.0.0.1]'),
      { SLUICE_TOKEN: token },
      2,
      'give --server an https address',
    ],
    [`${front.url}/#token=${token}`, { SLUICE_TOKEN: token }, 2, 'without a login or a token'],
    [front.url, {}, 2, 'needs a token'],
    [front.url, { SLUICE_TOKEN: `${token}\n${token}` }, 2, 'one token and nothing else'],
    [front.url, { SLUICE_TOKEN_FILE: token }, 2, 'cannot read the token file'],
    [front.url, { SLUICE_TOKEN_FILE: write('token', Buffer.from(`\ufeff${token}\r\n`, 'utf16le')) }, 1, 'redirect'],
  ]) {
    const result = await run(`status --server=${server}`, env);
    expect(result).toMatchObject({ status, stderr: expect.stringContaining(words) });
    expect(result.stderr).not.toContain(token);
  }
  expect(front.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${token}`]);
  expect(elsewhere.requests).toEqual([]);
});

test("a first start leaves an operator's token in a private file and in no log, and serves it over TLS", async () => {
  const space = workspace();
  const { cert, key } = await certificate('sluice');
  const [certFile, keyFile] = [space.write('tls.crt', cert), space.write('tls.key', key)];
  const { url, log } = await startReplica(space, [`--tls-cert-file=${certFile}`, `--tls-key-file=${keyFile}`]);
  const tokenFile = join(space.root, '.sluice/operator.token');
  const command = `pause --all --server=${url} --token-file=${tokenFile}`;
  expect((await space.expecting(1, command)).stderr).toContain('self-signed certificate');
  await space.expecting(0, command, { env: { NODE_EXTRA_CA_CERTS: certFile } });
  expect(statSync(tokenFile).mode & 0o777).toBe(0o600);
  expect(JSON.stringify(log())).toContain(tokenFile);
  expect(JSON.stringify(log())).not.toContain(readFileSync(tokenFile, 'utf8').trim());
});
