import { chartMetadata } from '../../../src/helm/chart.ts';
import { HelmBinary } from '../../../src/helm/program/binary.ts';
import { HelmClient } from '../../../src/helm/program/client.ts';
import { findIgnoredValues } from '../../../src/helm/release/values/ignored-values.ts';
import { digestOf } from '../../../src/model/values/digest.ts';
import { encodeFileSet } from '../../../src/system/files/file-set.ts';
import { toYaml } from '../../../src/yaml/index.ts';

/** Returns a function that gives a plan's warnings for a chart and its values, and how often the real helm ran for them. */
export function valuesChecker(scratch, env) {
  const client = new HelmClient(new HelmBinary(scratch, env));
  return async (files, values, { before, clusters = ['a'], ...fields } = {}) => {
    const stored = new Map();
    const releaseOf = (chart) => {
      const bytes = encodeFileSet(chart);
      stored.set(digestOf(bytes), bytes);
      const { name, version } = chartMetadata(chart);
      const release = { name: 'app', namespace: 'app', values, overrides: [], valuesFrom: [], ...fields };
      return { ...release, chart: { name, version, content: digestOf(bytes) } };
    };
    let runs = 0;
    const template = (...args) => {
      runs++;
      return client.template(...args);
    };
    const findings = await findIgnoredValues(
      [releaseOf(files)],
      {
        field: 'charts',
        clusters: clusters.map((name) => ({ name, labels: {} })),
        before: before && [releaseOf(before)],
      },
      {
        context: { offline: true, content: { get: async (digest) => stored.get(digest) }, secrets: { get() {} } },
        helm: { template },
        signal: new AbortController().signal,
      },
    );
    return { findings, messages: findings.map(({ message }) => message), runs };
  };
}

/** Returns a chart of these files. What is not text is written as YAML. */
export const chartOf = (files) =>
  new Map(
    Object.entries({ 'Chart.yaml': { apiVersion: 'v2', name: 'app', version: '1.0.0' }, ...files }).map(
      ([path, content]) => [path, Buffer.from(typeof content === 'string' ? content : toYaml(content))],
    ),
  );
