// Where a HelmRelease's chart comes from.
import { join } from 'node:path';
import type { z } from 'zod';
import type { AuthoredChart } from '../../../helm/release/spec/chart.ts';
import { isRange } from '../../../helm/release/spec/follow.ts';
import type { FieldLocation } from '../../report.ts';
import { withinRoot } from '../build/artifact.ts';
import type { SourceUse } from '../build/sources.ts';
import type { EnvironmentContext } from '../context.ts';
import { notInFiles, type Reference, readSpec, seenFrom, type WithSpec } from '../objects.ts';
import type { HelmReleaseSpec } from '../schema/helm-release.ts';
import {
  type GitRepositorySpec,
  gitRepositorySpec,
  type HelmChartSpec,
  helmChartSpec,
  helmRepositorySpec,
  type OciRepositorySpec,
  ociRepositorySpec,
} from '../schema/sources.ts';
import { credentialsOf, gitLoginOf, verificationOf } from './access.ts';

export type ChartSource = Omit<AuthoredChart, 'releaseName' | 'releaseNamespace'>;
type Chart = WithSpec<HelmChartSpec>;

const versionDiffers =
  "Flux adds a digest or commit to the chart's version. If the chart puts its version into a pod's labels, the first upgrade replaces that pod.";

function find<Spec>(reference: Reference, schema: z.ZodType<Spec>, at: FieldLocation, { index }: EnvironmentContext) {
  const object = index.use(reference);
  return object ? readSpec(object, schema) : at.refuse(notInFiles(reference));
}

/** Flux takes each new version in a range by itself. */
const versionFields = (chartVersion: string): ChartSource => ({
  chartVersion,
  ...(isRange(chartVersion) && { follow: {} }),
});

function ociVersionOf({ spec: { ref = {} }, at }: WithSpec<OciRepositorySpec>): string | undefined {
  const refuse = (field: string, message: string) => at.at('ref', field).refuse(message);
  if (ref.digest)
    return refuse('digest', 'Sluice names a chart by its version, and stores what it first fetches; use tag alone');
  if (ref.semverFilter) return refuse('semverFilter', 'is not supported; use a range that needs no filter, or a tag');
  if (ref.semver) return ref.semver;
  // A tag cannot hold the `+` of a version, so helm writes `_` for it.
  const version = ref.tag?.replaceAll('_', '+');
  return version && !isRange(version) ? version : refuse('tag', "must be the chart's version, such as 1.2.3");
}

function fromOciRepository(source: WithSpec<OciRepositorySpec>, context: EnvironmentContext): ChartSource | undefined {
  const { spec, at } = source;
  const [, repositoryURL, chartName] = /^(oci:\/\/.+)\/([^/]+)\/?$/.exec(spec.url) ?? [];
  if (!chartName) return at.at('url').refuse('must be oci://HOST/CHART');
  const [version, login, verify] = [
    ociVersionOf(source),
    credentialsOf(source, context),
    verificationOf(source, context),
  ];
  if (!version || !login || !verify) return undefined;
  at.warn('FluxChartVersionDiffers', versionDiffers);
  return {
    repositoryURL,
    chartName,
    ...versionFields(version),
    ...login,
    ...(spec.insecure && { plainHTTP: true }),
    ...verify,
  };
}

const valuesFilesOf = ({ valuesFile, valuesFiles = [] }: HelmChartSpec): string[] =>
  [...(valuesFile ? [valuesFile] : []), ...valuesFiles].map(withinRoot);

/** Returns whether the chart keeps its own values.yaml as its defaults, and refuses it otherwise. */
function keepsDefaults({ spec, at }: Chart, own: string): boolean {
  if (valuesFilesOf(spec).every((file) => file === own)) return true;
  at.at('valuesFiles').refuse('names files inside the chart, which Sluice does not read; copy them into values');
  return false;
}

function fromHelmRepository(chart: Chart, reference: Reference, context: EnvironmentContext): ChartSource | undefined {
  const source = find(reference, helmRepositorySpec, chart.at.at('sourceRef'), context);
  if (!source || !keepsDefaults(chart, 'values.yaml')) return undefined;
  const isOci = source.spec.url.startsWith('oci://');
  if (chart.spec.verify && !isOci)
    chart.at.at('verify').note('OptionNotNeeded', 'Left out. Flux verifies only OCI charts.');
  const [login, verify] = [credentialsOf(source, context), isOci ? verificationOf(chart, context) : {}];
  if (!login || !verify) return undefined;
  return {
    repositoryURL: source.spec.url.replace(/\/+$/, ''),
    chartName: chart.spec.chart,
    ...versionFields(chart.spec.version || '*'),
    ...login,
    ...(isOci && source.spec.insecure && { plainHTTP: true }),
    ...verify,
  };
}

