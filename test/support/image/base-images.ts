// Stands in for what deploy/Dockerfile pulls and downloads, with programs of this machine.
import { createHash } from 'node:crypto';
import { cp, mkdir, readFile, realpath, symlink, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { create } from 'tar';
import which from 'which';
import { findOrInstall } from '../../../src/sandbox/programs/install.ts';
import { helm, thisPlatform } from '../../../src/sandbox/programs/packages.ts';
import { librariesOf } from '../containers/images.ts';
import { whileInstalling } from '../guard/loopback-only.js';
import { cosignProgram } from '../inputs/cosign.ts';
import { sopsProgram } from '../inputs/sops.ts';
import { installOptions } from '../sandbox/programs.ts';
import { programPath } from './programs.ts';

const copy = (from, to) => cp(from, to, { dereference: true, recursive: true });

/** Copies programs to /bin of a root file system, with the libraries that they and their `addons` load. */
async function addPrograms(root, paths, addons = []) {
  const libraries = Object.assign({}, ...(await Promise.all([...paths, ...addons].map(librariesOf))));
  for (const library of Object.keys(libraries)) await copy(library, join(root, library));
  for (const path of paths) await copy(path, join(root, 'bin', basename(path)));
  await mkdir(join(root, 'usr'), { recursive: true });
  await symlink('../bin', join(root, 'usr/bin'));
}

/** Writes the files of NODE_IMAGE. It has no more than the Dockerfile asks for, so that a missing program shows. */
export async function writeNodeImage(root) {
  const sqlite = createRequire(import.meta.url).resolve(`@libsql/linux-${process.arch}-gnu`);
  await addPrograms(root, [process.execPath, '/bin/sh', '/usr/bin/env', '/usr/bin/find'], [sqlite]);
  const npm = dirname(dirname(await realpath(await which('npm'))));
  await copy(npm, join(root, 'opt/npm'));
  await symlink('/opt/npm/bin/npm-cli.js', join(root, 'bin/npm'));
  await writeFile(join(root, 'bin/apt-get'), aptGet, { mode: 0o755 });
  for (const folder of ['etc', 'var/lib/apt/lists']) await mkdir(join(root, folder), { recursive: true });
  await writeFile(join(root, 'etc/passwd'), 'root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n');
}

/** This apt-get installs each package that it is given by copying /packages/NAME. */
const aptGet = `#!/bin/node
const names = process.argv.slice(3).filter((word) => !word.startsWith('-'));
for (const name of names) require('node:fs').cpSync('/packages/' + name, '/', { recursive: true });
`;

/** Writes what that apt-get copies: this machine's programs of each Debian package, and their libraries. */
export async function writePackages(folder) {
  const packages = {
    git: [
      '/bin/git',
      '/usr/lib/git-core/git',
      '/usr/lib/git-core/git-remote-http',
      '/usr/lib/git-core/git-remote-https',
    ],
    gpg: ['/bin/gpg'],
    'openssh-client': ['/bin/ssh', '/bin/ssh-keygen'],
  };
  for (const [name, programs] of Object.entries(packages)) {
    const libraries = (await Promise.all(programs.map(librariesOf))).flatMap(Object.keys);
    for (const path of new Set([...programs, ...libraries])) await copy(path, join(folder, name, path));
  }
}

/** Writes the files of DOWNLOAD_IMAGE. Its /mirror holds the programs as their makers publish them. */
export async function writeDownloadImage(root, dockerfile) {
  const tools = ['sh', 'curl', 'tar', 'gzip', 'sha256sum', 'install'];
  await addPrograms(root, await Promise.all(tools.map((name) => which(name, { path: '/usr/bin:/bin' }))));
  await copy('/etc/ssl/certs/ca-certificates.crt', join(root, 'etc/ssl/certs/ca-certificates.crt'));

  async function publish(path, bytes, checksums = `${basename(path)}.sha256sum`) {
    const folder = join(root, 'mirror', dirname(path));
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, basename(path)), bytes);
    await writeFile(
      join(folder, checksums),
      `${createHash('sha256').update(bytes).digest('hex')}  ${basename(path)}\n`,
    );
  }
  const archive = (program, prefix) =>
    create({ cwd: dirname(program), prefix, follow: true, gzip: { level: 0 } }, [basename(program)]).concat();
  const [HELM, KUSTOMIZE, SOPS, COSIGN, TINI] = ['HELM', 'KUSTOMIZE', 'SOPS', 'COSIGN', 'TINI'].map(
    (name) => new RegExp(`^ARG ${name}_VERSION=v(.+)`, 'm').exec(dockerfile)[1],
  );
  const { arch } = thisPlatform;
  const helmPath = (await whileInstalling(() => findOrInstall(helm, HELM, installOptions))).helm;
  await publish(`helm-v${HELM}-linux-${arch}.tar.gz`, await archive(helmPath, `linux-${arch}`));
  await publish(
    `kubernetes-sigs/kustomize/releases/download/kustomize/v${KUSTOMIZE}/kustomize_v${KUSTOMIZE}_linux_${arch}.tar.gz`,
    await archive(await programPath('kustomize')),
    'checksums.txt',
  );
  await publish(
    `getsops/sops/releases/download/v${SOPS}/sops-v${SOPS}.linux.${arch}`,
    await readFile(await sopsProgram()),
    `sops-v${SOPS}.checksums.txt`,
  );
  await publish(
    `sigstore/cosign/releases/download/v${COSIGN}/cosign-linux-${arch}`,
    await readFile(await cosignProgram()),
    'cosign_checksums.txt',
  );
  await publish(`krallin/tini/releases/download/v${TINI}/tini-${arch}`, await readFile(await programPath('tini')));
}
