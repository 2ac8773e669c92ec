import { createInterface } from 'node:readline';
import { expect, onTestFinished } from 'vitest';

/** Starts `sluice serve` in a workspace, and resolves once it listens. Every line that it prints must be JSON. */
export async function startReplica(space, args = [], options = {}) {
  const child = space.sluice(['serve', '--listen=127.0.0.1:0', ...args], options);
  const lines = [];
  createInterface({ input: child.stderr }).on('line', (line) => lines.push(line));
  const log = () =>
    lines.map((line) => {
      if (!line.startsWith('{')) throw new Error(`sluice serve printed: ${line}`);
      return JSON.parse(line);
    });
  await expect.poll(() => lines.length).toBeGreaterThan(0);
  const { url, webhook } = log().find(({ msg }) => msg === 'listening');
  return {
    url,
    webhook,
    log,
    /** Returns the names under which the replica has held a Lease. */
    names: () => log().flatMap(({ lease }) => lease ?? []),
    roles: () => log().flatMap(({ role }) => role ?? []),
    role: async () => (await (await fetch(`${url}/readyz`)).json()).role,
    pid: child.pid,
    /** Returns the value of a gauge without labels. */
    async gauge(name) {
      const text = await (await fetch(`${url}/metrics`)).text();
      return Number(new RegExp(`^${name} (.+)$`, 'm').exec(text)[1]);
    },
    /** Sends a signal that does not end the replica. */
    signal: (signal) => process.kill(child.pid, signal),
    /** Signals the replica, and resolves to its exit code or the signal that ended it. */
    async end(signal) {
      child.kill(signal);
      const { exitCode, signal: endedBy } = await child;
      return exitCode ?? endedBy;
    },
  };
}

/**
 * Runs `sluice serve` until the test ends. It stops before the clean-up, which an addon that corrects drift would undo.
 */
export async function serveDuringTest(space, args = [], options = {}) {
  const replica = await startReplica(space, args, options);
  onTestFinished(() => replica.end('SIGTERM'));
}
