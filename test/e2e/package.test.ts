import { cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packageRoot } from '../../src/system/package.ts';
import { processesNaming } from '../support/processes.ts';
import { workspace } from '../support/workspace.ts';

test('the output of npm pack, installed in an empty folder, runs the demo', { timeout: 900_000 }, async () => {
  const { root } = workspace();
  const [source, user, temporary] = ['source', 'user', 'tmp'].map((name) => join(root, name));
  // Packing builds dist/ anew, so it is done in a copy, and not under the tests that are running.
  const isSource = (path) => !/^\/(\.git|\.sluice|node_modules|dist)$/.test(path.slice(join(packageRoot, '.').length));
  cpSync(packageRoot, source, { recursive: true, filter: isSource });
  expect(existsSync(join(source, 'dist'))).toBe(false);
  symlinkSync(join(packageRoot, 'node_modules'), join(source, 'node_modules'));
  const packed = await execa('npm', ['pack', '--silent'], { cwd: source });

  for (const folder of [user, temporary]) mkdirSync(folder);
  const archive = join(source, packed.stdout.split('\n').at(-1));
  await execa('npm', ['install', `--prefix=${user}`, '--prefer-offline', '--no-audit', '--no-fund', archive]);
  const demo = await execa(join(user, 'node_modules/.bin/sluice'), ['demo'], {
    cwd: user,
    env: { TMPDIR: temporary, CI: 'true' },
  });
  expect(demo.stdout).toMatch(/The dashboard is at http:\/\/127\.0\.0\.1:\d+\/\. /);
  expect(existsSync(join(user, 'node_modules/sluice/dist/dashboard/index.html'))).toBe(true);
  expect(demo.stdout.match(/hello-3\.0\.0, deployed/g)).toHaveLength(4);
  expect(await processesNaming(temporary)).toEqual([]);
});
