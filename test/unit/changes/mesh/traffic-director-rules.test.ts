import { expect, test } from 'vitest';
import { checkFleetLimits, checkMesh, kindsToRead, scaleOf } from '../../../../src/changes/mesh/decide/check/check.ts';
import { checkedKindOf, istioKinds } from '../../../../src/changes/mesh/spec/rules/kinds.ts';
import { eachItem, pathStepsOf } from '../../../../src/changes/mesh/spec/rules/paths.ts';
import { ruleSets, rules } from '../../../../src/changes/mesh/spec/rules/schema.ts';
import { istioCrds } from '../../../support/mesh/istio-crds.ts';
import {
  injector,
  istio,
  istiod,
  meshOf,
  namespace,
  object,
  podOf,
  rev,
  workload,
} from '../../../support/mesh/objects.ts';

const question = { compatibility: 'traffic-director', from: 'old', to: 'new' };
const base = [injector('old'), namespace('shop', { [rev]: 'old' })];
const found = (objects) =>
  checkMesh(meshOf(base, objects), question).map(({ severity, code, field }) => `${severity} ${code} ${field}`);

const times = (count, make) => Array.from({ length: count }, (_, index) => make(`n${index}`));
const meshConfig = (mesh) => ({ ...object('v1/ConfigMap', 'istio-system/istio-old'), data: { mesh } });
const service = (name, spec) => object('v1/Service', `shop/${name}`, spec);
const web = (spec) => workload('Deployment/web', spec);
const gateways = (replicas) => web({ replicas, annotations: { 'inject.istio.io/templates': 'gateway' } });
const patchOf = (type, config = {}, { operation = 'INSERT_FIRST', ...rest } = {}) => ({
  applyTo: 'HTTP_FILTER',
  patch: {
    operation,
    value: { typed_config: { '@type': `type.googleapis.com/envoy.extensions.filters.http.${type}`, ...config } },
  },
  ...rest,
});
const lua = (inline_code, rest) => patchOf('lua.v3.Lua', { inline_code }, rest);
const filter = (...configPatches) => istio('EnvoyFilter', { configPatches });
const beforeFilter = (name) => ({
  operation: 'INSERT_BEFORE',
  match: { listener: { filterChain: { filter: { subFilter: { name } } } } },
});
const config = (index) => `spec.configPatches[${index}].patch.value.typed_config`;
const annotation = (key) => `spec.template.metadata.annotations["${key}"]`;
const proxyWith = (command) =>
  web({
    pod: { containers: [{ name: 'app' }, { name: 'istio-proxy', lifecycle: { preStop: { exec: { command } } } }] },
  });
const node = (labels) => object('v1/Node', 'one', {}, { labels: { 'cloud.google.com/gke-nodepool': 'a', ...labels } });
const gateway = (gatewayClassName) => object('gateway.networking.k8s.io/v1/Gateway', 'shop/door', { gatewayClassName });

