import { sluice } from '../../../src/cli/program.ts';

/** Runs the command line in this process, with nothing but `env` for an environment. */
export async function inProcess(args, env = {}) {
  const printed = { stdout: '', stderr: '' };
  const screen = (name) => ({ write: (chunk) => (printed[name] += chunk) });
  const io = {
    stdin: [],
    stdout: screen('stdout'),
    stderr: screen('stderr'),
    env,
    signal: new AbortController().signal,
  };
  const status = await sluice(args, io);
  return { status, ...printed };
}
