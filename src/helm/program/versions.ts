import { mkdir, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import compare from 'semver/functions/compare.js';
import valid from 'semver/functions/valid.js';
import { z } from 'zod';
import { encodeLogin, loginInDockerConfig } from '../../system/network/docker-config.ts';
import { RegistryClient } from '../../system/network/registry-client.ts';
import { parseYaml } from '../../yaml/index.ts';
import type { HelmBinary, HelmWorkspace } from './binary.ts';
import { addRepository, type ChartSource } from './pull.ts';

/** The versions of a chart in its repository. */
export interface ChartVersions {
  /** Every version that is SemVer, with or without "v", newest first. */
  readonly all: readonly string[];
  /** Returns when the repository says that a version came out, if it does. */
  publishedAt(version: string): Promise<number | undefined>;
}

const timeoutMs = 5 * 60_000;

const newestFirst = (versions: readonly string[]): string[] =>
  [...new Set(versions)].filter((each) => valid(each)).sort((a, b) => compare(b, a));

/** Go's zero time and the Unix epoch both stand for a time that was left out. */
function timeOf(created: string | undefined): number | undefined {
  const time = Date.parse(created ?? '');
  return time > Date.UTC(2015, 0) ? time : undefined;
}

export function listChartVersions(
  binary: HelmBinary,
  source: ChartSource,
  { env, signal }: { env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<ChartVersions> {
  const list = source.repositoryURL.startsWith('oci://') ? listRegistry : listRepository;
  return binary.limits.online(() =>
    binary.inWorkspace(signal, (workspace) => list(workspace, source, { env, signal })),
  );
}

/**
 * Returns the versions that a range allows, newest first. helm decides, since its ranges differ from those of npm, as
 * in their commas, `!=` and prereleases. It is given an index that has nothing but these versions.
 */
export function versionsInRange(
  binary: HelmBinary,
  { versions, range }: { versions: readonly string[]; range: string },
  signal: AbortSignal,
): Promise<string[]> {
  const match = async (workspace: HelmWorkspace) => {
    const chart = versions.map((version) => ({ apiVersion: 'v2', name: 'chart', version }));
    await mkdir(join(workspace.root, 'cache'), { recursive: true });
    await workspace.write(indexFile, JSON.stringify({ apiVersion: 'v1', entries: { chart } }));
    await workspace.write('repositories.yaml', JSON.stringify({ repositories: [{ name: 'source' }] }));
    return search(workspace, 'chart', `--version=${range}`);
  };
  return binary.limits.offline(() => binary.inWorkspace(signal, match));
}

/** Where helm keeps the index of the repository `source`, within a workspace. */
const indexFile = 'cache/source-index.yaml';

const searchResults = z.array(z.object({ name: z.string(), version: z.string() }));

async function search({ helm }: HelmWorkspace, chartName: string, flag: string): Promise<string[]> {
  const name = `source/${chartName}`;
  const found = await helm(['search', 'repo', '--versions', flag, '--output=json', '--', name], { timeoutMs });
  return newestFirst(
    searchResults.parse(JSON.parse(found)).flatMap((each) => (each.name === name ? each.version : [])),
  );
}

const indexEntries = z.array(z.object({ version: z.string(), created: z.string().optional() }).nullable().catch(null));

async function listRepository(workspace: HelmWorkspace, source: ChartSource): Promise<ChartVersions> {
  const caFile = source.login?.ca && (await workspace.write('ca.crt', source.login.ca));
  await addRepository(workspace, source, { caFile, timeoutMs });
  const all = await search(workspace, source.chartName, '--devel');
  const index = await readFile(join(workspace.root, indexFile), 'utf8');
  // An index can have tens of megabytes, so it is parsed only when a time is needed.
  let entries: z.infer<typeof indexEntries> | undefined;
  return {
    all,
    async publishedAt(version) {
      entries ??= indexEntries.parse(Object(parseYaml(index, { unquoted: (text) => text })).entries[source.chartName]);
      return timeOf(entries.find((each) => each?.version === version)?.created);
    },
  };
}

async function listRegistry(
  workspace: HelmWorkspace,
  source: ChartSource,
  { env, signal }: { env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<ChartVersions> {
  const { repositoryURL, chartName, plainHTTP } = source;
  const login = source.login?.password ? source.login : await savedLoginOf(workspace, source, env);
  // helm can neither list the tags of an OCI repository nor say when one was pushed, so Sluice asks the registry itself.
  const registry = new RegistryClient(`${repositoryURL.replace(/\/+$/, '')}/${chartName}`, {
    plainHTTP,
    auth: login && encodeLogin(login),
    ca: source.login?.ca,
    loginField: 'credentials.secretRef',
    env,
    timeoutMs: 30_000,
    signal,
  });
  // A tag cannot have the "+" of a version, so helm writes "_".
  return {
    all: newestFirst((await registry.tags()).map((tag) => tag.replaceAll('_', '+'))),
    async publishedAt(version) {
      const { annotations } = await registry.manifest(version.replaceAll('+', '_'));
      return timeOf(annotations?.['org.opencontainers.image.created']);
    },
  };
}

/** Returns the login that `helm registry login` or `docker login` has saved in its file, as a pull would use it. */
async function savedLoginOf({ helm }: HelmWorkspace, source: ChartSource, env: NodeJS.ProcessEnv) {
  const files = [
    (await helm(['env', 'HELM_REGISTRY_CONFIG'], { timeoutMs })).trim(),
    join(env.DOCKER_CONFIG || join(env.HOME || homedir(), '.docker'), 'config.json'),
  ];
  for (const file of files) {
    const login = loginInDockerConfig(await readFile(file, 'utf8').catch(() => ''), new URL(source.repositoryURL).host);
    if (login) return login;
  }
  return undefined;
}
