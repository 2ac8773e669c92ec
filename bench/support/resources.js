import { times } from './measure.js';

export const addonCount = 22;

export const resource = (kind, metadata, spec) => ({ apiVersion: 'sluice.dev/v1alpha1', kind, metadata, spec });

export const listOf = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

export const stage = (name, fields) => ({ name, selector: { matchLabels: { environment: name } }, ...fields });

/** Returns clusters of which a tenth are in dev and a tenth in int. */
export const clustersOf = (count, specOf = () => ({})) =>
  times(count, (index) => {
    const metadata = { name: `cluster-${index}`, labels: { environment: ['dev', 'int'][index % 10] ?? 'ope' } };
    return resource('Cluster', metadata, { connection: { context: metadata.name }, ...specOf(index) });
  });

/** Returns an addon with one release, by default of bench/chart, in a namespace of its own. */
export const addonOf = (name, { namespace = name, chart = 'bench/chart', values, ...spec } = {}) =>
  resource(
    'Addon',
    { name },
    {
      clusterSelector: {},
      helmCharts: [{ path: chart, releaseName: name, releaseNamespace: namespace, values }],
      ...spec,
    },
  );

export const addonNames = times(addonCount, (index) => `addon-${index}`);
