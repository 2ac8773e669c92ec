import { chmodSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { workspace } from '../../support/cli/workspace.ts';
import { provideChromium } from '../../support/dashboard/chromium.ts';

test('a Chromium on PATH is used, and nothing is installed', async () => {
  const { root, write } = workspace();
  const executablePath = write('chromium', '');
  chmodSync(executablePath, 0o755);
  expect(await provideChromium({ PATH: root, SLUICE_CACHE: root })).toEqual({ executablePath });
  expect(readdirSync(root)).toEqual(['chromium']);
});

test('where Chromium cannot be installed, the tests say how to get it', async () => {
  const { root, write } = workspace();
  const notAFolder = write('cache', '');
  const env = { PATH: root, SLUICE_CACHE: notAFolder, PLAYWRIGHT_BROWSERS_PATH: notAFolder };
  await expect(provideChromium(env)).rejects.toThrow(/None is on PATH.*apt-get install chromium.*SLUICE_CHROMIUM/s);
});

test('a wrong SLUICE_CHROMIUM is refused', async () => {
  const env = { ...process.env, SLUICE_CHROMIUM: '/nowhere/chrome' };
  await expect(provideChromium(env)).rejects.toThrow('names /nowhere/chrome');
});
