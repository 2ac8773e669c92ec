import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { absolutePath } from '../../load/files.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { looksSecret } from '../../model/secrets/secret-values.ts';
import { plainCause } from '../../system/files/read-text.ts';
import type { Converted } from '../converted.ts';
import type { ConvertContext } from '../file-importer.ts';
import { UniqueNames } from '../output/names.ts';
import { Addons } from './addons.ts';
import { declaredEnvironments } from './build/environments.ts';
import { Helmfile } from './build/program.ts';
import { readSources, stateFilesAt } from './build/sources.ts';
import { convertWithSecrets } from './environment-secrets.ts';
import { refuseFetching } from './releases.ts';

export interface HelmfileOptions {
  readonly environment?: readonly string[];
  readonly stateValuesFile?: readonly string[];
  readonly stateValuesSet?: readonly string[];
}

const defaultNames = ['helmfile.yaml', 'helmfile.yaml.gotmpl', 'helmfile.d'];

/** Returns what helmfile is to read. For a folder, that is what helmfile would find there, or else all of its files. */
async function statePathOf(given: string, { files }: ConvertContext): Promise<string> {
  if (given === '-')
    throw new InvalidInput('a helmfile names other files by their paths, so -f must be a file or a folder');
  const path = absolutePath(files.tree, given);
  await realpath(path).catch((error) => {
    throw new InvalidInput([{ file: given, message: `cannot be read: ${plainCause(error)}` }]);
  });
  const found = defaultNames.map((name) => join(path, name)).find(existsSync) ?? path;
  return join(await realpath(dirname(found)), basename(found));
}

/** Names a cluster after its file, or after its folder if the file has helmfile's default name. */
const clusterNameOf = (path: string): string =>
  basename(defaultNames.includes(basename(path)) ? dirname(path) : path).replace(/\.ya?ml(\.gotmpl)?$/, '');

/** A template may put a variable such as API_TOKEN under any key. A short text or a path would match by chance. */
const secretVariables = (env: NodeJS.ProcessEnv): string[] =>
  Object.entries(env).flatMap(([name, text = '']) =>
    text.length >= 8 && !text.startsWith('/') && looksSecret('text', [name]) ? text : [],
  );

export async function convertHelmfiles(context: ConvertContext, options: HelmfileOptions): Promise<Converted> {
  const { environment: askedFor, stateValuesFile = [], stateValuesSet = [] } = options;
  const flags = [
    ...stateValuesFile.map((file) => `--state-values-file=${absolutePath(context.files.tree, file)}`),
    ...stateValuesSet.map((assignment) => `--state-values-set=${assignment}`),
  ];
  const paths = new Set(await Promise.all(context.files.paths.map((path) => statePathOf(path, context))));
  const names = new UniqueNames();
  const addons = new Addons();
  for (const path of paths) {
    const sources = await Promise.all((await stateFilesAt(path)).map((file) => readSources(file)));
    if (refuseFetching(sources.flat(), context)) continue;
    const environments =
      askedFor ??
      (await Helmfile.use({ ...context, secretsIn: async () => '{}' }, (helmfile) =>
        declaredEnvironments(helmfile, path, flags),
      ));
    for (const environment of new Set(environments)) {
      const parts = [paths.size > 1 && clusterNameOf(path), environment !== 'default' && environment].filter(Boolean);
      const name = names.take(parts.join('-') || 'default');
      const build = { path, environment, name, flags, isAskedFor: askedFor !== undefined };
      addons.add(name, await convertWithSecrets(build, context));
    }
  }
  return { ...addons.converted, secretTexts: secretVariables(context.env) };
}
