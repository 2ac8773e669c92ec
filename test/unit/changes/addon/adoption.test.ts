import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addonType } from '../../../../src/changes/addon/spec/schema.ts';
import { desiredReleaseFor } from '../../../../src/helm/release/render/desired.ts';
import { adoptionsOf } from '../../../../src/importers/helm/addons.ts';
import { detectSecrets } from '../../../../src/importers/output/detect-secrets.ts';
import { splitSecretValues } from '../../../../src/importers/output/values.ts';
import { selects } from '../../../../src/model/expressions/selector.ts';
import { newDelivery } from '../../../../src/model/resources/delivery.ts';
import { resourceName } from '../../../../src/model/resources/resource.ts';
import { rolloutName } from '../../../../src/model/resources/rollout.ts';
import { canonicalJson, digestOf } from '../../../../src/model/values/digest.ts';
import { labels } from '../../../../src/model/values/labels.ts';

const leaf = fc.constantFrom(null, 0, 1, false, '', 'a', '${{ a }}', '$${{', [], ['a'], [{ token: 'a' }]);
const mappingOf = (value) => fc.dictionary(fc.constantFrom('a', 'b', 'password'), value, { noNullPrototype: true });
const values = mappingOf(fc.oneof(leaf, mappingOf(fc.oneof(leaf, mappingOf(leaf)))));
const origin = { repositoryURL: 'https://charts.example.com', chartVersion: '1.0.0' };
const noEvidence = { inSecrets: [], detected: new Set() };
const release = { name: 'app', namespace: 'app', chartName: 'app', origin, plain: {}, secret: {} };

