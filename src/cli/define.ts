import { type Command, Option } from 'commander';
import { collect } from './arguments.ts';
import type { Handler } from './invocation.ts';

/** A handler is imported when its command runs, so that help starts at once and no command loads another's code. */
type Load = () => Promise<Handler<never>>;
export type Define = (
  usage: string,
  about: { description: string; example: string; load: Load; hasMarkdown?: boolean; under?: Command },
) => Command;

export const fileOption = (): Option =>
  new Option('-f, --filename <path>', 'a file, a folder, or - for standard input; repeatable').argParser(collect);
export const recursiveOption = (): Option => new Option('-R, --recursive', 'also read subfolders');
export const reasonOption = (): Option => new Option('--reason <text>', 'the reason to record in the audit log');
export const dryRunOption = (): Option => new Option('--dry-run', 'only say what would happen');
export const yesOption = (): Option => new Option('-y, --yes', 'do not ask for confirmation');
export const fleetOption = (): Option =>
  new Option('--fleet <path>', 'only this fleet, or a part of a fleet such as retail/Critical');

/** Defines a command that only holds subcommands. */
export const group = (
  program: Command,
  name: string,
  { description, example }: { description: string; example: string },
): Command => program.command(name).description(description).addHelpText('after', `\nExample:\n  sluice ${example}`);
