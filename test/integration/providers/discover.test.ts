import { expect, test } from 'vitest';
import { workspace } from '../../support/cli/workspace.ts';
import { awsSecret } from '../../support/clouds/eks.ts';
import { startCloud } from '../../support/clouds/index.ts';

test('AKS: every page is read, names are made fit and distinct, and the result is valid as it stands', async () => {
  const cloud = await startCloud('aks');
  const { subscriptionId } = cloud.spec.aks;
  const other = (group, name) => ({
    id: `/subscriptions/${subscriptionId}/resourcegroups/${group}/clusters/${name}`,
    name,
    location: 'westeurope',
  });
  cloud.tags = { environment: 'Ope', 'Cost Centre': '42', owner: 'a: b\n- c' };
  cloud.others = [other('Lab', 'shop'), other('lab', `Big_${'x'.repeat(59)}`)];
  const { write, expecting, json } = workspace(cloud.env);
  const { stdout, stderr } = await expecting(0, `discover aks --subscription ${subscriptionId}`);
  expect(stderr).toContain('left out: "Cost Centre"');
  write('clusters.yaml', stdout);
  const { items } = await json('render -f clusters.yaml');
  expect(items.map(({ metadata }) => metadata.name)).toEqual([
    expect.stringMatching(/^big-x{42}-\w{6}$/),
    'shop-lab',
    'shop-retail',
  ]);
  expect([items[2].metadata.labels, items[2].spec]).toEqual([
    { environment: 'Ope', 'sluice.dev/provider': 'aks', 'topology.kubernetes.io/region': 'francecentral' },
    { connection: { provider: true }, provider: cloud.spec },
  ]);
  expect((await expecting(0, 'validate -f clusters.yaml')).all).not.toContain('same connection');
});

test('GKE: throttling is waited out, and a list that may be incomplete is printed and ends with 1', async () => {
  const cloud = await startCloud('gke');
  cloud.others = [{ name: 'lab', location: 'europe-west1-b', resourceLabels: { environment: 'dev' } }];
  cloud.missingZones = ['us-east1-b'];
  cloud.throttles = 1;
  const { stdout, stderr } = await workspace(cloud.env).expecting(1, 'discover gke --project retail -o json');
  expect(JSON.parse(stdout).items).toMatchObject([
    { metadata: { name: 'lab', labels: { environment: 'dev', 'topology.kubernetes.io/region': 'europe-west1' } } },
    { spec: { provider: cloud.spec } },
  ]);
  expect(stderr).toContain('us-east1-b');
});

test("EKS: a profile is used and recorded, and the cloud's refusal is shown without a secret", async () => {
  const cloud = await startCloud('eks');
  cloud.others = [{ name: 'lab', tags: { environment: 'Dev' } }];
  const { write, expecting } = workspace({ ...cloud.env, AWS_ACCESS_KEY_ID: 'ANOTHER' });
  const file = write(
    'credentials',
    `[prod]\naws_access_key_id=${cloud.accessKey}\naws_secret_access_key=${awsSecret}\n`,
  );
  const env = {
    AWS_SHARED_CREDENTIALS_FILE: file,
    AWS_CONFIG_FILE: write('config', ''),
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const { stdout, stderr } = await expecting(0, 'discover eks --region eu-west-3 --profile prod -o json', { env });
  expect([JSON.parse(stdout).items, stderr]).toMatchObject([
    [
      { metadata: { name: 'lab', labels: { environment: 'Dev' } } },
      { spec: { provider: { eks: { name: 'shop', profile: 'prod' } } } },
    ],
    '',
  ]);
  const misspelt = await expecting(1, 'discover eks --region eu-west-3 --profile prd', { env });
  expect(misspelt.stderr).toMatch(/of region eu-west-3: .*\[prd\]/);
  const { all } = await expecting(1, 'discover eks --region eu-west-3', { env });
  expect([all.includes('security token included in the request is invalid'), all.includes(awsSecret)]).toEqual([
    true,
    false,
  ]);
});
