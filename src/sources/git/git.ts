import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { formatDuration } from '../../model/values/duration.ts';
import { type ProgramOptions, runProgram } from '../../system/process/programs.ts';
import { type RemoteOptions, tooLargeToDownload } from '../remote.ts';

export interface GitSettings extends Pick<ProgramOptions, 'input' | 'isBinary'> {
  /** Git's configuration. It is passed in the environment, so that no credential is among the arguments. */
  readonly config?: Readonly<Record<string, string>>;
  readonly env?: Readonly<Record<string, string>>;
}

/** Runs git, and returns its output. */
export type Git = (args: readonly string[], settings?: GitSettings) => Promise<string>;

const baseConfig = {
  'core.hooksPath': '/dev/null',
  'maintenance.auto': 'false',
  'gc.auto': '0',
  // The download is kept as one pack, so the limit on the size of a file is the limit on the download.
  'fetch.unpackLimit': '1',
};

/** Returns a git that works on a repository in `folder`, and reads no configuration or credential of this machine. */
export function isolatedGit({ folder, env, limits, signal }: RemoteOptions): Git {
  return async (args, settings = {}) => {
    const config = Object.entries({ ...baseConfig, ...settings.config });
    const isFetch = args[0] === 'fetch';
    const result = await runProgram('git', args, {
      env: {
        PATH: env.PATH,
        HOME: folder,
        TMPDIR: folder,
        LC_ALL: 'C',
        GIT_DIR: join(folder, 'git'),
        GIT_CONFIG_NOSYSTEM: '1',
        GIT_TERMINAL_PROMPT: '0',
        GIT_ALLOW_PROTOCOL: 'https:http:ssh',
        GIT_CONFIG_COUNT: String(config.length),
        ...Object.fromEntries(config.map(([key], index) => [`GIT_CONFIG_KEY_${index}`, key])),
        ...Object.fromEntries(config.map(([, value], index) => [`GIT_CONFIG_VALUE_${index}`, value])),
        ...settings.env,
      },
      timeoutMs: limits.timeoutMs,
      graceMs: 1000,
      input: settings.input,
      isBinary: settings.isBinary,
      fileBytes: isFetch ? limits.downloadBytes : undefined,
      signal,
    });
    if (!result.failed) return result.stdout;
    if (result.code === 'ENOENT') throw new Error('git is not installed; put it on the PATH of Sluice');
    if (result.timedOut) throw new Error(`git ${args[0]} did not end within ${formatDuration(limits.timeoutMs)}`);
    if (result.isMaxBuffer) throw new Error(`git ${args[0]} listed too many files or tags`);
    if (isFetch && (await largestPackIn(folder)) >= limits.downloadBytes) throw tooLargeToDownload(limits);
    throw new Error(causeIn(result.stderr.replaceAll(folder, '')) || `git ${args[0]} failed`);
  };
}

/** git does not say that the limit has stopped a fetch, but leaves what it has received. */
async function largestPackIn(folder: string): Promise<number> {
  const packs = join(folder, 'git/objects/pack');
  const sizes = await Promise.all((await readdir(packs)).map(async (name) => (await stat(join(packs, name))).size));
  return Math.max(0, ...sizes);
}

/**
 * Returns git's complaint in one line. The host's own words are left out, since they might echo a credential. So are
 * timings, so that a lasting failure keeps one message.
 */
function causeIn(stderr: string): string {
  const advice = /^(remote:|hint:|@|Please make sure|and the repository exists|fatal: Could not read from remote)/;
  return stderr
    .split(/\r?\n/)
    .filter((line) => line.trim() && !advice.test(line))
    .map((line) => line.replace(/^(fatal|error): (unable to access '[^']*': )?/, '').replace(/ after \d+ ms/, ''))
    .join(' ')
    .slice(0, 600);
}
