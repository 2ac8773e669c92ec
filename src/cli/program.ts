import { Command, CommanderError, Option } from 'commander';
import { formatProblem, InvalidInput, messageOf } from '../model/reporting/errors.ts';
import { packageVersion } from '../system/process/package.ts';
import { defineAgent } from './commands/agent/define.ts';
import { defineApplyCommands } from './commands/apply/define.ts';
import { defineBackup } from './commands/backup/define.ts';
import { defineCluster } from './commands/cluster/define.ts';
import { defineControls } from './commands/controls/define.ts';
import { defineDemo } from './commands/demo/define.ts';
import { defineDiscover } from './commands/discover/define.ts';
import { defineHandover } from './commands/handover/define.ts';
import { defineImport } from './commands/import/define.ts';
import { defineMesh } from './commands/mesh/define.ts';
import { defineNodes } from './commands/nodes/define.ts';
import { defineNotifier } from './commands/notifier/define.ts';
import { defineDiff } from './commands/plan/define.ts';
import { defineReadCommands } from './commands/read/define.ts';
import { defineRender } from './commands/render/define.ts';
import { defineSandbox } from './commands/sandbox/define.ts';
import { defineServe } from './commands/serve/define.ts';
import { candidatesCommand, candidatesFor } from './commands/setup/completion.ts';
import { defineSetup } from './commands/setup/define.ts';
import { defineSource } from './commands/source/define.ts';
import { defineToken } from './commands/token/define.ts';
import { defineWindows } from './commands/windows/define.ts';
import type { Define } from './define.ts';
import { type ExitStatus, exitStatus, type Io } from './invocation.ts';

export function buildProgram(io: Io, onExit: (status: ExitStatus) => void): Command {
  const program = new Command('sluice')
    .description('Rolls out changes to a fleet of Kubernetes clusters stage by stage, and halts them when they fail.')
    .option('--state <dir>', 'the folder in which Sluice keeps its state (default: SLUICE_STATE, or .sluice)')
    .option('--hub <context>', 'keep the state in the cluster of this kubeconfig context instead (default: SLUICE_HUB)')
    .addOption(
      new Option(
        '--server <url>',
        'send the command to the API of a running sluice serve (default: SLUICE_SERVER)',
      ).conflicts(['state', 'hub']),
    )
    .option(
      '--token-file <file>',
      'a file with the token for --server (default: the token in SLUICE_TOKEN, or the file in SLUICE_TOKEN_FILE)',
    )
    .option('--kubeconfig <files>', 'the kubeconfig files to use (default: KUBECONFIG, or ~/.kube/config)')
    .addOption(
      new Option('-o, --output <format>', 'the output format; only plan, diff and taint audit support markdown')
        .choices(['table', 'json', 'yaml', 'markdown'])
        .default('table'),
    )
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: (text) => io.stdout.write(text), writeErr: (text) => io.stderr.write(text) })
    .addHelpText('after', '\nExit status: 0 success, 1 failure, 2 invalid input, 3 still waiting.')
    .exitOverride();
  const define: Define = (usage, { description, example, load, hasMarkdown, under = program }) =>
    under
      .command(usage)
      .description(description)
      .addHelpText('after', `\nExample:\n  sluice ${example}`)
      .action(async function (this: Command) {
        if (program.opts().output === 'markdown' && !hasMarkdown)
          throw new InvalidInput(`${this.name()} has no Markdown output`);
        const invocation = { io, args: this.processedArgs, options: this.optsWithGlobals() };
        onExit((await (await load())(invocation as never)) ?? exitStatus.fine);
      });
  program.commandsGroup('Change:');
  defineApplyCommands(define);
  defineImport(define, program);
  defineHandover(define);
  defineDiscover(define, program);
  program.commandsGroup('Read:');
  defineReadCommands(define);
  defineDiff(define);
  defineWindows(define);
  program.commandsGroup('Control a rollout (name its change as in addon/podinfo):');
  defineControls(define);
  program.commandsGroup('Operate:');
  defineCluster(define, program);
  defineAgent(define, program);
  defineServe(define);
  defineRender(define);
  defineBackup(define);
  defineToken(define, program);
  defineSource(define, program);
  defineNotifier(define, program);
  program.commandsGroup('Nodes and pods:');
  defineNodes(define, program);
  program.commandsGroup('Service meshes:');
  defineMesh(define, program);
  program.commandsGroup('Try:');
  defineDemo(define, sluice);
  defineSandbox(define, program);
  program.commandsGroup('Other:').helpCommand(true);
  defineSetup(define);
  define('version', {
    description: 'Print the version',
    example: 'version',
    load: async () => async () => void io.stdout.write(`${packageVersion}\n`),
  });
  return program;
}

/** Runs the command line. It uses the process only through `io`. */
export async function sluice(args: readonly string[], io: Io): Promise<ExitStatus> {
  let status: ExitStatus = exitStatus.fine;
  const program = buildProgram(io, (ended) => {
    status = ended;
  });
  // Half-typed words must not reach the parser.
  if (args[0] === candidatesCommand) {
    const candidates = candidatesFor(program, args.slice(1));
    io.stdout.write(candidates);
    return candidates ? exitStatus.fine : exitStatus.failed;
  }
  // `--version` is no global option, since that would hide the `--version` of `sandbox up`.
  const asksForVersion = args.length === 1 && (args[0] === '--version' || args[0] === '-V');
  try {
    await program.parseAsync(asksForVersion ? ['version'] : args, { from: 'user' });
    return status;
  } catch (error) {
    return report(error, io);
  }
}

function report(error: unknown, { stderr, signal, env }: Io): ExitStatus {
  if (error instanceof CommanderError) return error.exitCode === 0 ? exitStatus.fine : exitStatus.invalid;
  if (signal.aborted) {
    stderr.write('Interrupted.\n');
    return exitStatus.interrupted;
  }
  const messages = error instanceof InvalidInput ? error.problems.map(formatProblem) : [messageOf(error)];
  stderr.write(messages.map((message) => `error: ${printable(message)}\n`).join(''));
  if (env.SLUICE_DEBUG && error instanceof Error) stderr.write(`${error.stack}\n`);
  return error instanceof InvalidInput ? exitStatus.invalid : exitStatus.failed;
}

/** A message may quote a file, whose control characters must not reach the terminal. */
const printable = (text: string): string => text.replaceAll(/[^\P{Cc}\n]/gu, '\uFFFD');
