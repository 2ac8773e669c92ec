import { expect, test } from 'vitest';
import { addonKind } from '../../../src/changes/addon/kind.ts';
import { Forbidden } from '../../../src/model/reporting/errors.ts';
import { clusterType } from '../../../src/model/resources/cluster.ts';
import { rolloutType } from '../../../src/model/resources/rollout.ts';
import { apply } from '../../../src/operations/apply/apply.ts';
import { storedTypes } from '../../../src/operations/runtime/stored-types.ts';
import { ApiClient } from '../../../src/server/api/client.ts';
import { routes } from '../../../src/server/api/routes/index.ts';
import { resource } from '../../support/cli/workspace.ts';
import { bundleOf } from '../../support/inputs/bundles.ts';
import { apiOn, callerAt, simulatedFleets } from '../../support/servers/sluice-api.ts';

const webhook = 'POST /sources/:name/webhook';
const ranks = ['none', 'viewer', 'member', 'operator'];

/** Not read from the table of routes, so that a slip there shows here. */
const leastRoleOf = (key) =>
  ({
    'GET /sign-in': 'none',
    'POST /sign-in/begin': 'none',
    'POST /sign-in/finish': 'none',
    'POST /sign-in/renew': 'none',
    [webhook]: 'none',
    'GET /clusters/:cluster/resumption': 'operator',
    'POST /plan': 'viewer',
    'PATCH /clusters/:cluster': 'member',
  })[key] ?? (key.startsWith('GET') ? 'viewer' : 'operator');

const isSignInStep = (key) => key.startsWith('POST /sign-in/');
const writes = Object.keys(routes).filter(
  (key) => !key.startsWith('GET') && !['POST /plan', webhook].includes(key) && !isSignInStep(key),
);
const origin = 'http://127.0.0.1';
const password = 'correct-horse-battery';

/** With these, each route succeeds once, in the order of the table. */
function inputFor(key, role = '') {
  const kind = key.includes('/resources/') ? 'addons' : 'widget';
  const params = {
    kind,
    name: 'w',
    cluster: 'dev-1',
    stage: 'dev',
    addon: 'login',
    policy: 'shared',
    system: 'cron',
    revision: 2,
  };
  const body = {
    'POST /sign-in/begin': { origin },
    'POST /sign-in/finish': { origin, query: '', attempt: { state: 's', nonce: 'n', verifier: 'v' } },
    'POST /sign-in/renew': { origin, refreshToken: 'r' },
    'POST /plan': { resources: [], offline: true },
    'PATCH /clusters/:cluster': { labels: { editor: role } },
    'POST /approvals': { approvals: [{ change: 'widget/w', revision: 2 }] },
    'POST /changes/:kind/:name/expedite': { reason: 'urgent' },
    'POST /changes/:kind/:name/skip': { cluster: 'ope-1' },
  }[key];
  return { params, body: key.startsWith('GET') ? undefined : (body ?? {}) };
}

async function giveAgent(store, name) {
  const cluster = await store.get(clusterType, name);
  const edited = await store.update({ ...cluster, spec: { ...cluster.spec, connection: { agent: true } } });
  const key = { publicKey: 'k', identity: 'i', since: '2027-01-01T00:00:00Z' };
  await store.updateStatus(edited, { ...edited.status, agent: { key } });
}

async function setUp() {
  const simulation = await simulatedFleets();
  await simulation.down('0s');
  const runtime = { ...simulation.runtime, kinds: [simulation.kind, addonKind] };
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { password } };
  const items = [secret, resource('Addon', 'login', { clusterSelector: {}, manifests: [{ inline: secret }] })];
  await apply(runtime, { bundle: await bundleOf(runtime, items) });
  await giveAgent(runtime.store, 'dev-1');
  const api = await apiOn(runtime);
  const audit = () => runtime.store.audit.list({ limit: 1000 });
  const everything = () =>
    Promise.all([audit(), ...storedTypes(runtime.kinds).map((type) => runtime.store.list(type))]);
  return { ...api, runtime, audit, everything };
}

