import { isMapping } from '../../../model/values/merge.ts';
import { type Block, blockOfText, textOf, topLevelFields, valueIn } from './outline.ts';
import type { Helmfile } from './program.ts';
import { basesNamedIn, readSources, stateFilesAt } from './sources.ts';

/** Asked for an environment that no file has, helmfile stops as soon as it has read the declared ones. */
const undeclared = 'sluice-undeclared';

function namesIn(field: Block): string[] {
  const value = valueIn(field);
  if (isMapping(value)) return Object.keys(value);
  // The field refers to an anchor elsewhere in its file.
  const keys = [...textOf(field).matchAll(/^( +)["']?(\w[-\w.]*)["']?:/gm)];
  return keys.flatMap(([, indent, name = '']) => (indent === keys[0]?.[1] ? name : []));
}

/**
 * Returns the environments that a state file, or a folder of them, declares. helmfile has no command for that, and
 * `build` often fails without the right one. But its debug log has each template's result, with numbered lines.
 */
export async function declaredEnvironments(helmfile: Helmfile, path: string, flags: readonly string[]) {
  const args = ['print-env', `--file=${path}`, `--environment=${undeclared}`, '--sequential-helmfiles', '--debug'];
  const { stderr } = await helmfile.attempt([...args, ...flags]);
  const rendered = blockOfText(path, Array.from(stderr.matchAll(/^ *\d+: (.*)$/gm), ([, line]) => line).join('\n'));
  const sources = await Promise.all(
    (await stateFilesAt(path)).map((file) => readSources(file, basesNamedIn(rendered))),
  );
  const plain = sources.flat().filter(({ file }) => !file.endsWith('.gotmpl'));
  const names = [rendered, ...plain].flatMap((file) => topLevelFields(file, 'environments')).flatMap(namesIn);
  const declared = new Set(names.filter((name) => name !== undeclared));
  return declared.size > 0 ? [...declared] : ['default'];
}