/** Returns the commit or tag that a repository is fixed to. Flux prefers a commit, then a name, a range, and a tag. */
function pinOf({ ref = {} }: GitRepositorySpec): { commit: string } | { tag: string } | undefined {
  if (ref.commit) return { commit: ref.commit };
  const tag = ref.name ? /^refs\/tags\/(.+)/.exec(ref.name)?.[1] : !ref.semver && ref.tag;
  return tag ? { tag } : undefined;
}

function fromPinnedGit(
  chart: Chart,
  source: WithSpec<GitRepositorySpec>,
  context: EnvironmentContext,
): ChartSource | undefined {
  const path = withinRoot(chart.spec.chart);
  const unsupported = (['verify', 'include', 'recurseSubmodules'] as const).filter((field) => source.spec[field]);
  for (const field of unsupported)
    source.at
      .at(field)
      .refuse('is not supported for a chart in Git; check the repository out, and name it with --checkout');
  if (unsupported.length > 0 || !keepsDefaults(chart, join(path, 'values.yaml'))) return undefined;
  const secretRef = gitLoginOf(source, context);
  return {
    git: {
      url: source.spec.url,
      ...pinOf(source.spec),
      ...(path !== '.' && { path }),
      ...(secretRef && { secretRef }),
    },
  };
}

async function fromFolder(
  use: SourceUse,
  chart: Chart | undefined,
  context: EnvironmentContext,
): Promise<ChartSource | undefined> {
  const artifact = await context.sources.artifactOf(use);
  if (!artifact) return undefined;
  const folder = withinRoot(use.path);
  const isChart = await artifact.file(join(folder, 'Chart.yaml'));
  const path = isChart ? artifact.folder(folder) : await artifact.file(folder);
  if (!path)
    return use.at.refuse(`has no chart at ${folder} that is one folder of yours; name such a folder with --checkout`);
  if (!chart) return { path };
  const [first, ...others] = valuesFilesOf(chart.spec);
  const at = chart.at.at('valuesFiles');
  if (first && first !== join(folder, 'values.yaml'))
    return at.refuse("replaces the chart's own values.yaml, which Sluice always reads; list that file first");
  const files = await Promise.all(others.map((each) => artifact.file(each)));
  if (files.includes(undefined) && !chart.spec.ignoreMissingValuesFiles)
    return at.refuse(`names ${others[files.indexOf(undefined)]}, which the source does not have`);
  return { path, valuesFiles: files.filter((each) => each !== undefined) };
}

async function fromHelmChart(chart: Chart, context: EnvironmentContext): Promise<ChartSource | undefined> {
  const { object, spec, at } = chart;
  const reference = seenFrom(object, spec.sourceRef);
  if (reference.kind === 'HelmRepository') return fromHelmRepository(chart, reference, context);
  if (spec.reconcileStrategy === 'Revision') at.at('reconcileStrategy').warn('FluxChartVersionDiffers', versionDiffers);
  const use = { source: reference, path: spec.chart, at: at.at('sourceRef') };
  if (reference.kind !== 'GitRepository' || context.sources.givenFolderOf(reference))
    return fromFolder(use, chart, context);
  if (!context.index.get(reference) && (await context.sources.rootOf(use))) return fromFolder(use, chart, context);
  const source = find(reference, gitRepositorySpec, use.at, context);
  if (!source) return undefined;
  if (pinOf(source.spec)) return fromPinnedGit(chart, source, context);
  if (await context.sources.rootOf(use)) return fromFolder(use, chart, context);
  return source.at
    .at('ref')
    .refuse(
      `Sluice reads a chart in another Git repository only at a tag or commit; set one, or add --checkout ${reference.name}=FOLDER`,
    );
}

/** Returns the fields that say where the chart is. `valuesFiles` has the files that Flux adds to its defaults. */
export async function chartSourceOf(
  { object, spec: { chart, chartRef }, at }: WithSpec<HelmReleaseSpec>,
  context: EnvironmentContext,
): Promise<ChartSource | undefined> {
  if (chart && !chartRef) return fromHelmChart({ object, spec: chart.spec, at: at.at('chart', 'spec') }, context);
  if (chart || !chartRef) return at.refuse('needs exactly one of chart and chartRef');
  const [reference, referenceAt] = [seenFrom(object, chartRef), at.at('chartRef')];
  if (chartRef.kind === 'ExternalArtifact') {
    referenceAt.warn('FluxChartVersionDiffers', versionDiffers);
    return fromFolder({ source: reference, path: '.', at: referenceAt }, undefined, context);
  }
  if (chartRef.kind === 'HelmChart') {
    const declared = find(reference, helmChartSpec, referenceAt, context);
    return declared && fromHelmChart(declared, context);
  }
  const source = find(reference, ociRepositorySpec, referenceAt, context);
  return source && fromOciRepository(source, context);
}
