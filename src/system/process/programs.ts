import { spawn } from 'node:child_process';
import { execa } from 'execa';
import { startTimeout } from '../time/deadline.ts';

/**
 * Kills the process `pid`, or the group `-pid`, if Sluice dies first, even by SIGKILL. A shell waits on a pipe from
 * Sluice, which the kernel closes when Sluice dies. Call the returned function as soon as `pid` has exited.
 */
export function killOnExit(pid: number): () => Promise<void> {
  const watchdog = spawn('/bin/sh', ['-c', 'read -r _ || kill -s KILL -- "$1"', 'watchdog', String(pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // On a machine without a shell the child may outlive Sluice. No guarantee about a cluster depends on this watchdog.
  const ended = new Promise<unknown>((resolve) => watchdog.once('exit', resolve).once('error', resolve));
  watchdog.stdin.on('error', () => {});
  return async () => {
    watchdog.stdin.end('\n');
    await ended;
  };
}

export interface ProgramOptions {
  /** The program's whole environment. Nothing is inherited. */
  readonly env: NodeJS.ProcessEnv;
  readonly input?: string | Uint8Array;
  /** The output is kept whole, with one character for each byte. The caller must know how large it can be. */
  readonly isBinary?: boolean;
  readonly timeoutMs: number;
  /** The time between SIGTERM and SIGKILL. */
  readonly graceMs: number;
  /** The memory that the program may allocate. Each of its children may allocate as much again. */
  readonly mebibytes?: number;
  /** The size of the largest file that the program and its children may write. */
  readonly fileBytes?: number;
  readonly signal: AbortSignal;
}

/** Returns the command, run by a shell that first sets the limits, if there are any. */
function underLimits({ mebibytes, fileBytes }: ProgramOptions, command: string[]): string[] {
  const limits = [
    ...(mebibytes ? [`ulimit -d ${mebibytes * 1024}`] : []),
    // POSIX counts the size of a file in blocks of 512 bytes.
    ...(fileBytes ? [`ulimit -f ${Math.ceil(fileBytes / 512)}`] : []),
  ];
  return limits.length > 0
    ? ['/bin/sh', '-c', `ulimit -c 0; ${limits.join('; ')}; exec "$@"`, 'sh', ...command]
    : command;
}

/**
 * Runs a program in a process group of its own. The program may be a script around another, so a timeout, an abort or
 * Sluice's death ends the whole group. A terminal's Ctrl-C does not reach the group: Sluice stops the program itself,
 * and so knows why it stopped. Rejects only on an abort.
 */
export async function runProgram(program: string, args: readonly string[], run: ProgramOptions) {
  const { env, input = '', timeoutMs, graceMs, signal } = run;
  signal.throwIfAborted();
  const [file = program, ...rest] = underLimits(run, [program, ...args]);
  const output = run.isBinary && ({ encoding: 'latin1', stripFinalNewline: false, maxBuffer: Infinity } as const);
  const child = execa(file, rest, { env, extendEnv: false, input, detached: true, reject: false, ...output });
  if (child.pid === undefined) return child;
  const group = -child.pid;
  const stopWatchdog = killOnExit(group);
  let timedOut = false;
  let timer: NodeJS.Timeout | undefined;
  const cancelTimeout = startTimeout(timeoutMs, () => {
    timedOut = true;
    stop();
  });
  const stop = (): void => {
    cancelTimeout();
    clearTimeout(timer);
    signalGroup(group, 'SIGTERM');
    timer = setTimeout(() => {
      signalGroup(group, 'SIGKILL');
      // A process that has left the group could keep these streams open forever.
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
    }, graceMs);
  };
  signal.addEventListener('abort', stop);
  const result = await child;
  cancelTimeout();
  clearTimeout(timer);
  signal.removeEventListener('abort', stop);
  await stopWatchdog();
  signal.throwIfAborted();
  return Object.assign(result, { timedOut, failed: result.failed || timedOut });
}

function signalGroup(group: number, signal: NodeJS.Signals): void {
  try {
    process.kill(group, signal);
  } catch {
    // The whole group has ended already.
  }
}
