import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { findOrInstall } from '../../../src/sandbox/programs/install.ts';
import { parseAllYaml } from '../../../src/yaml/index.ts';
import { workspace } from '../cli/workspace.ts';
import { whileInstalling } from '../guard/loopback-only.js';
import { programPath } from '../image/programs.ts';
import { clientPrograms, installOptions } from '../sandbox/programs.ts';
import { helmfilePackage } from './helmfile-package.js';
import { imported } from './imported.ts';

export const helmfileProgram = async () =>
  (await whileInstalling(() => findOrInstall(helmfilePackage, undefined, installOptions))).helmfile;

/** This chart renders its values as JSON. */
export const echoChart = {
  'chart/Chart.yaml': { apiVersion: 'v2', name: 'app', version: '1.0.0' },
  'chart/templates/values.yaml': `apiVersion: v1
kind: ConfigMap
metadata: { name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }} }
data: { values: {{ toJson .Values | quote }} }
`,
};

export const localRelease = (more = {}) => ({ name: 'web', namespace: 'shop', chart: './chart', ...more });

/** Writes `files` beside the echo chart. A list is written as several documents. */
export async function helmfileWorkspace(files, extraEnv = {}) {
  const space = workspace();
  for (const [name, content] of Object.entries({ ...echoChart, ...files })) space.write(name, ...[content].flat());
  const [helmfile, { helm3 }] = [await helmfileProgram(), await whileInstalling(clientPrograms)];
  const env = {
    PATH: `${dirname(await programPath('kustomize'))}:${process.env.PATH}`,
    HOME: space.root,
    SLUICE_HELMFILE: helmfile,
    ...extraEnv,
  };
  return {
    ...space,
    env,
    helm: helm3,
    /** Imports the folder, unless `args` has `-f`. */
    import: (args = [], options = {}) =>
      imported(['helmfile', ...(args.includes('-f') ? [] : ['-f', space.root]), ...args], {
        ...options,
        env: { ...env, ...options.env },
      }),
    path: (name) => join(space.root, name),
    /** Returns the objects that the real helmfile renders with the real helm. */
    async template(...args) {
      const options = { cwd: space.root, env, extendEnv: false };
      return parseAllYaml((await execa(helmfile, ['template', `--helm-binary=${helm3}`, ...args], options)).stdout);
    },
  };
}
