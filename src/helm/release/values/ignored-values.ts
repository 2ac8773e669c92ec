// Finds the keys in a release's values that its chart does not use. docs/reference/ignored-values.md has the rules.
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { formatPath } from '../../../model/reporting/wording.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import { withheld } from '../../../model/resources/secret.ts';
import { decodeFileSet } from '../../../system/files/file-set.ts';
import { toYaml } from '../../../yaml/index.ts';
import { HelmError } from '../../program/binary.ts';
import type { RenderInput } from '../../program/client.ts';
import { isSameRelease } from '../../spec/release-name.ts';
import { chartFor, renderInputOf } from '../render/desired.ts';
import type { ReleaseServices } from '../services.ts';
import type { ResolvedChart, ResolvedRelease } from '../spec/resolved.ts';
import { keysOfChart, templatesInValues } from './chart-keys.ts';
import { keysWithoutEffect, type RenderWithout } from './confirm.ts';
import { type KeyPath, knows, unknownKeys, valueAt, withoutKeys } from './key-tree.ts';
import { type Variant, variantsOf } from './variants.ts';
import { type ChartKeys, type IgnoredKey, warningsFor } from './warnings.ts';

export interface ValuesScope {
  readonly clusters: readonly FleetMember[];
  /** The path of the list of charts in the change. */
  readonly field: string;
  /** The releases of the revision before. */
  readonly before?: readonly ResolvedRelease[];
}

/** For one release, helm runs at most this often. A key that is not confirmed by then is not reported. */
const mostRuns = 16;

/** A key that a chart does not seem to use, with the variants that set it. */
interface Suspect {
  readonly path: KeyPath;
  readonly variants: [Variant, ...Variant[]];
}

/** Returns what the chart renders with these values, or undefined if that fails. */
type Render = (values: object) => Promise<string | undefined>;

type KeysReader = (chart: ResolvedChart) => Promise<ChartKeys>;

/** Top-level keys such as `x-common` hold YAML anchors, and a viewer's plan has a stand-in key for each Secret. */
const isExempt = ([key = '', ...inner]: KeyPath): boolean =>
  inner.length === 0 && (key === withheld || /^(x-|[._])/.test(key));

/** Returns a Warning for each ignored key. It runs helm only for a release that seems to have one. */
export async function findIgnoredValues(
  releases: readonly ResolvedRelease[],
  scope: ValuesScope,
  services: ReleaseServices,
): Promise<Finding[]> {
  const findings = releases.map(async (release, index) => {
    const found = await findingsOf(release, scope, services).catch((error): Finding[] => {
      services.signal.throwIfAborted();
      const message = `The values were not checked for keys that the chart ignores: ${messageOf(error)}`;
      return [{ severity: 'Info', code: 'NotCompared', message }];
    });
    return found.map((finding) => ({ ...finding, object: `${scope.field}[${index}]` }));
  });
  return (await Promise.all(findings)).flat();
}

async function findingsOf(release: ResolvedRelease, scope: ValuesScope, services: ReleaseServices): Promise<Finding[]> {
  const variants = await variantsOf(release, scope.clusters, services.context.secrets);
  const keysOf = keysReaderFor(variants, services);
  const ignored = await confirm(await suspectsIn(variants, keysOf), release, services);
  const earlier = scope.before?.find((each) => isSameRelease(each, release));
  const keys: IgnoredKey[] = [];
  for (const { path, variants: affected } of ignored) {
    const [{ desired, clusters }] = affected;
    const before = earlier && (await keysOf(chartFor(earlier, clusters[0])));
    keys.push({
      path,
      value: valueAt(desired.values, path),
      ignoredBy: await keysOf(desired.chart),
      usedBy: before && knows(before.tree, path) ? before : undefined,
      clusters: affected.flatMap((variant) => variant.clusters.map(({ name }) => name)),
    });
  }
  return warningsFor(keys, scope.clusters.length);
}

/** Returns a function that reads each chart once. */
function keysReaderFor(variants: readonly Variant[], { context }: ReleaseServices): KeysReader {
  const templates = new Set(variants.flatMap(({ desired }) => templatesInValues(desired.values)));
  const known = new Map<string, ChartKeys>();
  return async (chart) => {
    const keys = known.get(chart.content) ?? {
      chart,
      tree: await keysOfChart(decodeFileSet(await context.content.get(chart.content)), templates),
    };
    known.set(chart.content, keys);
    return keys;
  };
}

async function suspectsIn(variants: readonly Variant[], keysOf: KeysReader): Promise<Suspect[]> {
  const suspects = new Map<string, Suspect>();
  for (const variant of variants) {
    const { chart, values } = variant.desired;
    if (Object.keys(values).length === 0) continue;
    for (const path of unknownKeys(values, [(await keysOf(chart)).tree]).filter((each) => !isExempt(each))) {
      const id = `${chart.content} ${formatPath(path)}`;
      const suspect = suspects.get(id);
      if (suspect) suspect.variants.push(variant);
      else suspects.set(id, { path, variants: [variant] });
    }
  }
  return [...suspects.values()];
}

/** Returns the suspects that have no effect on what helm renders. Each is tried on the first cluster that sets it. */
async function confirm(
  suspects: readonly Suspect[],
  release: ResolvedRelease,
  services: ReleaseServices,
): Promise<Suspect[]> {
  const confirmed: Suspect[] = [];
  let runs = 0;
  for (const variant of new Set(suspects.map(({ variants }) => variants[0]))) {
    if (runs >= mostRuns) break;
    const own = suspects.filter(({ variants }) => variants[0] === variant);
    const input = await renderInputOf(release, variant.desired, services.context.content);
    const render = rendererFor({ ...input, patches: undefined }, variant.clusters[0], services);
    const paths = own.map(({ path }) => path);
    const without: RenderWithout = async (keys) =>
      runs++ < mostRuns ? render(withoutKeys(variant.desired.values, keys)) : undefined;
    const idle = new Set(await keysWithoutEffect(paths, without));
    for (const suspect of own) if (idle.has(suspect.path)) confirmed.push(suspect);
  }
  return confirmed;
}

/** Renders without a cluster, unless the first rendering shows that the chart needs one. */
function rendererFor(input: RenderInput, cluster: FleetMember, { context, helm, signal }: ReleaseServices): Render {
  const unlessFailed = (rendering: Promise<string>) =>
    rendering.catch((error) => {
      if (error instanceof HelmError) return undefined;
      throw error;
    });
  const offline: Render = (values) => unlessFailed(helm.template({ ...input, values }, signal));
  const online: Render = async (values) => {
    const { client } = await context.connections.of(cluster);
    // The error could quote a secret value, and the preflight has reported whatever keeps the chart from rendering.
    return helm.dryRun({ ...input, values }, client, signal).then(toYaml, () => undefined);
  };
  let chosen: Render | undefined;
  return async (values) => {
    if (chosen) return chosen(values);
    const text = await offline(values);
    chosen = text === undefined && !context.offline ? online : offline;
    return chosen === online ? online(values) : text;
  };
}
