import type { ExitStatus, Invocation, Io, RunCommand } from '../../invocation.ts';
import { painterFor } from '../../output.ts';

/** The terminal that the demo plays in. Its environment leads to the sandbox. */
export interface DemoTerminal extends Io {
  readonly sluice: RunCommand;
}

/** Returns an invocation without arguments, with which the demo opens its own state. */
export const invocationIn = (io: Io): Invocation => ({ io, args: [], options: { output: 'table' } });

/** Command lines, each with the exit status that it must end with. */
export type Commands = readonly (readonly [string, ExitStatus])[];

export function heading({ stdout, env }: Io, text: string): void {
  stdout.write(`\n${painterFor(stdout, env)('bold', `== ${text}`)}\n`);
}

/** Prints and runs each command. `paths` maps words of a command to the files or folders that they stand for. */
export async function runCommands(commands: Commands, io: DemoTerminal, paths: Record<string, string>): Promise<void> {
  for (const [command, expected] of commands) {
    io.stdout.write(`\n$ sluice ${command}\n`);
    const actual = await io.sluice(
      command.split(' ').map((word) => paths[word] ?? word),
      io,
    );
    io.signal.throwIfAborted();
    if (actual !== expected) throw new Error(`"sluice ${command}" ended with status ${actual}, not ${expected}`);
  }
}