async function withdrawApprovals(store) {
  const rollout = (await store.list(rolloutType)).find(({ spec }) => spec.revision === 2);
  await store.update({ ...rollout, spec: { ...rollout.spec, approved: undefined } });
}

function expectationFor(key, role) {
  const rank = Math.max(0, ranks.indexOf(role));
  // This server has no OIDC provider, and no controller to read a Source. No role stands in for a webhook's secret.
  const admitted = key === webhook ? 401 : isSignInStep(key) || key.endsWith('/sync') ? 409 : 200;
  const status = rank >= ranks.indexOf(leastRoleOf(key)) ? admitted : rank === 0 ? 401 : 403;
  const isWrite = status === 200 && writes.includes(key);
  return { key, role, status, changed: isWrite, actors: isWrite ? [`token:${role}`] : [], secretsShown: [] };
}

test('every route answers each role from its least one up, audits what it writes, and shows no secret', async () => {
  const api = await setUp();
  const { url, tokens } = api;
  const hash = (await api.runtime.store.secrets.get('sluice-token.operator')).data.hash;
  const attempt = async (key, role, token) => {
    const before = await api.everything();
    const answer = await new ApiClient({ url, token }).open(key, inputFor(key, role)).catch((error) => error);
    const after = await api.everything();
    const text = answer.failure?.message ?? (routes[key].stream ? await answer.body.cancel() : await answer.text());
    return {
      key,
      role,
      status: answer.status,
      changed: JSON.stringify(after) !== JSON.stringify(before),
      actors: after[0].slice(before[0].length).map(({ actor }) => actor),
      secretsShown: [password, hash, ...Object.values(tokens)].filter((secret) => text?.includes(secret)),
    };
  };
  const credentials = { none: undefined, forged: tokens.operator.replace(/.$/, 'x'), ...tokens };
  const [seen, expected] = [[], []];
  for (const key of Object.keys(routes)) {
    if (key === 'POST /approvals') await withdrawApprovals(api.runtime.store);
    if (key.endsWith('/retry')) await api.operator('POST /changes/:kind/:name/cancel', inputFor(key));
    for (const [role, token] of Object.entries(credentials)) {
      expected.push(expectationFor(key, role));
      seen.push(await attempt(key, role, token));
    }
  }
  expect(seen).toEqual(expected);
  expect(
    (await api.viewer('GET /resources/:kind', { params: { kind: 'secrets' }, query: { name: 'login' } })).items,
  ).toEqual([{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, keys: ['password'] }]);
});

test('each operation that writes refuses a role below its own, even with no server in front of it', async () => {
  const { runtime, everything } = await setUp();
  const before = await everything();
  for (const key of writes) {
    const grant = { role: ranks[ranks.indexOf(leastRoleOf(key)) - 1], fleets: ['retail'] };
    await expect(routes[key].handle({ ...runtime, grant }, inputFor(key)), key).rejects.toThrow(Forbidden);
  }
  expect(await everything()).toEqual(before);
});

test('the OpenAPI document has exactly the routes that are served, and no reference that leads nowhere', async () => {
  const { url, tokens } = await setUp();
  const document = await callerAt(url, tokens.viewer)('GET /openapi.json');
  const described = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { security, responses }]) => ({
      key: `${method.toUpperCase()} ${path.replace('/api/v1', '').replaceAll(/\{(\w+)\}/g, ':$1')}`,
      isOpen: security.length === 0,
      hasSchema: Object.values(responses[200].content)[0].schema !== undefined,
    })),
  );
  const byKey = (a, b) => a.key.localeCompare(b.key);
  expect(document.openapi).toBe('3.1.0');
  expect(described.sort(byKey)).toEqual(
    Object.keys(routes)
      .map((key) => ({ key, isOpen: leastRoleOf(key) === 'none', hasSchema: true }))
      .sort(byKey),
  );
  const targets = [...JSON.stringify(document).matchAll(/"\$ref":"#\/(.*?)"/g)].map(([, path]) => path);
  expect(targets.length).toBeGreaterThan(0);
  expect(targets.filter((path) => !path.split('/').reduce((part, key) => part?.[key], document))).toEqual([]);
});

