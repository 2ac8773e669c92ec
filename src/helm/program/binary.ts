import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Refused } from '../../model/reporting/errors.ts';
import { formatDuration } from '../../model/values/duration.ts';
import { inScratchFolder } from '../../system/files/state-directory.ts';
import { runProgram } from '../../system/process/programs.ts';
import { defaultHelmLimits, type HelmLimits } from './limits.ts';
import { patchFailureIn, pluginsFolder } from './post-renderer.ts';

/** helm ran and reported a failure. */
export class HelmError extends Error {
  /** Someone else began to write to the release first, so helm did nothing. */
  get isLocked(): boolean {
    return /another operation \(.*\) is in progress|release: already exists/.test(this.message);
  }

  /** An object of the chart exists, and is not the release's, so helm did nothing. */
  get isOwnershipConflict(): boolean {
    return this.message.includes('invalid ownership metadata');
  }
}

/** A private folder for one piece of work. A secret reaches helm as a file here or as input, never as an argument. */
export interface HelmWorkspace {
  readonly root: string;
  /** Writes a file, and returns its path. */
  write(name: string, content: string | Uint8Array): Promise<string>;
  /** Runs helm, and returns what it printed. Throws HelmError. */
  helm(args: readonly string[], options: RunOptions): Promise<string>;
}

interface RunOptions {
  readonly timeoutMs: number;
  readonly env?: NodeJS.ProcessEnv;
  readonly input?: string;
  /** The stream whose text is returned. The default is standard output. */
  readonly reads?: 'stdout' | 'stderr';
}

/** `--labels`, which marks Sluice's writes, came with 3.13. */
const oldestMinorOfHelm3 = 13;

/** helm lives for a second, and by default spends a quarter of that on collecting a small heap. */
const goRuntimeTuning = { GOGC: '400', GOMEMLIMIT: '256MiB' };

/** Runs the helm program, which is SLUICE_HELM or else the one on PATH. */
export class HelmBinary {
  readonly limits: HelmLimits;
  readonly #program: string;
  readonly #scratch: string;
  readonly #env: NodeJS.ProcessEnv;
  #major: Promise<number> | undefined;

  constructor(scratch: string, env: NodeJS.ProcessEnv, limits = defaultHelmLimits()) {
    this.limits = limits;
    this.#program = env.SLUICE_HELM || 'helm';
    this.#scratch = scratch;
    // These variables would send helm to another cluster, or keep its records somewhere else.
    const inherited = Object.entries(env).filter(([name]) => !/^HELM_(KUBE|NAMESPACE|DRIVER|DEBUG)/.test(name));
    // Go maps some 80 MiB more than it uses, and must collect garbage before the hard limit ends it.
    const withinLimit = limits.mebibytes && { GOMEMLIMIT: `${Math.floor(limits.mebibytes / 3)}MiB` };
    this.#env = { ...goRuntimeTuning, ...Object.fromEntries(inherited), ...withinLimit };
  }

  async majorVersion(signal: AbortSignal): Promise<number> {
    this.#major ??= this.inWorkspace(signal, async ({ helm }) => {
      const version = await helm(['version', '--template', '{{.Version}}'], { timeoutMs: 30_000 });
      const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
      if (major === 4 || (major === 3 && minor >= oldestMinorOfHelm3)) return major;
      throw new Refused(
        `${this.#program} is version ${version}; Sluice needs Helm 4, or Helm 3.${oldestMinorOfHelm3} or later`,
      );
    });
    return this.#major.catch((error) => {
      this.#major = undefined;
      throw error;
    });
  }

  async inWorkspace<Result>(signal: AbortSignal, work: (workspace: HelmWorkspace) => Promise<Result>): Promise<Result> {
    signal.throwIfAborted();
    return inScratchFolder(this.#scratch, 'helm', async (root) => {
      const write = async (name: string, content: string | Uint8Array): Promise<string> => {
        await writeFile(join(root, name), content, { mode: 0o600 });
        return join(root, name);
      };
      const own = {
        KUBECONFIG: await write('kubeconfig', ''),
        KUBECACHEDIR: join(root, 'cache'),
        HELM_CACHE_HOME: join(root, 'cache'),
        HELM_REPOSITORY_CACHE: join(root, 'cache'),
        HELM_REPOSITORY_CONFIG: join(root, 'repositories.yaml'),
        HELM_PLUGINS: join(root, pluginsFolder),
      };
      const helm: HelmWorkspace['helm'] = (args, options) =>
        this.#run(
          args,
          { input: '', reads: 'stdout', ...options, env: { ...this.#env, ...own, ...options.env } },
          signal,
        ).catch((error) => throwWithPatchFailure(error, root));
      return work({ root, write, helm });
    });
  }

  async #run(args: readonly string[], options: Required<RunOptions>, signal: AbortSignal): Promise<string> {
    const { mebibytes } = this.limits;
    // On SIGTERM, helm marks the version that it was writing as failed.
    const result = await runProgram(this.#program, args, { ...options, graceMs: 3000, mebibytes, signal });
    if (!result.failed) return result[options.reads];
    // The exit codes are those of the shell that sets a memory limit.
    if (result.code === 'ENOENT' || result.code === 'EACCES' || result.exitCode === 126 || result.exitCode === 127) {
      throw new Refused(`cannot run "${this.#program}"; install Helm 3 or 4 on PATH, or set SLUICE_HELM to its path`);
    }
    if (result.timedOut) throw new HelmError(`helm ${args[0]} did not end within ${formatDuration(options.timeoutMs)}`);
    // Go prints the stack of every goroutine after this line, which is of no use in a message.
    if (/^fatal error: (runtime: )?(out of memory|cannot allocate memory)/m.test(result.stderr))
      throw new HelmError(`helm ${args[0]} ran out of memory`);
    if (result.signal) throw new Error(`helm was killed by ${result.signal}`);
    throw new HelmError(errorIn(result.stderr));
  }
}

/** Throws the cause that the post-renderer has left, in place of helm's error, or else the error itself. */
async function throwWithPatchFailure(error: unknown, root: string): Promise<never> {
  const failure = error instanceof HelmError && (await patchFailureIn(root));
  if (!failure) throw error;
  const message = `cannot apply the patches: ${failure.message}`;
  throw failure.isRefusal ? new Refused(message) : new HelmError(message);
}

/** helm prints warnings first, then "Error: " and the cause, then perhaps advice about its own flags. */
function errorIn(stderr: string): string {
  const start = stderr.search(/^Error: /m);
  return stderr
    .slice(start < 0 ? 0 : start + 'Error: '.length)
    .replace(/Use --debug flag.*/s, '')
    .replaceAll(/\s+/g, ' ')
    .trim();
}
