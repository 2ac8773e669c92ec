// helmfile's messages may quote rendered templates and decrypted secrets. So none is shown: a known cause is told in
// Sluice's words, with only the name that it is about.
import { basename, dirname, resolve } from 'node:path';

const causes: [pattern: RegExp, explain: (name: string) => string][] = [
  [/required env var `(\w+)` is not set/, (name) => `a template needs the environment variable ${name}`],
  [/map has no entry for key "([-\w.]+)"/, (name) => `a template reads the value ${name}, which is not set`],
  [/file matching "([^"\n]+)" does not exist/, (name) => `the file ${name} does not exist`],
  [/open ([^\s:]+): no such file or directory/, (name) => `the file ${name} does not exist`],
  [/no matches for path: ([^\s:]+)/, (name) => `the file ${name} does not exist`],
  [/function "(\w+)" not defined/, (name) => `a template calls ${name}, which helmfile does not have`],
  [/field defaultInherit not found in type|unknown (flag|command)/, () => 'the import needs helmfile 1.5.2 or later'],
  [/field (\w+) not found in type/, (name) => `this helmfile does not know the field ${name}`],
  [
    /error downloading|locate: |pkg\/remote/,
    () => 'it needs a remote file, and an import downloads nothing; put a copy of that file beside it',
  ],
  [
    /environments and releases cannot be defined within the same/,
    () => 'helmfile 1.x needs a line "---" between environments and releases',
  ],
  [
    /Add the \.gotmpl file extension/,
    () =>
      'it is not valid YAML; if it has templates, helmfile 1.x needs its name to end in .gotmpl, or HELMFILE_RENDER_YAML=true',
  ],
  [/no top-level config keys/, () => 'it finds no fields there; if the file has a byte order mark, remove that'],
  [/duplicate release/, () => 'it has the same release twice'],
];

export class HelmfileFailure extends Error {
  /** The innermost state file that helmfile was reading, if it named one. */
  readonly file: string | undefined;
  /** Where a template of that file failed: in which part between lines of `---`, and on which line of that part. */
  readonly position: { readonly part: number; readonly line: number } | undefined;

  constructor(stderr: string) {
    const known = causes.flatMap(([pattern, explain]) => {
      const match = pattern.exec(stderr);
      return match ? [explain(match[1] ?? '')] : [];
    });
    super(known[0] ?? 'its message may quote secrets, so run helmfile build --embed-values yourself to read it');
    const [chain = ''] = /^(in \S+: )+/m.exec(stderr) ?? [];
    const files = [...chain.matchAll(/in (?!\.helmfiles\[)(\S+): /g)].map(([, path = '']) => path);
    this.file = files.length > 0 ? files.reduce((outer, inner) => resolve(dirname(outer), inner)) : undefined;
    const [, name = '', part, line] = /during (\S+)\.part\.(\d+) parsing: template: \w+:(\d+)/.exec(stderr) ?? [];
    this.position =
      basename(name) === basename(this.file ?? '.') ? { part: Number(part), line: Number(line) } : undefined;
  }
}
