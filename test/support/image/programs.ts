import { findOrInstall } from '../../../src/sandbox/programs/install.ts';
import { whileInstalling } from '../guard/loopback-only.js';
import { installOptions } from '../sandbox/programs.ts';

const versions = {
  actionlint: '1.7.12',
  buildah: '1.43.0',
  kustomize: '5.8.1',
  oras: '1.2.3',
  shellcheck: '0.11.0',
  tini: '0.19.0',
};

/** Returns the path of a program. Unless PATH has that version, it is installed from conda-forge. */
export async function programPath(name) {
  const pack = {
    name,
    programs: [name],
    defaultVersion: versions[name],
    versionArgs: [['kustomize', 'oras'].includes(name) ? 'version' : '--version'],
    downloads() {
      throw new Error('it comes from conda-forge, and neither micromamba, mamba nor conda is on PATH');
    },
  };
  return (await whileInstalling(() => findOrInstall(pack, versions[name], installOptions)))[name];
}
