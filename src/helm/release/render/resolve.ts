import { withNulls } from '../../../model/expressions/substitution.ts';
import { InvalidInput, messageOf, type Problem, Refused, Withheld } from '../../../model/reporting/errors.ts';
import type { Stored } from '../../../model/resources/resource.ts';
import { redactSecretTexts } from '../../../model/secrets/redact.ts';
import { refuseEncrypted, sopsAdvice } from '../../../model/secrets/sops.ts';
import { digestOf, sameJson } from '../../../model/values/digest.ts';
import { decodeFileSet, encodeFileSet, type FileSet, readArchive } from '../../../system/files/file-set.ts';
import { chartMetadata, encryptedFileOf, hasDefinitions, overflowsRecord } from '../../chart.ts';
import type { HelmBinary } from '../../program/binary.ts';
import type { ChartSource } from '../../program/pull.ts';
import type { ReconcilerContext } from '../context.ts';
import type { HelmChartSpec } from '../spec/chart.ts';
import type { GitChart } from '../spec/git-chart.ts';
import { parsePatch } from '../spec/patches.ts';
import type { ResolvedChart, ResolvedOverride, ResolvedRelease, VersionChoice } from '../spec/resolved.ts';
import { type StoredValuesFile, storedValuesFile } from '../spec/values-files.ts';
import { chartsOf } from '../versions/ranges.ts';
import { fetchGitChart, gitChartDigestOf } from './git-chart.ts';
import { pullVerified } from './verified-pull.ts';

interface ResolveServices {
  readonly context: ReconcilerContext;
  readonly binary: HelmBinary;
  readonly signal: AbortSignal;
  /** The releases of the revision whose versions a new one keeps. */
  readonly kept: readonly ResolvedRelease[];
  chooseVersion(spec: HelmChartSpec): Promise<VersionChoice>;
}

/** Fetches every chart once and keeps it, so that no later step depends on a repository or a folder. */
export async function resolveReleases(
  helmCharts: readonly HelmChartSpec[],
  field: string,
  services: ResolveServices,
): Promise<ResolvedRelease[]> {
  const releases: ResolvedRelease[] = [];
  const problems: Problem[] = [];
  for (const [index, chart] of withNulls(helmCharts).entries()) {
    try {
      releases.push(await resolveRelease(chart, services));
    } catch (error) {
      if (error instanceof Refused || services.signal.aborted) throw error;
      problems.push({ field: `${field}[${index}]`, message: messageOf(error) });
    }
  }
  if (problems.length > 0) throw new InvalidInput(problems);
  return releases;
}

async function resolveRelease(spec: HelmChartSpec, services: ResolveServices): Promise<ResolvedRelease> {
  refuseEncrypted('', spec);
  const fetched = new Map<string | undefined, ResolvedChart>();
  const chartAt = async (version: string | undefined): Promise<ResolvedChart> => {
    const chart = fetched.get(version) ?? (await resolveChartVersion({ ...spec, chartVersion: version }, services));
    fetched.set(version, chart);
    return chart;
  };
  const chart = await chartAt(spec.chartVersion);
  const overrides: ResolvedOverride[] = [];
  for (const override of spec.overrides ?? []) {
    const { selector, storedValuesFiles, values, valuesFrom, chartVersion, git, content, patches } = override;
    const own =
      content || git
        ? resolveChartVersion({ ...spec, git, content }, services)
        : chartVersion
          ? chartAt(chartVersion)
          : undefined;
    overrides.push({
      selector,
      values,
      valuesFrom,
      chart: await own,
      patches: patches?.flatMap(parsePatch),
      ...(await readValuesFiles(storedValuesFiles, services)),
    });
  }
  const { releaseName: name, releaseNamespace: namespace, values, valuesFrom = [], options } = spec;
  const files = await readValuesFiles(spec.storedValuesFiles, services);
  return {
    name,
    namespace,
    chart,
    ...files,
    values,
    overrides,
    valuesFrom,
    kubeVersion: spec.kubeVersion,
    options,
    patches: spec.patches?.flatMap(parsePatch),
  };
}

/** The revision keeps a copy of its own, since Git may prune the content that it supplied. */
async function readValuesFiles(
  digest: string | undefined,
  { context }: ResolveServices,
): Promise<{ valuesFiles?: StoredValuesFile[] }> {
  if (!digest) return {};
  return { valuesFiles: storedValuesFile.array().parse(JSON.parse(String(await context.content.get(digest)))) };
}

