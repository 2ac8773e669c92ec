import { cp, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { quote } from 'shell-quote';
import { packageRoot } from '../../../src/system/process/package.ts';
import { writeDownloadImage, writeNodeImage, writePackages } from './base-images.ts';
import { inNamespaces } from './namespaces.ts';
import { programPath } from './programs.ts';

const dockerfile = join(packageRoot, 'deploy/Dockerfile');

/** Returns a function that runs `buildah build` with each list of arguments. The storage is a tmpfs that ends with it. */
async function builder(builds, home) {
  const buildah = await programPath('buildah');
  const settings = join(home, '.config/containers');
  await mkdir(settings, { recursive: true });
  await writeFile(join(settings, 'policy.json'), JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }] }));
  // buildah wants to find netavark, which conda-forge's build lacks. It never runs it, since it sets up no network.
  await symlink('/bin/false', join(settings, 'netavark'));
  await writeFile(join(settings, 'containers.conf'), `[engine]\nhelper_binaries_dir = ["${settings}"]\n`);
  const storage = ['--root=/var/lib/storage', '--runroot=/run/storage', '--storage-driver=overlay'];
  const commands = [
    ...['/run', '/var/lib', '/var/cache', '/var/tmp'].map((folder) => ['mount', '-t', 'tmpfs', 'tmpfs', folder]),
    // buildah starts itself again with an empty environment, so LD_LIBRARY_PATH cannot lead it to its libraries.
    ['/sbin/ldconfig', '-X', '-C', '/run/ld.so.cache', join(buildah, '../../lib')],
    ['mount', '--bind', '/run/ld.so.cache', '/etc/ld.so.cache'],
    ...builds.map((args) => [buildah, ...storage, 'build', '--isolation=chroot', '--pull=never', ...args]),
  ];
  const env = { PATH: process.env.PATH, HOME: home, CONTAINERS_CONF: join(settings, 'containers.conf') };
  return () => inNamespaces(['sh', '-ec', commands.map((command) => quote(command)).join('\n')], env);
}

/** Writes a base image's build context, and returns the arguments that build it. */
async function baseImage(name, folder, writeRoot) {
  await writeRoot(join(folder, name, 'root'));
  await writeFile(join(folder, name, 'Dockerfile'), 'FROM scratch\nCOPY root /\nENV PATH=/usr/local/bin:/bin\n');
  return [`--tag=${name}`, join(folder, name)];
}

/** Returns the arguments that have npm take every package from this machine's cache. */
async function offlineNpm(folder) {
  const setting = async (name) => (await execa('npm', ['config', 'get', name])).stdout;
  await writeFile(join(folder, 'npmrc'), `offline=true\nregistry=${await setting('registry')}\ncache=/npm\n`);
  // npm writes to its cache even to read from it, so it gets an overlay.
  return [`--volume=${folder}/npmrc:/app/.npmrc:ro`, `--volume=${await setting('cache')}/_cacache:/npm/_cacache:O`];
}

async function fillNpmCache(folder) {
  for (const name of ['package.json', 'package-lock.json']) await cp(join(packageRoot, name), join(folder, name));
  await execa('npm', ['ci', '--ignore-scripts', '--prefer-offline', '--no-audit'], { cwd: folder });
}

/** Reads the one image of an OCI image layout. */
async function readLayout(layout) {
  const blob = ({ digest }) => readFile(join(layout, 'blobs', ...digest.split(':')));
  const index = JSON.parse(await readFile(join(layout, 'index.json')));
  const { config, layers } = JSON.parse(await blob(index.manifests[0]));
  return { config: JSON.parse(await blob(config)).config, layers: await Promise.all(layers.map(blob)) };
}

/** Builds deploy/Dockerfile without a daemon or a network. Returns the image in the form that `pushImage` takes. */
export async function buildImage() {
  const folder = await mkdtemp(join(tmpdir(), 'sluice-image-'));
  try {
    const text = await readFile(dockerfile, 'utf8');
    await writePackages(join(folder, 'packages'));
    const builds = [
      await baseImage('node', folder, writeNodeImage),
      await baseImage('download', folder, (root) => writeDownloadImage(root, text)),
      [
        ...['--build-arg=NODE_IMAGE=localhost/node', '--build-arg=DOWNLOAD_IMAGE=localhost/download'],
        ...['--build-arg=HELM_MIRROR=file:///mirror', '--build-arg=GITHUB_MIRROR=file:///mirror'],
        ...(await offlineNpm(folder)),
        `--volume=${folder}/packages:/packages:ro`,
        ...[`--file=${dockerfile}`, `--tag=oci:${folder}/layout`, packageRoot],
      ],
    ];
    const build = await builder(builds, folder);
    await build().catch(async (error) => {
      // In a fresh clone `npm ci` has just filled the cache. Elsewhere it may have been cleared since.
      if (!error.stderr?.includes('ENOTCACHED')) throw error;
      await fillNpmCache(join(folder, 'npm'));
      await build();
    });
    return await readLayout(join(folder, 'layout'));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
