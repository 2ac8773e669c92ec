import type { Command } from 'commander';

/** These are the spellings that Go accepts for a boolean. */
const booleans = { on: ['true', 'True', 'TRUE', 't', 'T', '1'], off: ['false', 'False', 'FALSE', 'f', 'F', '0'] };
const dryRuns = { on: ['client', 'server', ...booleans.on], off: ['none', ...booleans.off] };

/**
 * Lets a command's boolean flags take a value as in kubectl: `--force=true`, `--dry-run=client`. The last value counts.
 */
export function withKubectlSwitches(command: Command): Command {
  const plainly = (earlier: string[], word: string): string[] => {
    const [flag = '', ...rest] = word.split('=');
    const isSwitch = command.options.some((option) => option.long === flag && option.isBoolean());
    if (!isSwitch || rest.length === 0) return [...earlier, word];
    const [value, { on, off }] = [rest.join('='), flag === '--dry-run' ? dryRuns : booleans];
    if (on.includes(value)) return [...earlier, flag];
    if (off.includes(value)) return earlier.filter((each) => each !== flag);
    return command.error(`error: ${flag} takes ${on[0]} or ${off[0]}, not ${JSON.stringify(value)}`);
  };
  const parse = command.parseOptions.bind(command);
  command.parseOptions = (words) => parse(words.reduce(plainly, []));
  return command;
}