/** What each rule finds, and the nearest thing that it lets pass. */
const cases = [
  ...['WasmPlugin', 'WorkloadEntry', 'WorkloadGroup', 'IstioOperator'].map((kind) => [
    `Blocker ${kind} kind`,
    istio(kind),
    object(`example.com/v1/${kind}`, 'shop/it'),
  ]),
  [
    'Blocker ServiceEntryField spec.endpoints[1].weight',
    istio('ServiceEntry', { endpoints: [{}, { weight: 2 }] }),
    istio('ServiceEntry', { subjectAltNames: [] }),
  ],
  [
    'Blocker ServiceEntryValue spec.endpoints[0].address',
    istio('ServiceEntry', { endpoints: [{ address: 'unix:///run/a' }] }),
    istio('ServiceEntry', { location: 'MESH_EXTERNAL' }),
  ],
  [
    'Blocker ServiceEntryEndpoints spec.endpoints',
    istio('ServiceEntry', { resolution: 'DNS', endpoints: [{}, {}] }),
    istio('ServiceEntry', { resolution: 'DNS', endpoints: [{}] }),
  ],
  [
    'Blocker DestinationRuleField spec.trafficPolicy.tls.credentialName',
    istio('DestinationRule', { trafficPolicy: { tls: { credentialName: 'a' } } }),
    istio('DestinationRule', { trafficPolicy: { tls: { mode: 'SIMPLE' } } }),
  ],
  [
    'Blocker DestinationRuleSubsets spec.subsets',
    ...['bank', 'shop'].map((home) =>
      istio('DestinationRule', { host: `web.${home}.svc.cluster.local`, subsets: [{}] }),
    ),
  ],
  [
    'Warning DestinationRuleUnverified spec.subsets[0].trafficPolicy.tunnel',
    istio('DestinationRule', { host: 'web', subsets: [{ trafficPolicy: { tunnel: {} } }] }),
  ],
  [
    'Blocker SidecarField spec.egress[0].bind',
    istio('Sidecar', { egress: [{ bind: '0.0.0.0' }] }),
    istio('Sidecar', { egress: [{ hosts: ['./*'] }] }),
  ],
  [
    'Blocker GatewayField spec.servers[0].tls.verifyCertificateSpki',
    istio('Gateway', { servers: [{ tls: { verifyCertificateSpki: ['a'] } }] }),
  ],
  ['Warning GatewayUnverified spec.servers[0].name', istio('Gateway', { servers: [{ name: 'a' }] })],
  [
    'Warning VirtualServiceUnverified spec.http[0].mirror_percent',
    istio('VirtualService', { http: [{ mirror_percent: 0 }] }),
  ],
  [
    'Warning VirtualServiceTimeout spec.http[0].timeout',
    ...['1.5s', '2000ms'].map((timeout) => istio('VirtualService', { http: [{ timeout }] })),
  ],
  [
    'Blocker TelemetryField spec.tracing[0].randomSamplingPercentage',
    istio('Telemetry', { tracing: [{ randomSamplingPercentage: 1 }] }),
  ],
  [
    'Warning TelemetryUnverified spec.metrics',
    istio('Telemetry', { metrics: [{}] }),
    istio('Telemetry', { accessLogging: [{ providers: [] }] }),
  ],
  ['Warning ProxyConfigUnverified spec.image.imageType', istio('ProxyConfig', { image: { imageType: 'debug' } })],
  ['Blocker EnvoyFilterField spec.configPatches[0].match.proxy', filter(lua('', { match: { proxy: {} } }))],
  ['Blocker EnvoyFilterTarget spec.configPatches[0].applyTo', filter(lua('', { applyTo: 'CLUSTER' }))],
  [
    'Blocker EnvoyFilterOperation spec.configPatches[0]',
    ...['cors', 'router'].map((name) => filter(lua('', beforeFilter(`envoy.filters.http.${name}`)))),
  ],
  [
    `Blocker EnvoyFilterType ${config(0)}["@type"]`,
    filter(patchOf('ext_authz.v3.ExtAuthz')),
    filter(patchOf('grpc_web.v3.GrpcWeb')),
  ],
  [`Blocker LuaHttpCall ${config(0)}.inline_code`, filter(lua('a\nhandle:httpCall()\n'))],
  [`Blocker LuaScriptSize ${config(0)}.inline_code`, filter(lua('é'.repeat(25_001))), filter(lua('é'.repeat(25_000)))],
  [
    `Blocker LuaTotalSize ${config(2)}.inline_code`,
    ...[3, 2].map((count) => filter(...times(count, () => lua('a'.repeat(50_000))))),
  ],
  [`Blocker LuaPatches ${config(10)}["@type"]`, ...[11, 10].map((count) => filter(...times(count, lua)))],
  ['Warning UnreadableSettings data.mesh', meshConfig('a: ['), meshConfig('')],
  [
    'Blocker MeshConfigField data.mesh.proxyHttpPort',
    meshConfig('proxyHttpPort: 1'),
    meshConfig('accessLogFile: /dev/stdout'),
  ],
  ['Warning MeshConfigUnverified data.mesh.trustDomainAliases', meshConfig('trustDomainAliases: [a]')],
  [
    `Blocker ProxySettingsField ${annotation('proxy.istio.io/config')}.proxyMetadata.HTTP_PROXY`,
    ...['proxyMetadata: {HTTP_PROXY: a}', 'concurrency: 2'].map((text) =>
      web({ annotations: { 'proxy.istio.io/config': text } }),
    ),
  ],
  [
    'Warning ProxySettingsUnverified data.mesh.defaultConfig.extraStatTags',
    meshConfig('defaultConfig: {extraStatTags: [a]}'),
  ],
  [
    `Blocker PodAnnotation ${annotation('sidecar.istio.io/userVolume')}`,
    web({ annotations: { 'sidecar.istio.io/userVolume': '{}' } }),
    [
      web({ annotations: { 'sidecar.istio.io/proxyCPULimit': '1', 'notistio.io/a': 'b' } }),
      namespace('a'),
      workload('Deployment/a/web', { annotations: { 'sidecar.istio.io/userVolume': '{}' } }),
    ],
  ],
  ['Blocker InClusterIstiod metadata.labels.app', istiod('old', '1.29.5')],
  [
    'Warning HostNetwork spec.template.spec.hostNetwork',
    web({ pod: { hostNetwork: true } }),
    web({ pod: { hostNetwork: false } }),
  ],
  ['Blocker GkeSandbox spec.template.spec.runtimeClassName', web({ pod: { runtimeClassName: 'gvisor' } })],
  [
    'Blocker ProxyShell spec.template.spec.containers[1]',
    proxyWith(['sh', '-c', 'sleep 5']),
    proxyWith(['pilot-agent', 'wait']),
  ],
  [
    'Warning ManagedCni spec.initContainers[0].name',
    ...['istio-init', 'istio-validation'].map((name) => [
      web(),
      podOf('Deployment/web', 'old', { initContainers: [{ name }] }),
    ]),
  ],
  ['Warning WorkloadIdentity metadata.labels', node(), node({ 'iam.gke.io/gke-metadata-server-enabled': 'true' })],
  ['Warning GatewayClass spec.gatewayClassName', gateway('istio'), gateway('gke-l7-rilb')],
  [
    'Blocker Endpoints spec.selector',
    ...[5001, 5000].map((replicas) => [
      web({ replicas }),
      service('web', { selector: { app: 'web' } }),
      service('none', {}),
    ]),
  ],
  [
    'Blocker HeadlessEndpoints spec.clusterIP',
    ...[37, 36].map((replicas) => [web({ replicas }), service('web', { clusterIP: 'None', selector: { app: 'web' } })]),
  ],
  ['Warning GatewayPodsZonal spec.replicas', gateways(501), gateways(500)],
  [['Blocker GatewayPods spec.replicas', 'Warning GatewayPodsZonal spec.replicas'], gateways(1501)],
  [
    'Blocker HeadlessServices spec.clusterIP',
    ...[51, 50].map((count) => times(count, (name) => service(name, { clusterIP: 'None' }))),
  ],
  [
    'Blocker NamespaceSidecars spec',
    ...[151, 150].map((count) => times(count, (name) => istio('Sidecar', {}, { name }))),
  ],
  [
    'Blocker WorkloadSidecars spec.workloadSelector',
    ...[21, 20].map((count) => times(count, (name) => istio('Sidecar', { workloadSelector: {} }, { name }))),
  ],
];

