import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tether } from '../../system/tether.ts';

export interface Running {
  /** Resolves once `isReady` does so with true. Throws with the end of the log if the process ends first. */
  until(isReady: () => Promise<boolean>): Promise<void>;
  stop(): Promise<void>;
}

const startTimeoutMs = 180_000;

/** The processes of one sandbox. None outlives this one, however it ends. */
export class Processes {
  readonly #running = new Set<Running>();
  #stopped = false;

  start(program: string, args: readonly string[], log: string): Running {
    if (this.#stopped) throw new Error('the sandbox is shutting down');
    const output = openSync(log, 'w');
    // These programs take settings from the environment too, and would follow a proxy off the machine.
    const child = spawn(program, args, {
      stdio: ['ignore', output, output],
      env: { ETCD_UNSUPPORTED_ARCH: process.arch },
    });
    closeSync(output);
    const ended = endOf(child);
    const running: Running = {
      until: (isReady) => untilReady(isReady, ended, () => `${basename(program)} did not start:\n${tailOf(log)}`),
      async stop() {
        // Its data is thrown away, so there is nothing to shut down gently for.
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

async function endOf(child: ChildProcess): Promise<void> {
  const untether = child.pid === undefined ? undefined : tether(child.pid);
  await new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
  await untether?.();
}

async function untilReady(isReady: () => Promise<boolean>, ended: Promise<void>, failure: () => string): Promise<void> {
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