const switches = {
  'sluice.dev/pause': 'true',
  'sluice.dev/pause-until': '2030-01-01T00:00:00Z',
  'sluice.dev/deregister': 'true',
  'addons.sluice.dev/enable-login': 'false',
};

test("a member's request that carries a switch is refused by name, even where the schema would let it through", async () => {
  const { member, viewer, everything } = await setUp();
  const before = await everything();
  const params = { cluster: 'dev-1' };
  for (const [key, value] of Object.entries(switches)) {
    const annotations = { [key]: value };
    const cluster = resource('Cluster', 'dev-1', { connection: { context: 'dev-1' } }, { annotations });
    const plan = { body: { resources: [cluster], offline: true } };
    const refusal = { status: 403, message: expect.stringContaining(`may not set ${key};`) };
    for (const body of [{ annotations }, { metadata: { annotations } }, { labels: annotations }])
      expect(await member('PATCH /clusters/:cluster', { params, body })).toMatchObject(refusal);
    expect(await member('POST /plan', plan)).toMatchObject(refusal);
    expect((await viewer('POST /plan', plan)).status).toBe(200);
  }
  expect(await everything()).toEqual(before);
});

test("a member edits its own fleet's clusters, and finds no way from there into another fleet", async () => {
  const { member, operator, viewer, everything, audit } = await setUp();
  const edit = (as, body, cluster = 'dev-1') => as('PATCH /clusters/:cluster', { params: { cluster }, body });
  const before = await everything();
  for (const [body, status, words, cluster] of [
    [{ labels: { tier: 'gold' } }, 403, 'not a member of fleet bank', 'ope-2'],
    [{ labels: { 'sluice.dev/fleet': 'bank' } }, 403, 'reserved for Sluice'],
    [{ labels: { regulated: 'yes' } }, 403, 'Fleet bank gives its clusters the label regulated'],
    [{ maintenancePolicy: 'of-bank' }, 403, 'belongs to fleet bank'],
    [{ maintenancePolicy: 'for-bank' }, 403, 'belongs to fleet bank'],
    [{ fleet: 'bank' }, 400, 'fleet'],
    [{ connection: { context: 'ope-2' } }, 400, 'connection'],
    // Either would have the cluster left alone, which is a pause by another name.
    [{ labels: { tier: 'gold', stage: null } }, 400, 'is required in Fleet retail'],
    [{ maintenancePolicy: 'shard' }, 400, 'did you mean "shared"'],
    [{ labels: { tier: 'a b' } }, 400, 'must be a Kubernetes label value'],
    [{ labels: { 'a b': 'gold' } }, 400, 'must be a Kubernetes label key'],
  ]) {
    expect(await edit(member, body, cluster)).toMatchObject({ status, message: expect.stringContaining(words) });
  }
  expect(await everything()).toEqual(before);

  const shown = () => viewer('GET /clusters/:cluster', { params: { cluster: 'dev-1' } });
  await edit(member, { labels: { tier: 'gold' }, maintenancePolicy: 'shared', reason: 'Sales.' });
  expect(await shown()).toMatchObject({ ownLabels: { stage: 'dev', tier: 'gold' }, maintenancePolicy: 'shared' });
  expect((await audit()).at(-1)).toMatchObject({
    actor: 'token:member',
    action: 'ClusterEdited',
    reason: 'Set the label tier=gold. Set the maintenance policy to shared. Sales.',
  });
  await edit(member, { labels: { tier: null }, maintenancePolicy: null });
  await edit(operator, { labels: { regulated: 'yes' } });
  const { ownLabels, maintenancePolicy } = await shown();
  expect([ownLabels, maintenancePolicy]).toEqual([{ stage: 'dev', regulated: 'yes' }, undefined]);
});
