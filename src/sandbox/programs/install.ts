import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { execa } from 'execa';
import which from 'which';
import { messageOf, Refused } from '../../model/reporting/errors.ts';
import { download } from './download.ts';
import { type Package, thisPlatform } from './packages.ts';

export interface Provisioning {
  readonly env: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
  /** `detail` changes often, and is for a terminal only. */
  onProgress(step: string, detail?: string): void;
}

/** Absolute paths, by the name of the program. */
export type Programs = Record<string, string>;

export const programCacheOf = (env: NodeJS.ProcessEnv): string =>
  resolve(env.SLUICE_CACHE || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'sluice'), 'programs');

/**
 * Finds a package's programs in SLUICE_SANDBOX_PATH or on PATH, or else installs them into the cache. With a
 * `version`, such as 1.33 or 1.33.4, programs of another version are passed over.
 */
export async function provide(
  pack: Package,
  version: string | undefined,
  provisioning: Provisioning,
): Promise<Programs> {
  const { env } = provisioning;
  const found = await findIn([env.SLUICE_SANDBOX_PATH, env.PATH].filter(Boolean).join(delimiter), pack);
  if (found && (version === undefined || (await hasVersion(found, pack, version)))) return found;
  const wanted = version === undefined || pack.defaultVersion.startsWith(`${version}.`) ? pack.defaultVersion : version;
  const home = join(programCacheOf(env), `${pack.name}-${wanted}`);
  if (!existsSync(home)) await install(pack, wanted, home, provisioning);
  const installed = await findIn(join(home, 'bin'), pack);
  if (installed) return installed;
  throw new Refused(`${home} lacks one of ${pack.programs.join(', ')}; remove that folder and try again`);
}

async function findIn(path: string, { programs }: Package): Promise<Programs | undefined> {
  const entries = await Promise.all(
    programs.map(async (name) => [name, await which(name, { path, nothrow: true })] as const),
  );
  return entries.every(([, found]) => found)
    ? Object.fromEntries(entries.map(([name, found]) => [name, resolve(found ?? '')]))
    : undefined;
}

async function hasVersion(
  found: Programs,
  { programs: [first = ''], versionArgs }: Package,
  version: string,
): Promise<boolean> {
  const { stdout } = await execa(found[first] ?? first, versionArgs, { reject: false, timeout: 30_000 });
  return `${/\d+\.\d+\.\d+/.exec(stdout)?.[0]}.`.startsWith(`${version}.`);
}

/** Installs beside `home` and renames, so that the cache never holds half a package, even with two installing. */
async function install(pack: Package, version: string, home: string, provisioning: Provisioning): Promise<void> {
  const { env, signal } = provisioning;
  await mkdir(programCacheOf(env), { recursive: true });
  const scratch = await mkdtemp(`${home}.installing-`);
  const prefix = join(scratch, 'prefix');
  const managers = await Promise.all(
    ['micromamba', 'mamba', 'conda'].map((name) => which(name, { path: env.PATH, nothrow: true })),
  );
  const manager = managers.find((path) => path !== null);
  const step = `Installing ${pack.name} ${version} from ${manager ? 'conda-forge' : 'its makers'}`;
  const onProgress = (detail?: string): void => provisioning.onProgress(step, detail);
  try {
    onProgress();
    if (manager)
      await installWithConda(manager, [`--prefix=${prefix}`, `${pack.name}=${version}`], {
        ...provisioning,
        onProgress,
      });
    else await installFromMakers(pack, version, join(prefix, 'bin'), { signal, onProgress });
    await rename(prefix, home).catch((error) => (existsSync(home) ? undefined : Promise.reject(error)));
  } catch (error) {
    signal.throwIfAborted();
    const remedy = `Or put ${pack.programs.join(', ')} on PATH or in SLUICE_SANDBOX_PATH.`;
    throw new Refused(`cannot install ${pack.name} ${version}: ${messageOf(error)}\n${remedy}`);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function installWithConda(
  manager: string,
  what: string[],
  { env, signal, onProgress }: Provisioning,
): Promise<void> {
  const args = ['create', '--yes', '--override-channels', '--channel=conda-forge', ...what];
  const child = execa(manager, args, {
    env,
    extendEnv: false,
    stdin: 'ignore',
    all: true,
    cancelSignal: signal,
    reject: false,
  });
  for await (const line of child.iterable({ from: 'all' })) {
    if (/\w/.test(line)) onProgress(line.trim().replaceAll(/\s+/g, ' '));
  }
  const { failed, all } = await child;
  if (failed) throw new Error(all.trim().split('\n').slice(-6).join('\n'));
}

async function installFromMakers(
  pack: Package,
  version: string,
  into: string,
  { signal, onProgress }: Omit<Provisioning, 'env'>,
) {
  if (!/^\d+\.\d+\.\d+$/.test(version))
    throw new Error(`without conda the version must be exact, such as ${pack.defaultVersion}`);
  await mkdir(into, { recursive: true });
  for (const each of pack.downloads(version, thisPlatform))
    await download(each, { into, programs: pack.programs, signal, onProgress });
}
