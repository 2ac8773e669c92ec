// This file finds Chromium for the dashboard's tests, or installs it into Sluice's cache. Neither needs root.
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import which from 'which';
import { programCacheOf } from '../../../src/sandbox/programs/install.ts';
import { packageRoot } from '../../../src/system/process/package.ts';

const programNames = ['chromium', 'chromium-browser', 'google-chrome'];

/** Returns Playwright's launch options for SLUICE_CHROMIUM, for a Chromium on PATH, or else for the cached one. */
export async function provideChromium(env) {
  const [executablePath] = (env.SLUICE_CHROMIUM ? [env.SLUICE_CHROMIUM] : programNames).flatMap(
    (name) => which.sync(name, { path: env.PATH, nothrow: true }) ?? [],
  );
  if (executablePath) return { executablePath };
  if (env.SLUICE_CHROMIUM) throw new Error(`SLUICE_CHROMIUM names ${env.SLUICE_CHROMIUM}, which is no program`);
  try {
    const osRelease = readFileSync('/etc/os-release', 'utf8');
    return await (/^ID=debian$/m.test(osRelease) ? installFromDebian(env) : installFromPlaywright(env));
  } catch (cause) {
    throw new Error(
      `The dashboard's tests need Chromium. None is on PATH, and installing one failed: ${cause.message}\nInstall it (on Debian: apt-get install chromium), or set SLUICE_CHROMIUM to the path of Chromium or Chrome.`,
      { cause },
    );
  }
}

/** Installs the build that the locked playwright-core pins. Playwright finds it in its own cache at launch. */
async function installFromPlaywright(env) {
  const cli = join(packageRoot, 'node_modules/playwright-core/cli.js');
  await execa(process.execPath, [cli, 'install', 'chromium-headless-shell'], { env, extendEnv: false });
  return {};
}

async function installFromDebian(env) {
  // The unpacked libraries fit only the release that they were taken from.
  const [release] = readFileSync('/etc/debian_version', 'utf8').split(/[./\n]/);
  const home = join(programCacheOf(env), `chromium-debian-${release}`);
  if (!existsSync(home)) await unpackDebianPackages(home, env);
  const triplet = `${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-linux-gnu`;
  const libraries = [`lib/${triplet}`, `usr/lib/${triplet}`, `usr/lib/${triplet}/pulseaudio`];
  return {
    executablePath: join(home, 'usr/lib/chromium/chromium-headless-shell'),
    env: {
      ...env,
      LD_LIBRARY_PATH: libraries.map((folder) => join(home, folder)).join(':'),
      FONTCONFIG_FILE: join(home, 'fonts.conf'),
    },
  };
}

/**
 * Unpacks Debian's headless Chromium into `home`, with a font and every library that this machine lacks. apt verifies
 * the packages' signatures, and keeps its lists and downloads in a scratch folder, so the system stays as it is. The
 * version cannot be pinned, because Debian's mirrors drop a Chromium once it is superseded.
 */
async function unpackDebianPackages(home, env) {
  await mkdir(dirname(home), { recursive: true });
  const scratch = await mkdtemp(`${home}.installing-`);
  const [lists, archives, prefix, aptConfig] = ['lists', 'archives', 'prefix', 'apt.conf'].map((name) =>
    join(scratch, name),
  );
  const run = execa({ env, extendEnv: false });
  try {
    for (const folder of [lists, archives]) await mkdir(join(folder, 'partial'), { recursive: true });
    const settings = [
      `Dir::State::Lists "${lists}";`,
      `Dir::Cache "${scratch}";`,
      'Debug::NoLocking "true";',
      // The system's hooks maintain the system's own caches.
      '#clear APT::Update::Post-Invoke;',
      '#clear APT::Update::Post-Invoke-Success;',
    ];
    await writeFile(aptConfig, `${settings.join('\n')}\n`);
    const packages = ['chromium-headless-shell', 'chromium-common', 'fonts-dejavu-core'];
    await run`apt-get -qq -c ${aptConfig} update`;
    await run`apt-get -qq -c ${aptConfig} install --download-only --reinstall --no-install-recommends ${packages}`;
    for (const name of await readdir(archives)) {
      if (name.endsWith('.deb')) await run`dpkg-deb --extract ${join(archives, name)} ${prefix}`;
    }
    const fonts = '<dir prefix="relative">usr/share/fonts</dir><cachedir prefix="xdg">fontconfig</cachedir>';
    await writeFile(join(prefix, 'fonts.conf'), `<fontconfig>${fonts}</fontconfig>\n`);
    // The rename keeps half an install out of the cache, even when two test files install at once.
    await rename(prefix, home).catch((error) => (existsSync(home) ? undefined : Promise.reject(error)));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
