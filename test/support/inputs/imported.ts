import { contentFor } from '../../../src/changes/addon/decide/cluster-content.ts';
import { resolveManifests } from '../../../src/changes/addon/driver/resolve.ts';
import { desiredReleaseFor } from '../../../src/helm/release/render/desired.ts';
import { parsePatch } from '../../../src/helm/release/spec/patches.ts';
import { selects } from '../../../src/model/expressions/selector.ts';
import { substitute, withNulls } from '../../../src/model/expressions/substitution.ts';
import { formatProblem } from '../../../src/model/reporting/errors.ts';
import { directoryTree } from '../../../src/sources/directory/directory.ts';
import { parseAllYaml } from '../../../src/yaml/index.ts';
import { inProcess } from '../cli/in-process.ts';
import { loadSource } from './bundles.ts';

/**
 * Runs `sluice import …`, and loads what it printed as `apply` would. `deliveredTo({ name, labels, vars })` says what a
 * cluster would get. `extra` is more YAML to load, such as Secrets. Pass `--secrets` if the Addons have secret values.
 */
export async function imported(args, { env = { PATH: process.env.PATH }, extra = '' } = {}) {
  const result = await inProcess(['import', ...args], env);
  const documents = parseAllYaml(result.stdout).filter(Boolean);
  const stdin = [Buffer.from(`${result.stdout}\n---\n${extra}`)];
  let loading;
  return {
    ...result,
    documents,
    named: (kind, name) => documents.find((each) => each.kind === kind && each.metadata.name === name),
    async deliveredTo(cluster) {
      loading ??= loadSource({ tree: directoryTree(env), paths: ['-'], stdin });
      return deliveredBy(await loading, cluster);
    },
  };
}

/** Returns the releases and objects that a bundle's Addons give one cluster, without fetching any chart. */
export async function deliveredBy(bundle, { name = 'any', labels = {}, vars = {} }) {
  if (bundle.problems.length > 0) throw new Error(bundle.problems.map(formatProblem).join('\n'));
  const cluster = { name, labels, vars };
  const secrets = { get: async (wanted) => bundle.secrets.find((each) => each.name === wanted) };
  const addons = bundle.resources
    .map(({ resource }) => resource)
    .filter(({ kind, spec }) => kind === 'Addon' && selects(spec.clusterSelector, cluster));
  const [releases, objects] = [[], []];
  for (const { metadata, spec } of withNulls(addons)) {
    for (const chart of spec.helmCharts ?? []) {
      const { chart: source, values, patches } = await desiredReleaseFor(resolved(chart, bundle), cluster, secrets);
      const { releaseName: name, releaseNamespace: namespace, options } = chart;
      releases.push({ addon: metadata.name, name, namespace, ...source, values, patches, options });
    }
    const whole = await resolveManifests(spec, { get: async (digest) => bundle.content.get(digest) });
    const { manifests = [], secretManifests = [] } = contentFor(whole, cluster);
    objects.push(...substitute(manifests, cluster));
    for (const { name, key } of secretManifests)
      objects.push(...parseAllYaml((await secrets.get(name))?.data[key] ?? ''));
  }
  return { releases, objects };
}

/** Returns a chart's entry as a revision holds it. In place of a fetched chart, it has the fields that name one. */
function resolved(chart, bundle) {
  const layer = ({ chartVersion, git, content, storedValuesFiles, patches, ...rest }) => ({
    ...rest,
    chart: (chartVersion ?? git ?? content) && {
      repositoryURL: chart.repositoryURL,
      chartName: chart.chartName,
      chartVersion,
      git,
      content,
    },
    valuesFiles: storedValuesFiles && JSON.parse(String(bundle.content.get(storedValuesFiles))),
    patches: patches?.flatMap(parsePatch),
  });
  return { ...layer(chart), overrides: (chart.overrides ?? []).map(layer) };
}
