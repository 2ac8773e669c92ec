import { execa } from 'execa';
import { expect, test } from 'vitest';

// The assertion holds, so only the guard's own check after the test can make it fail.
test.fails('a unit test that starts a process fails, even if it swallows the error', async () => {
  await execa(process.execPath, ['--version'], { reject: false }).catch(() => {});
  expect(execa).toBeTypeOf('function');
});
