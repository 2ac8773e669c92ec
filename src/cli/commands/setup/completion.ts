// Shell completion. A shell passes the typed words to Sluice without evaluating them, and shows the answer.
import type { Argument, Command, Option } from 'commander';

/** The scripts call this hidden command, which prints a candidate and its description on each line. */
export const candidatesCommand = '__candidates';

export const completionScripts: Record<string, string> = {
  bash: `_sluice() {
  local words candidate
  # COMP_WORDS is also split at = and :, so the line is split here.
  read -ra words <<<"\${COMP_LINE:0:COMP_POINT}"
  [[ \${COMP_LINE:COMP_POINT-1:1} == [[:space:]] ]] && words+=('')
  COMPREPLY=()
  while IFS=$'\\t' read -r candidate _; do
    [[ $COMP_WORDBREAKS == *=* ]] && candidate=\${candidate#*=}
    COMPREPLY+=("$candidate")
  done < <(sluice ${candidatesCommand} "\${words[@]:1}" 2>/dev/null)
}
complete -o default -F _sluice sluice
`,
  zsh: `_sluice() {
  local -a candidates
  candidates=(\${(f)"$(sluice ${candidatesCommand} "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  candidates=("\${(@)candidates/$'\\t'/:}")
  if (( $#candidates )); then _describe sluice candidates; else _files; fi
}
compdef _sluice sluice
`,
  fish: `function __sluice_candidates
    set -l current (commandline -ct)
    sluice ${candidatesCommand} (commandline -opc)[2..] "$current" 2>/dev/null
    or __fish_complete_path "$current"
end
complete -c sluice -f -a '(__sluice_candidates)'
`,
};

type Candidate = readonly [word: string, description: string];

const lineage = (command: Command | null): Command[] => (command ? [command, ...lineage(command.parent)] : []);

const optionsOf = (command: Command): Option[] =>
  lineage(command).flatMap((each) => each.createHelp().visibleOptions(each));

const optionNamed = (command: Command, flag: string): Option | undefined =>
  optionsOf(command).find(({ long, short }) => flag === long || flag === short);

const choicesOf = (taker: Option | Argument | undefined, prefix = ''): Candidate[] =>
  taker?.argChoices?.map((choice) => [prefix + choice, '']) ?? [];

/**
 * Returns the command that `words` end in, how many of its arguments they give, and the flag that still needs a value.
 */
function follow(program: Command, words: readonly string[]) {
  let [command, operands] = [program, 0];
  let awaiting: Option | undefined;
  for (const word of words) {
    if (awaiting) awaiting = undefined;
    else if (/^-./.test(word)) awaiting = optionNamed(command, word);
    else {
      const inner = command.commands.find((each) => each.name() === word);
      if (inner) command = inner;
      else if (word !== 'help') operands += 1;
    }
    if (!awaiting?.required) awaiting = undefined;
  }
  return { command, operands, awaiting };
}

function allFor(program: Command, before: readonly string[], current: string): Candidate[] {
  const { command, operands, awaiting } = follow(program, before);
  if (awaiting) return choicesOf(awaiting);
  const flag = /^(--[^=]+)=/.exec(current)?.[1];
  if (flag) return choicesOf(optionNamed(command, flag), `${flag}=`);
  if (current.startsWith('-'))
    return optionsOf(command).flatMap(({ long, description }) => (long ? [[long, description] as const] : []));
  const inner = operands === 0 ? command.createHelp().visibleCommands(command) : [];
  return [
    ...inner.map((each) => [each.name(), each.description()] as const),
    ...choicesOf(command.registeredArguments[operands]),
  ];
}

/** Returns the completions of the last of `words`, which follow `sluice`. If there are none, the shell offers files. */
export function candidatesFor(program: Command, words: readonly string[]): string {
  const current = words.at(-1) ?? '';
  return [...new Map(allFor(program, words.slice(0, -1), current))]
    .filter(([word]) => word.startsWith(current))
    .map((candidate) => `${candidate.join('\t')}\n`)
    .join('');
}
