import type { ExitStatus, Io } from '../invocation.ts';
import { painterFor } from '../output.ts';
import { sluice } from '../program.ts';

/** Each with the exit status that it must end with. */
export type Commands = readonly (readonly [string, ExitStatus])[];

export function heading({ stdout, env }: Io, text: string): void {
  stdout.write(`\n${painterFor(stdout, env)('bold', `== ${text}`)}\n`);
}

/** `paths` are the words of a command that stand for a file or a folder. */
export async function perform(commands: Commands, io: Io, paths: Record<string, string>): Promise<void> {
  for (const [command, expected] of commands) {
    io.stdout.write(`\n$ sluice ${command}\n`);
    const actual = await sluice(
      command.split(' ').map((word) => paths[word] ?? word),
      io,
    );
    io.signal.throwIfAborted();
    if (actual !== expected) throw new Error(`"sluice ${command}" ended with status ${actual}, not ${expected}`);
  }
}
