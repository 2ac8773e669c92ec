import { createInterface } from 'node:readline';
import { expect, onTestFinished } from 'vitest';

/** Runs `sluice agent run` in a workspace until the test ends, and resolves once it has connected. */
export async function startAgentProcess(space, args, options = {}) {
  const child = space.sluice(['agent', 'run', ...args], options);
  const lines = [];
  createInterface({ input: child.stderr }).on('line', (line) => lines.push(line));
  const log = () => lines.join('\n');
  /** Signals the agent, and resolves to its exit code or the signal that ended it. */
  const end = async (signal) => {
    child.kill(signal);
    const { exitCode, signal: endedBy } = await child;
    return exitCode ?? endedBy;
  };
  onTestFinished(async () => void (await end('SIGTERM')));
  await expect.poll(log, { timeout: 60_000 }).toContain('connected to');
  return { log, end };
}

/** Writes a new token for a cluster's agent to a file, and returns the flag that names the file. */
export async function tokenFlag(space, cluster, args = [], options = {}) {
  const { stdout } = await space.expecting(0, ['agent', 'token', cluster, ...args], options);
  return `--token-file=${space.write(`${cluster}.token`, `${stdout}\n`)}`;
}
