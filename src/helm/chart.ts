import { gzipSync } from 'node:zlib';
import { z } from 'zod';
import { messageOf } from '../model/reporting/errors.ts';
import { isSopsFile } from '../model/secrets/sops.ts';
import { canonicalJson, sameJson } from '../model/values/digest.ts';
import { isMapping, mergeMappings } from '../model/values/merge.ts';
import { decodeText } from '../system/files/decode-text.ts';
import { type FileSet, readArchive } from '../system/files/file-set.ts';
import { parseAllYaml, type ReadOptions, toYaml } from '../yaml/index.ts';
import type { ReleaseRecord } from './storage/records.ts';

const chartFile = z.looseObject({
  name: z.string().min(1),
  version: z.string().min(1),
  appVersion: z
    .string()
    .nullish()
    .transform((text) => text ?? undefined),
});

/** Reads Chart.yaml. Every scalar is read as the text that was written, so that `version: 1.10` is not 1.1. */
export function chartMetadata(chart: FileSet): z.infer<typeof chartFile> {
  const parsed = chartFile.safeParse(documentsOf(chart, 'Chart.yaml', { unquoted: (text) => text })[0]);
  if (!parsed.success) throw new Error('its Chart.yaml needs a name and a version');
  return parsed.data;
}

function documentsOf(chart: FileSet, path: string, options?: ReadOptions): unknown[] {
  try {
    return parseAllYaml(decodeText(chart.get(path) ?? Buffer.alloc(0)), options);
  } catch (error) {
    throw new Error(`its ${path} is not valid YAML: ${messageOf(error)}`, { cause: error });
  }
}

/** Returns the first file that SOPS has encrypted among those that helm would use as they are. */
export async function encryptedFileOf(chart: FileSet): Promise<string | undefined> {
  const isUsed = (path: string): boolean => /^(charts\/[^/]+\/)*(values\.yaml$|templates\/|crds\/)/.test(path);
  const isEncrypted = (text: string): boolean => isSopsFile(text) && !text.includes('SopsSecret');
  return [...(await withDependenciesUnpacked(chart))].find(
    ([path, bytes]) => isUsed(path) && isEncrypted(decodeText(bytes)),
  )?.[0];
}