test.each(cases.map(([expected, offending, passing = []]) => [expected, offending, passing]))(
  '%s',
  (expected, offending, passing) => {
    expect(found(offending)).toEqual([expected].flat());
    expect(found(passing)).toEqual([]);
  },
);

test('each rule of its own has a case above, or is a limit of the fleet', () => {
  const seen = new Set([
    ...cases.flatMap(([expected]) => expected).map((each) => each.split(' ')[1]),
    ...ruleSets.istio.map(({ name }) => name),
  ]);
  expect(ruleSets['traffic-director'].map(({ name }) => name).filter((name) => !seen.has(name))).toEqual([
    'FleetProxies',
    'FleetServices',
    'ProjectServices',
  ]);
});

test("a fleet's limits count all of its clusters, and not the surge of a restart", () => {
  const pods = times(3, (suffix) => podOf('Deployment/api', 'old', { suffix }));
  const scale = scaleOf(
    meshOf(
      base,
      web({ replicas: 748 }),
      workload('Deployment/api'),
      pods,
      namespace('a'),
      workload('Deployment/a/unmeshed'),
      [
        service('web', { ports: times(20, () => ({})) }),
        istio('DestinationRule', { host: 'web', subsets: [{}, {}, {}] }),
        object('v1/Service', 'a/web', { ports: times(20, () => ({})) }),
      ],
    ),
  );
  expect(scale).toEqual({ proxies: 750, services: 100 });
  expect(checkFleetLimits([scale, scale], question)).toEqual([]);
  const larger = [scale, scale, { proxies: 1, services: 1 }];
  expect(checkFleetLimits(larger, question).map(({ message }) => message)).toEqual([
    expect.stringContaining('1501 proxies, and the limit is 1500'),
    expect.stringMatching(/201 mesh services.*the limit is 200/),
  ]);
  expect(checkFleetLimits(larger, { compatibility: 'istio' })).toEqual([]);
});