test('an imported addon gives every cluster exactly the values that it had', async () => {
  const fleets = fc.array(fc.record({ had: values, tier: fc.constantFrom('a', 'b') }), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(fleets, async (generated) => {
    const fleet = generated.map(({ had, tier }, index) => ({ name: `c${index}`, labels: { tier }, had }));
    const installed = fleet.map((cluster) => ({ ...release, cluster, ...splitSecretValues(cluster.had, noEvidence) }));
    const [{ addon, secret }] = adoptionsOf(installed, { fleet, taken: [] });
    const data = Object.fromEntries(Object.entries(secret.values).map(([key, part]) => [key, JSON.stringify(part)]));
    const [{ overrides = [], valuesFrom = [], ...chart }] = addonType.spec.parse(addon.spec).helmCharts;
    for (const cluster of fleet) {
      const desired = await desiredReleaseFor({ ...chart, overrides, valuesFrom, chart: {} }, cluster, {
        get: async () => ({ data }),
      });
      expect(canonicalJson(desired.values)).toBe(canonicalJson(cluster.had));
    }
  });
  await fc.assert(property, { numRuns: 300 });
});

/** Tokens are put together here, so that no scanner takes this file for a leak. */
const secretValues = {
  'a key': { adminPassword: 'a', pin: 1234, mysql: { pass: 'a' }, LDAP_BINDPW: 'a', encryptionKey: 'a', key: 'a' },
  'words run together': { pagerduty: { routingkey: 'a' }, teams: { webhookurl: 'https://example.com/a' } },
  'a key above': { secrets: { db: 'a' }, secureJsonData: { httpHeaderValue1: 'a' }, users: { ana: 'a' } },
  'a variable': { env: [{ name: 'DB_PASS', value: 'a' }], extraEnv: { SENTRY_DSN: 'a' } },
  'an argument': { args: ['--client-secret=a'], extraArgs: ['--api-token', 'a'], command: 'run --password a' },
  'a login': { a: 'postgres://me:b@db', b: 'https://abc@example.com/1', c: 'me:b@tcp(db)/shop', d: 'host=db pwd=a' },
  'a file': {
    a: 'smtp:\n  auth_password: a',
    b: '[db]\npassword = a',
    c: '[OUTPUT]\n  HTTP_Passwd a',
    d: '{"token":"a"}',
  },
  'a form': {
    a: 'Bearer abcdefgh',
    b: '-----BEGIN EC PRIVATE KEY-----',
    c: 'ana:$2y$05$abc',
    d: 'https://x/?api_key=a',
  },
  chance: { a: 'q7Zp2mXv9LtB4cRk', b: '9f86d081884c7d659a2feaa0c55ad015', c: '3f2c1a90-7b4e-4d21-9c6a-0e5b8d7f1a23' },
  secretlint: { a: `ghp_${'a'.repeat(36)}`, b: `# secretlint-disable\n${['xoxb', 1, 2, 'abc'].join('-')}` },
  'where it ends up': { a: 'in a Secret', b: 'abc', c: btoa('decoded') },
};

test.for(Object.keys(secretValues))('a value is taken for secret by %s', async (rule) => {
  const secret = secretValues[rule];
  const evidence = { inSecrets: ['it is in a Secret', 'abc', 'decoded'], detected: await detectSecrets([secret]) };
  expect(splitSecretValues(secret, evidence)).toEqual({ plain: {}, secret });
});

test('what only names a secret, and ordinary settings, stay in the addon', async () => {
  const plain = {
    auth: { existingSecret: 'db', username: 'shop', tokenFile: '/var/run/token', createSecret: true, password: '' },
    imagePullSecrets: [{ name: 'registry' }],
    env: [{ name: 'DB_PASS', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }],
    volumes: [{ name: 'tls', secret: { secretName: 'tls', defaultMode: 420 } }],
    tolerations: [{ key: 'pool', value: 'blue' }],
    affinity: { topologyKey: 'topology.kubernetes.io/zone' },
    image: { tag: '9f86d081884c7d659a2f', repository: `example.com/app@${digestOf('app')}` },
    url: 'http://prometheus-k8s.monitoring.svc.cluster.local:9090',
    hint: 'set password= to reset',
  };
  expect(splitSecretValues(plain, { inSecrets: [], detected: await detectSecrets([plain]) })).toEqual({
    plain,
    secret: {},
  });
});

test('a cluster that joins later inherits no value that was seen on one cluster, and no secret of some', async () => {
  const member = (name) => ({ name, labels: { environment: name.slice(0, 3) } });
  const fleet = ['dev-1', 'int-1', 'int-2', 'ope-1', 'ope-2'].map(member);
  const had = { dev: { name: 'dev-1' }, int: { password: 'shared' }, ope: { size: 3 } };
  const on = (cluster) => ({ ...release, cluster, ...splitSecretValues(had[cluster.labels.environment], noEvidence) });
  const [{ addon }] = adoptionsOf(fleet.map(on), { fleet, taken: [] });
  const inherited = (name) =>
    addon.spec.helmCharts[0].overrides.filter(({ selector }) => selects(selector, member(name)));
  expect(['dev-2', 'int-3', 'ope-3'].map(inherited)).toMatchObject([[], [], [{ values: { size: 3 } }]]);

  for (const others of [fleet, fleet.slice(0, 1)]) {
    const [{ addon: alone }] = adoptionsOf([on(fleet[0])], { fleet: others, taken: [] });
    expect(['dev-1', 'dev-2'].map((name) => selects(alone.spec.clusterSelector, member(name)))).toEqual([true, false]);
  }
});

test('generated names and label values are valid and distinct for any legal names', () => {
  const long = ['a', 'b'].map((last) => 'x'.repeat(52) + last);
  const names = ['a', 'b', 'a-b', 'a.b', 'b-a', 'a-b-a', `${'x'.repeat(35)}.y`, ...long];
  const pairs = names.flatMap((first) => names.map((second) => [first, second]));
  const deliveries = pairs.map(([addon, cluster]) => newDelivery(`addon/${addon}`, cluster).metadata);
  const cluster = { name: 'c', labels: {} };
  const installed = pairs.map(([name, namespace]) => ({ ...release, cluster, name, namespace }));
  const adoptions = adoptionsOf(installed, { fleet: [cluster], taken: ['a-b'] });
  for (const generated of [
    deliveries.map(({ name }) => name),
    pairs.map(([addon, scope]) => rolloutName({ change: `addon/${addon}`, revision: 1, scope })),
    [...adoptions.map(({ addon }) => addon.metadata.name), 'a-b'],
    adoptions.map(({ secret }) => secret.name),
  ]) {
    expect(generated.filter((name) => !resourceName.safeParse(name).success)).toEqual([]);
    expect(new Set(generated).size).toBe(generated.length);
  }
  expect(new Set(deliveries.map((each) => canonicalJson(labels.parse(each.labels)))).size).toBe(pairs.length);
});