/** Returns whether the chart may have CRDs under crds/, its own or those of a packed dependency. */
export async function hasDefinitions(chart: FileSet): Promise<boolean> {
  return [...(await withDependenciesUnpacked(chart)).keys()].some((path) => /^(charts\/[^/]+\/)*crds\//.test(path));
}

/**
 * Returns the chart without its templates. Rendering it gives exactly the CRDs of the dependencies that are enabled.
 */
export async function withoutTemplates(chart: FileSet): Promise<FileSet> {
  return new Map(
    [...(await withDependenciesUnpacked(chart))].filter(([path]) => !/^(charts\/[^/]+\/)*templates\//.test(path)),
  );
}

/** Returns the kinds that the chart's templates read from the cluster, as far as they name them outright. */
export async function lookupsOf(chart: FileSet): Promise<{ apiVersion: string; kind: string }[]> {
  return [...(await withDependenciesUnpacked(chart))]
    .filter(([path]) => /^(charts\/[^/]+\/)*templates\//.test(path))
    .flatMap(([, bytes]) => [...bytes.toString().matchAll(/\blookup\s+"([\w./-]+)"\s+"(\w+)"/g)])
    .map(([, apiVersion = '', kind = '']) => ({ apiVersion, kind }));
}

/** Returns the text of the templates and default values of the chart and its dependencies. */
export async function templateTextOf(chart: FileSet): Promise<string> {
  return [...(await withDependenciesUnpacked(chart))]
    .filter(([path]) => /^(charts\/[^/]+\/)*(templates\/|values\.yaml$)/.test(path))
    .map(([, bytes]) => bytes.toString())
    .join('\n');
}

/** Returns whether any file of the chart or of its dependencies matches the pattern. */
export async function chartMentions(chart: FileSet, pattern: RegExp): Promise<boolean> {
  return [...(await withDependenciesUnpacked(chart)).values()].some((bytes) => pattern.test(bytes.toString()));
}

export async function withDependenciesUnpacked(chart: FileSet): Promise<FileSet> {
  const files = new Map<string, Buffer>();
  for (const [path, bytes] of chart) {
    const folder = /^((?:charts\/[^/]+\/)*charts\/[^/]+)\.tgz$/.exec(path)?.[1];
    if (!folder) files.set(path, bytes);
    else
      for (const [inner, content] of await withDependenciesUnpacked(await readArchive(bytes)))
        files.set(`${folder}/${inner}`, content);
  }
  return files;
}

export const defaultValues = (chart: FileSet): Record<string, unknown> =>
  mergeMappings(documentsOf(chart, 'values.yaml').filter(isMapping));

/** Returns whether a release record keeps this file apart from the chart's other files, or does not keep it at all. */
const isListedApart = (path: string): boolean =>
  /^(Chart\.(yaml|lock)|values\.(yaml|schema\.json)|requirements\.(yaml|lock)|\.helmignore|charts\/.*)$/.test(path);

/** Flux records a chart from an OCIRepository without a leading `v`, and with twelve digits of its digest as the build. */
export const isRecordedVersion = (recorded: string, version: string): boolean =>
  recorded === version || /^(.*)\+[0-9a-f]{12}$/.exec(recorded)?.[1] === version.replaceAll(/^v|\+.*/g, '');

/** Returns the chart with another version in its Chart.yaml. */
export function withChartVersion(chart: FileSet, version: string): FileSet {
  const { appVersion } = chartMetadata(chart);
  const metadata = { ...Object(documentsOf(chart, 'Chart.yaml')[0]), version, appVersion };
  return new Map([...chart, ['Chart.yaml', Buffer.from(toYaml(metadata))]]);
}

/**
 * Returns whether a release that someone else wrote was made from this chart. A record does not keep the templates of
 * dependencies, so those templates are taken to follow the chart's version.
 */
export function isMadeFrom({ chart: recorded }: ReleaseRecord, chart: FileSet): boolean {
  const { name, version, appVersion, dependencies } = chartMetadata(chart);
  const theirs = [...(recorded.templates ?? []), ...(recorded.files ?? [])].map((file) => [file.name, file.data ?? '']);
  const ours = [...chart].map(([path, bytes]) => [path, bytes.toString('base64')]);
  const comparable = (files: string[][]) => Object.fromEntries(files.filter(([path = '']) => !isListedApart(path)));
  const defaults = defaultValues(chart);
  return (
    sameJson([name, appVersion], [recorded.metadata.name, recorded.metadata.appVersion]) &&
    isRecordedVersion(recorded.metadata.version, version) &&
    sameJson(comparable(ours), comparable(theirs)) &&
    // helm merges the defaults of dependencies into those that it records.
    (dependencies ? contains(recorded.values, defaults) : sameJson(recorded.values ?? {}, defaults))
  );
}

/**
 * Returns the chart that a release was made from, or undefined if it had dependencies, which a record does not keep.
 */
export function chartIn({ chart, manifest = '' }: ReleaseRecord): FileSet | undefined {
  if (chart.metadata.dependencies?.length || /^# Source: [^/]+\/charts\//m.test(manifest)) return undefined;
  const encoded = [
    ...(chart.templates ?? []),
    ...(chart.files ?? []),
    ...(chart.schema ? [{ name: 'values.schema.json', data: chart.schema }] : []),
  ];
  return new Map([
    ...encoded.map(({ name, data }) => [name, Buffer.from(data ?? '', 'base64')] as const),
    ['Chart.yaml', Buffer.from(toYaml(JSON.parse(canonicalJson(chart.metadata))))],
    ['values.yaml', Buffer.from(toYaml(JSON.parse(canonicalJson(chart.values ?? {}))))],
  ]);
}

function contains(whole: unknown, part: unknown): boolean {
  if (part === null) return true;
  if (typeof part !== 'object' || Array.isArray(part)) return sameJson(whole, part);
  return Object.entries(part).every(([key, value]) => contains(Object(whole)[key], value));
}

/** A Secret holds 1 MiB. The margin allows for helm compressing a little better. */
const maxRecordBytes = 1.05 * 1024 * 1024;

/**
 * Returns whether helm could not store a release of this chart. A record has the chart's own files, but not its
 * dependencies.
 */
export function overflowsRecord(chart: FileSet): boolean {
  const own = [...chart].filter(([path]) => !isListedApart(path)).map(([, bytes]) => bytes.toString('base64'));
  return (gzipSync(own.join()).length * 4) / 3 > maxRecordBytes;
}
