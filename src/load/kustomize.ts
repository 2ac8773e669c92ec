import { readdir, stat } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { parseAllYaml } from '../yaml/index.ts';
import { plainCause, readText } from './files.ts';

const markers = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const buildTimeoutMs = 60_000;

export const isKustomization = (name: string): boolean => markers.includes(name);

/** The fields of a kustomization that name files or folders, at any depth. */
const locators = new Set([
  'resources',
  'bases',
  'components',
  'crds',
  'configurations',
  'generators',
  'transformers',
  'validators',
  'patchesStrategicMerge',
  'path',
  'files',
  'envs',
  'env',
]);

function locationsIn(value: unknown, field = ''): string[] {
  if (typeof value === 'string')
    return locators.has(field) && !value.includes('\n')
      ? [field === 'files' ? value.replace(/^[^=]*=/, '') : value]
      : [];
  if (Array.isArray(value)) return value.flatMap((item) => locationsIn(item, field));
  return Object.entries(value ?? {}).flatMap(([key, part]) => locationsIn(part, key));
}

async function locationsInFile(file: string): Promise<string[]> {
  try {
    return locationsIn(parseAllYaml(await readText(file)));
  } catch (error) {
    throw new Error(`${relative('.', file)}: ${plainCause(error)}`);
  }
}

const isRemote = (location: string): boolean => /^(\w+:\/\/|git::|[-\w]+@[-\w.]+[:/]|github\.com[:/])/i.test(location);

/** The files that a kustomization and its bases name. Throws on one that is remote. */
export async function kustomizeInputs(folder: string, found = new Set<string>()): Promise<Set<string>> {
  const marker = (await readdir(folder)).find(isKustomization);
  const file = marker && join(folder, marker);
  if (!file || found.has(file)) return found;
  found.add(file);
  for (const location of await locationsInFile(file)) {
    if (isRemote(location)) {
      const shown = location.replace(/\/\/[^/]*@/, '//');
      throw new Error(
        `${relative('.', file)} names ${shown}, and Sluice fetches no remote base; keep a copy beside it (kustomize localize makes one)`,
      );
    }
    const path = resolve(folder, location);
    // One that is missing is for Kustomize to report.
    if ((await stat(path).catch(() => undefined))?.isDirectory()) await kustomizeInputs(path, found);
    else found.add(path);
  }
  return found;
}

/** For what `kustomizeInputs` cannot see, such as an address in the configuration of a transformer. */
const withoutNetwork = {
  GIT_ALLOW_PROTOCOL: 'none',
  HTTP_PROXY: 'http://127.0.0.1:0',
  HTTPS_PROXY: 'http://127.0.0.1:0',
  NO_PROXY: '',
  no_proxy: '',
};

/** Runs SLUICE_KUSTOMIZE, kustomize or kubectl, whichever there is, without plugins. Gives YAML. */
export async function kustomize(folder: string, env: NodeJS.ProcessEnv | undefined): Promise<string> {
  if (!env) throw new Error('Kustomize runs only on the command line; use what sluice render prints');
  const { execa } = await import('execa');
  const commands: [string, string][] = env.SLUICE_KUSTOMIZE
    ? [[env.SLUICE_KUSTOMIZE, 'build']]
    : [
        ['kustomize', 'build'],
        ['kubectl', 'kustomize'],
      ];
  for (const [program, verb] of commands) {
    const options = { env: { ...env, ...withoutNetwork }, extendEnv: false, timeout: buildTimeoutMs };
    const result = await execa(program, [verb, folder], { ...options, stdin: 'ignore', reject: false });
    if (!result.failed) return result.stdout;
    if (result.timedOut) throw new Error(`${program} did not end within ${buildTimeoutMs / 1000}s`);
    const cause = result.stderr?.replaceAll(/^#.*/gm, '').replaceAll(/\s+/g, ' ').trim();
    if (result.code !== 'ENOENT') throw new Error(`${program}: ${cause || result.shortMessage}`);
  }
  throw new Error('it needs Kustomize; install kustomize or kubectl on PATH, or name the former in SLUICE_KUSTOMIZE');
}
