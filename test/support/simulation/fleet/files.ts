// These resources describe a generated fleet and its five changes.
export const minutes = (count) => count * 60_000;
export const hours = (count) => minutes(60 * count);

export const finalizeAfterMs = minutes(20);
export const noticeMs = minutes(10);

const resource = (kind, name, spec, labels) => ({
  apiVersion: 'sluice.dev/v1alpha1',
  kind,
  metadata: { name, labels },
  spec,
});

export const startOf = ({ startMinute }) => Date.parse('2027-03-01T02:00:00Z') + minutes(startMinute);

/** The window is open for 80 minutes from every even hour. */
export const isInWindow = (time) => time % hours(2) < minutes(80);

export function exclusionOf(fleet) {
  const from = startOf(fleet) + minutes(fleet.exclusionMinute);
  return { from, until: from + minutes(40) };
}

function policyOf(fleet) {
  const [from, until] = Object.values(exclusionOf(fleet)).map((time) => new Date(time).toISOString());
  const windows = Array.from({ length: 12 }, (_, index) => ({ start: `${2 * index}:00`, duration: '80m' }));
  return resource('MaintenancePolicy', 'shifts', {
    windows,
    allowShortWindows: true,
    onClose: fleet.onClose,
    exclusions: [{ name: 'freeze', from, until }],
  });
}

export const clusterFile = ({ name, stage, region, hasWindows }, mode = undefined) =>
  resource(
    'Cluster',
    name,
    { connection: { context: name }, fleet: region, maintenancePolicy: hasWindows ? 'shifts' : undefined, mode },
    { stage },
  );

/** addon/app and the mesh read the Secret `token`, and the label `size` that every cluster has from its Fleet. */
export const inputFiles = ({ inputs: { token, size } }) => [
  { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'token' }, stringData: { value: token } },
  resource('Fleet', 'east', {}, { 'sluice.dev/order': 'early', size }),
  resource('Fleet', 'west', {}, { size }),
];

export function fleetFiles(fleet) {
  const stages = Object.entries(fleet.stages).map(([name, stage], index, all) => ({
    name,
    selector: index < all.length - 1 ? { matchLabels: { stage: name } } : undefined,
    allowEmpty: true,
    ...stage,
  }));
  return [
    policyOf(fleet),
    ...inputFiles(fleet),
    resource('Sequence', 'standard', { stages, maxObservationGap: '15m' }),
    ...fleet.clusters.map((each) => clusterFile(each)),
  ];
}

const chart = (releaseName, chartVersion) => ({
  repositoryURL: 'https://charts.example.com',
  chartName: releaseName.split('-')[0],
  chartVersion,
  releaseName,
  releaseNamespace: 'system',
  ...(releaseName !== 'base' && {
    values: { size: '${{ cluster.labels.size }}' },
    valuesFrom: [{ secretRef: { name: 'token', key: 'value' }, targetPath: 'token' }],
  }),
});

const chartVersion = (number, flaw) => `1.${number}.0${flaw ? `-${flaw}` : ''}`;

const addon = (name, more = () => {}) => ({
  kind: 'Addon',
  name,
  version: chartVersion,
  spec: (version, fleet) => ({
    helmCharts: [chart(name, version)],
    drift: 'Correct',
    onWithdraw: 'Uninstall',
    ...more(fleet),
  }),
});

/** `version(number, flaw)` names an edit of the change. cluster.ts and the drivers know a flawed one by that name. */
export const changes = {
  'addon/base': addon('base'),
  'addon/app': addon('app', ({ hasDependency }) => ({ dependsOn: hasDependency ? ['base'] : undefined })),
  'upgrade/k8s': {
    kind: 'ClusterUpgrade',
    name: 'k8s',
    version: (number, flaw) => `1.34.${2 * number + (flaw ? 1 : 0)}`,
    spec: (version, { blueGreenPools, soakFrom }) => ({
      version,
      soakFrom,
      // The preflight wants room on green itself, which a taint on edge takes away.
      acknowledge: ['FitsNowhere'],
      nodePools: [
        ...(blueGreenPools.length > 0
          ? [
              {
                names: blueGreenPools,
                strategy: 'BlueGreen',
                blueGreen: { drainBatchSize: 1, drainTimeout: '10m', batchSoak: '2m', finalSoak: '6m' },
              },
            ]
          : []),
        { strategy: 'Rolling' },
      ],
    }),
  },
  'mesh/istio': {
    kind: 'MeshMigration',
    name: 'istio',
    version: (number, flaw) => chartVersion(number, flaw && 'broken'),
    spec: (version, { isMeshScheduled }) => ({
      from: { revision: 'old', release: { name: 'istiod-old', namespace: 'system' } },
      to: { revision: 'new', helmCharts: [chart('istiod-new', version)] },
      ...(isMeshScheduled
        ? { scheduled: true, notice: { from: 'Now', fleet: `${noticeMs / 60_000}m`, cluster: '5m' } }
        : { fleets: ['east', 'west'].map((name) => ({ name, strategy: 'Automatic' })) }),
      waves: { sizes: [1, '100%'], soak: '2m' },
      finalizeAfter: `${finalizeAfterMs / 60_000}m`,
    }),
  },
  'taint/edge': {
    kind: 'TaintPolicy',
    name: 'edge',
    version: (number, flaw) => `${flaw ? 'broken' : 'v'}${number}`,
    spec: (value, { taintEffect: effect }) => ({
      nodeSelector: { matchLabels: { role: 'edge' } },
      taints: [{ key: 'team', value, effect }],
      batchSize: 1,
    }),
  },
};

export function changeFile(id, version, fleet) {
  const { kind, name, spec } = changes[id];
  return resource(kind, name, {
    clusterSelector: {},
    sequence: 'standard',
    ...fleet.travel[id],
    ...spec(version, fleet),
  });
}
