import { join } from 'node:path';
import { execa } from 'execa';
import { test } from 'vitest';
import { copySource, expectWorkingInstall } from '../support/cli/package.ts';
import { workspace } from '../support/cli/workspace.ts';

test('npm install from a git URL runs the demo and the dashboard', async () => {
  const { root } = workspace();
  // A repository of its own, since this checkout may be shallow, have uncommitted work, or be none at all.
  const source = copySource(join(root, 'source'));
  const git = execa({ cwd: source, env: { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' } });
  await git`git init`;
  await git`git add --all`;
  await git`git -c user.name=test -c user.email=test@example.com commit --message=source`;
  await expectWorkingInstall(root, `git+file://${source}`);
});