test.each(Object.keys(ruleSets))("the rule set %s passes the schema of users' rules, also under new names", (name) => {
  const renamed = ruleSets[name].map((rule) => ({ ...rule, name: `My${rule.name}` }));
  expect(rules.parse(renamed)).toEqual(renamed);
});

/** An outline of a CRD takes any path. */
function exists(schema, [step, ...rest]) {
  if (!schema || step === undefined) return schema !== undefined;
  if (schema['x-kubernetes-preserve-unknown-fields'] && !schema.properties) return true;
  return exists(step === eachItem ? schema.items : (schema.properties?.[step] ?? schema.additionalProperties), rest);
}

test("every kind and field that a rule names is in Istio's CRDs", () => {
  const definitions = new Map(istioCrds().map((each) => [each.metadata.name, each.spec]));
  const definitionOf = (kind) => definitions.get(`${kind?.plural}.${kind?.group}`);
  expect(istioKinds.map((each) => definitionOf(each)?.names.kind)).toEqual(istioKinds.map(({ kind }) => kind));
  const paths = Object.values(ruleSets)
    .flat()
    .flatMap(
      (rule) =>
        definitionOf(checkedKindOf(rule))?.versions.flatMap(({ schema }) =>
          (rule.fields ?? []).map((path) => ({ schema, path })),
        ) ?? [],
    );
  expect(paths.length).toBeGreaterThan(70);
  expect(
    paths.filter(({ schema, path }) => !exists(schema.openAPIV3Schema, pathStepsOf(path))).map(({ path }) => path),
  ).toEqual([]);
});

test('only the rules in force decide what else is read', () => {
  const beyondIstio = (asked) =>
    kindsToRead(asked)
      .slice(istioKinds.length)
      .map(({ plural, namespace }) => [plural, namespace]);
  expect(beyondIstio({ compatibility: 'istio' })).toEqual([]);
  expect(beyondIstio({ ...question, rules: [{ name: 'WorkloadIdentity', disabled: true }] })).toEqual([
    ['istiooperators', undefined],
    ['configmaps', 'istio-system'],
  ]);
});
