import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { killOnExit } from '../../system/process/programs.ts';

export interface RunningProcess {
  /**
   * Polls until `isReady` returns true. Throws with the end of the log if the process exits or the time runs out first.
   */
  untilReady(isReady: () => Promise<boolean>): Promise<void>;
  stop(): Promise<void>;
}

const startTimeoutMs = 180_000;

/** Starts and stops the programs of one sandbox. No program outlives the supervisor, however the supervisor ends. */
export class SandboxProcesses {
  readonly #running = new Set<RunningProcess>();
  #stopped = false;

  start(program: string, args: readonly string[], log: string): RunningProcess {
    if (this.#stopped) throw new Error('the sandbox is shutting down');
    const output = openSync(log, 'w');
    // The environment is not inherited, because these programs read settings from it and would follow a proxy off the
    // machine.
    const child = spawn(program, args, {
      stdio: ['ignore', output, output],
      env: { ETCD_UNSUPPORTED_ARCH: process.arch },
    });
    closeSync(output);
    const ended = untilExited(child);
    const running: RunningProcess = {
      untilReady: (isReady) =>
        pollUntilReady(isReady, ended, () => `${basename(program)} did not start:\n${tailOf(log)}`),
      async stop() {
        // A sandbox's data is thrown away, so its programs need no graceful shutdown.
        child.kill('SIGKILL');
        await ended;
      },
    };
    this.#running.add(running);
    void ended.then(() => this.#running.delete(running));
    return running;
  }

  async stopAll(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#running].map((each) => each.stop()));
  }
}

async function untilExited(child: ChildProcess): Promise<void> {
  const stopWatchdog = child.pid === undefined ? undefined : killOnExit(child.pid);
  await new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
  await stopWatchdog?.();
}

async function pollUntilReady(
  isReady: () => Promise<boolean>,
  ended: Promise<void>,
  failure: () => string,
): Promise<void> {
  let hasEnded = false;
  void ended.then(() => {
    hasEnded = true;
  });
  const deadline = performance.now() + startTimeoutMs;
  while (!(await isReady().catch(() => false))) {
    if (hasEnded || performance.now() > deadline) throw new Error(failure());
    await sleep(100);
  }
}

const tailOf = (log: string): string => readFileSync(log, 'utf8').trim().split('\n').slice(-5).join('\n');
