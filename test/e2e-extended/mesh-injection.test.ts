// One story on one cluster: each test goes on from the one before.
import { expect, test } from 'vitest';
import { workspace } from '../support/cli/workspace.ts';
import { chartWebhooks, meshOn, publishedWebhooks } from '../support/mesh/mesh.ts';
import { istio, namespace, object, rev, workload } from '../support/mesh/objects.ts';
import { combinations, injectionComparison } from '../support/mesh/precedence.ts';
import { ownSandbox } from '../support/sandbox/own-sandbox.ts';

const { kubeconfig } = await ownSandbox();
const mesh = meshOn('dev-1', { kubeconfig });

const dryRun = async (home, metadata = {}) => {
  const input = JSON.stringify(
    object('v1/Pod', `${home}/trial`, { containers: [{ name: 'app', image: 'app:1' }] }, metadata),
  );
  return JSON.parse(
    (await mesh.kubectl(['create', '--dry-run=server', '--validate=false', '-o', 'json', '-f', '-'], { input })).stdout,
  );
};
const imagesOf = ({ spec }) =>
  [spec.initContainers ?? [], spec.containers].map((list) => list.map(({ image }) => image.split('/').at(-1)));

test("the example chart's webhooks are Istio's own", async () => {
  const wanted = { revision: 'old', tags: ['stable', 'default'] };
  const essence = (all) =>
    Object.fromEntries(
      all.map(({ metadata: { name, labels }, webhooks }) => [name, [labels[rev], labels['istio.io/tag'], webhooks]]),
    );
  const own = essence(await chartWebhooks(wanted));
  expect(
    Object.values(own)
      .map(([, , webhooks]) => webhooks.length)
      .sort(),
  ).toEqual([1, 2, 2, 4]);
  const published = publishedWebhooks(wanted);
  console.log(published ? 'compared with the published webhooks' : 'the published webhooks are not at hand');
  if (published) expect(own).toEqual(essence(published));
});

test('the precedence model agrees with the API server for every combination of labels', async () => {
  await mesh.install({ version: '1.26.8', tags: ['stable'] });
  await mesh.installRevision('new', {
    tag: '1.28.2',
    sidecarInjectorWebhook: { neverInjectSelector: [{ matchLabels: { quiet: 'yes' } }] },
  });
  const names = ['new', 'stable', 'default', 'missing'];
  const agreedOutcomes = await injectionComparison(kubeconfig, {
    namespaceLabels: combinations({ 'istio-injection': ['enabled', 'disabled'], [rev]: names }),
    pods: combinations({ 'sidecar.istio.io/inject': ['true', 'false'], [rev]: names }).map((labels) => ({ labels })),
  });
  const addDefault = async (webhooks) => {
    await mesh.apply(webhooks);
    await mesh.untilServing('old');
  };
  expect(await agreedOutcomes()).toEqual({ new: 12, old: 12, none: 201 });
  const withDefault = { revision: 'old', tags: ['default'] };
  await addDefault(publishedWebhooks(withDefault) ?? (await chartWebhooks(withDefault)));
  expect(await agreedOutcomes()).toEqual({ new: 12, old: 75, none: 138 });
  await addDefault(await chartWebhooks({ ...withDefault, enableNamespacesByDefault: true }));
  expect(await agreedOutcomes()).toEqual({ new: 12, old: 76, none: 137 });
});

test('the proxy is native from 1.27 or when asked, and istiod has its own say', async () => {
  const on = (revision, { labels, ...rest } = {}) =>
    dryRun('default', { labels: { [rev]: revision, ...labels }, ...rest }).then(imagesOf);
  const native = (value) => ({ annotations: { 'sidecar.istio.io/nativeSidecar': value } });
  expect(
    await Promise.all([on('old'), on('old', native('true')), on('new'), on('new', { labels: { quiet: 'yes' } })]),
  ).toEqual([
    [[], ['app:1', 'proxyv2:1.26.8']],
    [['proxyv2:1.26.8'], ['app:1']],
    [['proxyv2:1.28.2'], ['app:1']],
    [[], ['app:1']],
  ]);
});

test('a check finds the same in the cluster as in what kubectl prints of it', async () => {
  await mesh.installCrds({ kinds: ['EnvoyFilter', 'Gateway'], gatewayApi: true });
  const filter = istio('EnvoyFilter', {
    configPatches: [{ applyTo: 'HTTP_FILTER', match: { proxy: { proxyVersion: '^1\\.26' } } }],
  });
  await mesh.apply(
    namespace('shop', { [rev]: 'stable' }),
    workload('Deployment/web', { strategy: { type: 'Recreate' } }),
    { ...filter, apiVersion: 'networking.istio.io/v1alpha3' },
    object('gateway.networking.k8s.io/v1/Gateway', 'shop/door', { gatewayClassName: 'istio' }),
  );
  await expect.poll(proxiesInShop).toEqual(['door old', 'web old', 'web old']);

  const { expecting, write } = workspace({ KUBECONFIG: kubeconfig });
  const kinds =
    'ns,pods,svc,deploy,sts,ds,cronjobs,pdb,mutatingwebhookconfigurations,envoyfilters,gateways.gateway.networking.k8s.io';
  write('cluster.yaml', (await mesh.kubectl(['get', kinds, '-A', '-o', 'yaml'])).stdout);
  const check = async (source) =>
    JSON.parse((await expecting(1, `mesh check --from old --to new -o json ${source}`)).stdout);
  const [live, saved] = await Promise.all([check('--context dev-1'), check('-f cluster.yaml')]);
  expect(
    live.findings.filter(({ object }) => !object.includes('trial-')).map(({ code, object }) => `${code} ${object}`),
  ).toEqual(['ProxyVersionMatch EnvoyFilter shop/it', 'RestartOutage Deployment shop/web']);
  expect(live.clusters).toMatchObject([{ name: 'dev-1', proxies: 3 }]);
  expect(saved.findings.map((each) => ({ ...each, cluster: 'dev-1' }))).toEqual(live.findings);
});

async function proxiesInShop() {
  const { items } = await mesh.get('pods', '-n', 'shop');
  return items.map(({ metadata }) => `${metadata.name.split('-')[0]} ${metadata.annotations?.[rev]}`);
}

test('a gateway rolls as soon as its tag moves, and other pods stay', async () => {
  await mesh.apply(
    (await chartWebhooks({ revision: 'new', tags: ['stable'] })).filter(
      ({ metadata }) => metadata.labels['istio.io/tag'],
    ),
  );
  await expect.poll(proxiesInShop).toEqual(['door new', 'web old', 'web old']);
});

test('without a ready istiod neither a pod nor configuration can be created', async () => {
  await mesh.kubectl(['scale', '-n', 'istio-system', 'deployment/istiod-old', '--replicas=0']);
  const failure = (attempt) =>
    attempt.then(
      () => '',
      ({ stderr }) => stderr,
    );
  await expect
    .poll(() => failure(dryRun('default', { labels: { [rev]: 'old' } })))
    .toContain('failed calling webhook "rev.object.');
  expect(await failure(mesh.apply(istio('Gateway')))).toContain('failed calling webhook "validation.istio.io"');
  expect((await dryRun('shop')).metadata.annotations[rev]).toBe('new');
});
