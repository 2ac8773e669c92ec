import { cpSync, mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { expect } from 'vitest';
import { packageRoot } from '../../../src/system/process/package.ts';
import { processesNaming } from './processes.ts';

/** Copies the working tree without what is built or installed, so that a build in the copy disturbs no running test. */
export function copySource(to) {
  const isSource = (path) => !['.git', '.sluice', 'node_modules', 'dist'].includes(relative(packageRoot, path));
  cpSync(packageRoot, to, { recursive: true, filter: isSource });
  return to;
}

/** Checks that each part of the demo says what it shows, and prints no rollout or resource that it left alone. */
function expectOnlyNewsIn(output) {
  const parts = output.split(/^== /m).slice(1);
  const rolloutsIn = (part) => [...new Set(part.match(/^\w+\/\S+(?= revision \d)/gm))];
  expect(parts.map((part) => [part.split(':')[0], ...rolloutsIn(part)])).toEqual([
    ['Sandbox'],
    ['Addon rollout', 'addon/hello'],
    ['Automatic rollback', 'addon/hello'],
    ['Delivery from Git', 'addon/hello'],
    ['Kubernetes upgrade', 'upgrade/kubernetes'],
    ['Mesh migration', 'mesh/istio'],
    ['Work in progress'],
    ['Next'],
  ]);
  expect(output).not.toMatch(/\/\S+ unchanged$/m);
}

/** Installs the npm package `spec` in an empty folder under `root`, and runs its demo there. */
export async function expectWorkingInstall(root, spec) {
  const [user, temporary] = ['user', 'tmp'].map((name) => join(root, name));
  for (const folder of [user, temporary]) mkdirSync(folder);
  await execa('npm', ['install', `--prefix=${user}`, '--no-audit', '--no-fund', spec]);
  const sluice = (args, env) => execa(join(user, 'node_modules/.bin/sluice'), args, { cwd: user, env });

  const demo = await sluice(['demo'], { TMPDIR: temporary, CI: 'true' });
  expect(demo.stdout).toMatch(/The dashboard is at http:\/\/127\.0\.0\.1:\d+\/\. /);
  expect(demo.stdout.match(/hello-3\.0\.0, deployed/g)).toHaveLength(4);
  expect(demo.stdout).toMatch(/^Commit \w{7} "Fix the crash" by Demo/m);
  expectOnlyNewsIn(demo.stdout);
  expect(await processesNaming(temporary)).toEqual([]);

  const address = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
  const serving = sluice(['serve', '--listen', address], { SLUICE_STATE: join(user, '.sluice') });
  try {
    const read = async (path) => (await fetch(`http://${address}${path}`)).text();
    await expect.poll(() => read('/')).toContain('<script');
    const [script] = /\/assets\/[\w-]+\.js/.exec(await read('/'));
    expect(await read(script)).toContain('Recent activity');
  } finally {
    serving.kill();
    await serving;
  }
}
