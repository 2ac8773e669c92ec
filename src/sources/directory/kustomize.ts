import { Refused } from '../../model/reporting/errors.ts';

const buildTimeoutMs = 60_000;

/** The loader refuses remote bases. These settings stop what it cannot see, such as an address in a transformer. */
const withoutNetwork = {
  GIT_ALLOW_PROTOCOL: 'none',
  HTTP_PROXY: 'http://127.0.0.1:0',
  HTTPS_PROXY: 'http://127.0.0.1:0',
  NO_PROXY: '',
  no_proxy: '',
};

/** Runs SLUICE_KUSTOMIZE, kustomize or kubectl, whichever is installed, without plugins. Returns the YAML. */
export async function runKustomize(
  folder: string,
  env: NodeJS.ProcessEnv,
  flags: readonly string[] = [],
): Promise<string> {
  const { execa } = await import('execa');
  const commands: [string, string][] = env.SLUICE_KUSTOMIZE
    ? [[env.SLUICE_KUSTOMIZE, 'build']]
    : [
        ['kustomize', 'build'],
        ['kubectl', 'kustomize'],
      ];
  for (const [program, verb] of commands) {
    const options = { env: { ...env, ...withoutNetwork }, extendEnv: false, timeout: buildTimeoutMs };
    const result = await execa(program, [verb, folder, ...flags], { ...options, stdin: 'ignore', reject: false });
    if (!result.failed) return result.stdout;
    if (result.timedOut) throw new Error(`${program} did not end within ${buildTimeoutMs / 1000}s`);
    const cause = result.stderr?.replaceAll(/^#.*/gm, '').replaceAll(/\s+/g, ' ').trim();
    if (result.code !== 'ENOENT') throw new Error(`${program}: ${cause || result.shortMessage}`);
  }
  throw new Refused(
    'Kustomize is not installed; put kustomize or kubectl on PATH, or set SLUICE_KUSTOMIZE to the path of kustomize',
  );
}