export async function resolveChartVersion(spec: HelmChartSpec, services: ResolveServices): Promise<ResolvedChart> {
  const { content } = services.context;
  if (spec.content) {
    // The revision keeps a copy of its own, since Git may prune the one that it supplied.
    const bytes = await content.get(spec.content);
    return describe(decodeFileSet(bytes), await content.put(bytes));
  }
  if (spec.git) return resolveGitChart(spec.git, services);
  const { version, requested, stored } = await services.chooseVersion(spec);
  if (stored) return { ...stored, requested };
  const { archive, files } = await download({ ...spec, chartVersion: version }, services);
  return { ...(await describe(files, await content.put(encodeFileSet(files)))), archive: digestOf(archive), requested };
}

async function resolveGitChart(git: GitChart, { context, signal, kept }: ResolveServices): Promise<ResolvedChart> {
  const digest = gitChartDigestOf(git);
  const stored = kept.flatMap(chartsOf).find((chart) => chart.git === digest);
  if (stored) return stored;
  const files = await fetchGitChart(git, context, signal);
  return { ...(await describe(files, await context.content.put(encodeFileSet(files)))), git: digest };
}

async function describe(files: FileSet, content: string): Promise<ResolvedChart> {
  const { name, version } = chartMetadata(files);
  const encrypted = await encryptedFileOf(files);
  if (encrypted) throw new Error(`${encrypted} of ${name}-${version} ${sopsAdvice}`);
  if (overflowsRecord(files)) {
    throw new Error(
      `${name}-${version} does not fit in the 1 MiB of a Helm release Secret; list the files that it does not need in .helmignore`,
    );
  }
  return { name, version, content, hasDefinitions: await hasDefinitions(files) };
}

/**
 * Throws Withheld unless the `helmCharts` of a stored resource reach the repository in the same way. A viewer's plan
 * could otherwise send a stored login to any address, or contact any address that the server can.
 */
function requireStoredSource(chart: HelmChartSpec, stored: readonly Stored[]): void {
  const sourceOf = ({ repositoryURL, plainHTTP = false, credentials }: HelmChartSpec) => [
    repositoryURL,
    plainHTTP,
    credentials,
  ];
  const known = stored.flatMap(({ spec }): HelmChartSpec[] => Object(spec).helmCharts ?? []);
  if (!chart.chartName?.includes('..') && known.some((each) => sameJson(sourceOf(each), sourceOf(chart)))) return;
  throw new Withheld(
    `${chart.chartName} is not fetched, because a viewer's plan may only use a repository that an applied change uses, and none uses ${chart.repositoryURL} with the same credentials and plainHTTP`,
  );
}

/** Returns where a chart is, with the login. Throws if the context does not allow contacting its repository. */
export async function chartSourceOf(spec: HelmChartSpec, context: ReconcilerContext): Promise<ChartSource> {
  const { repositoryURL = '', chartName = '', chartVersion = '', plainHTTP, credentials } = spec;
  if (context.offline) throw new Error(`${chartName} ${chartVersion} is not fetched offline, so there is no diff`);
  if (context.sealed) requireStoredSource(spec, context.sealed.stored);
  const data = credentials && (await (context.sealed ?? context).secrets.get(credentials.secretRef.name))?.data;
  // A value made with `echo` ends in a newline that is no part of it.
  const login = data && { username: data.username?.trim(), password: data.password?.trimEnd(), ca: data['ca.crt'] };
  if (credentials && !login?.password && !login?.ca) {
    throw new Error(`Secret ${credentials.secretRef.name} needs the keys username and password, or ca.crt`);
  }
  return { repositoryURL, chartName, chartVersion, plainHTTP, login };
}

async function download(
  spec: HelmChartSpec,
  { context, binary, signal }: ResolveServices,
): Promise<{ archive: Buffer; files: FileSet }> {
  const source = await chartSourceOf(spec, context);
  const { repositoryURL, chartName, chartVersion, login } = source;
  try {
    const archive = await pullVerified(source, spec.verify, { context, binary, signal });
    return { archive, files: await readArchive(archive) };
  } catch (error) {
    if (error instanceof Refused) throw error;
    const cause = redactSecretTexts(
      messageOf(error).replace(" (try 'helm repo update')", ''),
      login?.password ? [login.password] : [],
    );
    throw new Error(`cannot fetch ${chartName} ${chartVersion} from ${repositoryURL}: ${cause}`);
  }
}
