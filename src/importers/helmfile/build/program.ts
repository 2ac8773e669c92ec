import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { Refused } from '../../../model/reporting/errors.ts';
import { runProgram } from '../../../system/process/programs.ts';
import { HelmfileFailure } from './failure.ts';
import { Mirror } from './mirror.ts';

const timeoutMs = 300_000;

/**
 * helmfile runs this script in place of helm, which so reaches no cluster or repository. For `helm secrets decrypt`,
 * the script notes the file, and prints the answer that Sluice has prepared for it.
 */
const helmStandIn = `#!/bin/sh
for file; do :; done
case " $* " in
  *" secrets decrypt "*) printf '%s\\n' "$file" >> "\${0%/*}/asked"; cat "\${0%/*}/answers$file" 2>/dev/null || echo '{}' ;;
  *" version "*) echo v3.19.0 ;;
  *" registry login "*) ;;
  *) exit 1 ;;
esac
`;

const nowhere = 'http://127.0.0.1:0';

const offline = {
  KUBECONFIG: devNull,
  GIT_ALLOW_PROTOCOL: 'none',
  HTTP_PROXY: nowhere,
  HTTPS_PROXY: nowhere,
  http_proxy: nowhere,
  https_proxy: nowhere,
  NO_PROXY: '',
  no_proxy: '',
  // The clouds' SDKs do not use a proxy for the metadata service.
  AWS_EC2_METADATA_DISABLED: 'true',
  GCE_METADATA_HOST: '127.0.0.1:0',
  HELMFILE_UPGRADE_NOTICE_DISABLED: 'true',
  // helmfile knows this variable from 1.7.1 on. states.ts keeps earlier versions from running hooks.
  HELMFILE_DISABLE_HOOKS: 'true',
  HELMFILE_DEBUG: undefined,
  HELMFILE_LOG_LEVEL: undefined,
};

export interface HelmfileSettings {
  readonly env: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
  /** Returns the YAML that helmfile is to take for the plaintext of a file in an environment's `secrets`. */
  secretsIn(file: string): Promise<string>;
}

export interface HelmfileResult {
  readonly stdout: string;
  readonly stderr: string;
  readonly failure?: HelmfileFailure;
}

/** Runs helmfile without helm, a cluster or a network. Whatever it prints is secret. */
export class Helmfile {
  /** A private folder, which is removed afterwards. */
  readonly folder: string;
  readonly mirror: Mirror;
  readonly #settings: HelmfileSettings;
  readonly #answered = new Set<string>();

  private constructor(folder: string, settings: HelmfileSettings) {
    this.folder = folder;
    this.mirror = new Mirror(join(folder, 'mirror'));
    this.#settings = settings;
  }

  static async use<Result>(settings: HelmfileSettings, use: (helmfile: Helmfile) => Promise<Result>): Promise<Result> {
    const folder = await realpath(await mkdtemp(join(tmpdir(), 'sluice-helmfile-')));
    try {
      await writeFile(join(folder, 'helm'), helmStandIn, { mode: 0o700 });
      await writeFile(join(folder, 'asked'), '');
      const plugin = { name: 'secrets', version: '4.0.0', command: `${join(folder, 'helm')} secrets` };
      await writeWithFolders(join(folder, 'plugins/secrets/plugin.yaml'), JSON.stringify(plugin));
      return await use(new Helmfile(folder, settings));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** Runs helmfile, and runs it again if it has asked for secrets that had no answer yet. */
  async attempt(args: readonly string[]): Promise<HelmfileResult> {
    const result = await this.#runOnce(args);
    const asked = new Set((await readFile(join(this.folder, 'asked'), 'utf8')).split('\n'));
    const unanswered = [...asked].filter((file) => file !== '' && !this.#answered.has(file));
    for (const file of unanswered) {
      const answer = await this.#settings.secretsIn(this.mirror.withOriginalPaths(file));
      await writeWithFolders(join(this.folder, 'answers', file), answer);
      this.#answered.add(file);
    }
    return unanswered.length > 0 ? this.attempt(args) : result;
  }

  /** Returns what helmfile printed. Throws a HelmfileFailure. */
  async run(args: readonly string[]): Promise<string> {
    const { stdout, failure } = await this.attempt(args);
    if (failure) throw failure;
    return stdout;
  }

  async #runOnce(args: readonly string[]): Promise<HelmfileResult> {
    const { env, signal } = this.#settings;
    const program = env.SLUICE_HELMFILE || 'helmfile';
    const flags = [`--helm-binary=${join(this.folder, 'helm')}`, '--no-color', '--allow-no-matching-release'];
    const { code, failed, timedOut, stdout, stderr } = await runProgram(program, [...args, ...flags], {
      // For an environment's secrets, helmfile ignores --helm-binary.
      env: {
        ...env,
        ...offline,
        PATH: [this.folder, env.PATH].join(delimiter),
        HELM_PLUGINS: join(this.folder, 'plugins'),
      },
      timeoutMs,
      graceMs: 2000,
      signal,
    });
    if (code === 'ENOENT' || code === 'EACCES')
      throw new Refused(
        `cannot run "${program}"; install helmfile 1.5.2 or later on PATH, or set SLUICE_HELMFILE to its path`,
      );
    if (timedOut) throw new Refused(`helmfile did not end within ${timeoutMs / 1000}s`);
    const failure = failed ? new HelmfileFailure(this.mirror.withOriginalPaths(stderr)) : undefined;
    return { stdout, stderr, failure };
  }
}

export async function writeWithFolders(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, text);
}
