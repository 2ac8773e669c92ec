import { buildProgram } from '../../../src/cli/program.ts';

const commandsOf = (command) => [command, ...command.commands.flatMap(commandsOf)];

/**
 * Returns how the real command line parses `words`, without running the command. `adapt` may alter each command first.
 */
export function parseCommandLine(words, adapt = () => {}) {
  const nowhere = { write() {} };
  const program = buildProgram({ stdout: nowhere, stderr: nowhere, env: {} }, () => {});
  let result = {};
  for (const command of commandsOf(program).filter(({ commands }) => commands.length === 0)) {
    adapt(command);
    command.action(() => {
      result = { command: command.name(), args: command.args, options: command.optsWithGlobals() };
    });
  }
  try {
    program.parse(words, { from: 'user' });
    return result;
  } catch (error) {
    return error.exitCode === 0 ? result : { error: error.message, code: error.code };
  }
}
