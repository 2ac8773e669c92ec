import fc from 'fast-check';
import { expect, test } from 'vitest';
import { adoptionsOf } from '../../../src/changes/addon/adoption/plan-addons.ts';
import { partSecrets } from '../../../src/changes/addon/adoption/plan-values.ts';
import { desiredFor } from '../../../src/changes/addon/releases/desired.ts';
import { addonType } from '../../../src/changes/addon/schema.ts';
import { newDelivery } from '../../../src/model/delivery.ts';
import { canonicalJson } from '../../../src/model/digest.ts';
import { labels, resourceName } from '../../../src/model/resource.ts';
import { rolloutName } from '../../../src/model/rollout.ts';

const leaf = fc.constantFrom(null, 0, 1, false, '', 'a', '${{ a }}', '$${{', [], ['a'], [{ token: 'a' }]);
const mappingOf = (value) => fc.dictionary(fc.constantFrom('a', 'b', 'password'), value, { noNullPrototype: true });
const values = mappingOf(fc.oneof(leaf, mappingOf(fc.oneof(leaf, mappingOf(leaf)))));
const origin = { repositoryURL: 'https://charts.example.com', chartVersion: '1.0.0' };
const release = { name: 'app', namespace: 'app', chartName: 'app', origin, plain: {}, secret: {} };

test('an imported addon gives every cluster exactly the values that it had', async () => {
  const fleets = fc.array(fc.record({ had: values, tier: fc.constantFrom('a', 'b') }), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(fleets, async (generated) => {
    const fleet = generated.map(({ had, tier }, index) => ({ name: `c${index}`, labels: { tier }, had }));
    const installed = fleet.map((cluster) => ({ ...release, cluster, ...partSecrets(cluster.had, []) }));
    const [{ addon, secret }] = adoptionsOf(installed, { fleet, taken: [] });
    const data = Object.fromEntries(Object.entries(secret.values).map(([key, part]) => [key, JSON.stringify(part)]));
    const [{ overrides = [], valuesFrom = [], ...chart }] = addonType.spec.parse(addon.spec).helmCharts;
    for (const cluster of fleet) {
      const desired = await desiredFor({ ...chart, overrides, valuesFrom, chart: {} }, cluster, {
        get: async () => ({ data }),
      });
      expect(canonicalJson(desired.values)).toBe(canonicalJson(cluster.had));
    }
  });
  await fc.assert(property, { numRuns: 300 });
});

test('values are taken for secret by their key, their form, or where they end up', () => {
  const plain = {
    existingSecret: 'tls',
    secretName: 'tls',
    tolerations: [{ key: 'pool' }],
    createSecret: true,
    host: 'db',
    hint: 'set password= to reset',
  };
  const secret = {
    dsn: 'host=db password=hunter2',
    adminPassword: 'a',
    url: 'postgres://me:b@db',
    licence: 'in a Secret',
    env: [{ name: 'API_TOKEN', value: 'c' }],
  };
  expect(partSecrets({ ...plain, ...secret }, ['it is in a Secret'])).toEqual({ plain, secret });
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
