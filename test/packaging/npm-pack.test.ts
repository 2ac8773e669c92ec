import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { test } from 'vitest';
import { packageRoot } from '../../src/system/process/package.ts';
import { copySource, expectWorkingInstall } from '../support/cli/package.ts';
import { workspace } from '../support/cli/workspace.ts';

test('the output of npm pack, installed in an empty folder, runs the demo and the dashboard', {
  timeout: 900_000,
}, async () => {
  const { root } = workspace();
  const source = copySource(join(root, 'source'));
  symlinkSync(join(packageRoot, 'node_modules'), join(source, 'node_modules'));
  const packed = await execa('npm', ['pack', '--silent'], { cwd: source });
  await expectWorkingInstall(root, join(source, packed.stdout.split('\n').at(-1)));
});
