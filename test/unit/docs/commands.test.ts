import { appendFileSync, cpSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  blocksOf,
  examplesOf,
  expectShown,
  mentionsOf,
  pages,
  readersFolder,
} from '../../support/cli/docs-examples.ts';
import { inProcess } from '../../support/cli/in-process.ts';
import { parseCommandLine } from '../../support/cli/parser.ts';
import { workspace } from '../../support/cli/workspace.ts';

describe('the command line takes', () => {
  const refusals = (callsOf, parse) => {
    const calls = pages.flatMap((page) => callsOf(page).map((call) => ({ page, ...call })));
    expect(calls.length).toBeGreaterThan(50);
    return calls.flatMap(({ page, line, words }) => {
      const { error } = parse(words);
      return error ? `${page}: ${line}: ${error}` : [];
    });
  };

  test('every example', () => {
    expect(refusals(examplesOf, parseCommandLine)).toEqual([]);
  });

  test('every command and flag that a sentence names', () => {
    const asMention = (command) => {
      for (const argument of command.registeredArguments) argument.argOptional();
      for (const option of command.options) {
        Object.assign(option, { mandatory: false, optional: option.required, required: false });
        const { parseArg } = option;
        if (parseArg) option.argParser((value, earlier) => (/^[A-Z]+$/.test(value) ? value : parseArg(value, earlier)));
      }
    };
    const parse = (words) => {
      const result = parseCommandLine(words, asMention);
      return result.code === 'commander.help' || words[0] === 'COMMAND' ? {} : result;
    };
    expect(refusals(mentionsOf, parse)).toEqual([]);
  });
});

/** These contact something, start a program, or need what only a rollout on real clusters leaves in the state. */
const needingMore = `
  run serve demo sandbox doctor discover drain notifier source helm register deregister audit describe addons
  approve complete retry skip rollback agent flux helmfile handover`.split(/\s+/);

function needsNoCluster({ words, isFed, shown }) {
  const { command, options } = parseCommandLine(words);
  if (isFed || options.context || options.server || options.hub) return false;
  if (shown && ['status', 'tree'].includes(command)) return false;
  return command === 'plan' ? options.offline : !needingMore.includes(words[0]) && !needingMore.includes(command);
}

/** What a page tells its reader to write, between two commands. */
const preparations = {
  'sluice apply -f source.yaml': (page) => {
    const login = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'git-login' }, stringData: { password: 'x' } };
    appendFileSync('source.yaml', `${JSON.stringify(login)}\n---\n${blocksOf(page, 'yaml')[0]}`);
  },
  'sluice windows paris-nights -f policy.yaml': (page) => appendFileSync('policy.yaml', blocksOf(page, 'yaml')[0]),
};

/** test/long/docs and test/e2e-extended follow these pages from start to end. */
const needingSandbox = /tutorial|recover-a-halted-rollout|hotfix-production|lay-out-a-repository|move-from-/;

const runnable = pages.filter((page) => !needingSandbox.test(page) && examplesOf(page).some(needsNoCluster));

test.each(runnable)('%s: the examples that need no cluster run, and print what is shown', async (page) => {
  const { root, write } = workspace();
  const before = process.cwd();
  process.chdir(root);
  onTestFinished(() => process.chdir(before));
  cpSync(readersFolder, root, { recursive: true });
  const contexts = ['dev-1', 'int-1', 'ope-1'].map((name) => ({ name, context: {} }));
  const env = { KUBECONFIG: write('kubeconfig', { contexts }) };
  cpSync('fleet.yaml', '.sluice/sandbox/clusters.yaml');
  expect(await inProcess(['apply', '-f', 'fleet.yaml', '-f', 'addons'], env)).toMatchObject({ status: 0 });

  for (const { line, words, into, shown } of examplesOf(page).filter(needsNoCluster)) {
    Object.entries(preparations).find(([start]) => line.startsWith(start))?.[1](page);
    const { status, stdout, stderr } = await inProcess(words, env);
    expect(status, `${line}\n${stderr}`).toBe(shown?.includes('Blocker') ? 1 : 0);
    if (shown) expectShown(stdout, shown);
    if (into) write(into, stdout);
  }
});
