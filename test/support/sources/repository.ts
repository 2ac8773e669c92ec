import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { serveRepository } from '../../../src/sandbox/git-server.ts';
import { toYaml } from '../../../src/yaml/index.ts';

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-git-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const link = (target) => ({ linksTo: target });

/** Writes files by their paths: text, bytes, a `link`, one or more YAML documents, or null to delete one. */
export function writeFiles(root, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(root, name);
    rmSync(path, { recursive: true, force: true });
    if (content === null) continue;
    mkdirSync(dirname(path), { recursive: true });
    if (content.linksTo) symlinkSync(content.linksTo, path);
    else if (typeof content === 'string' || Buffer.isBuffer(content)) writeFileSync(path, content);
    else writeFileSync(path, [content].flat().map(toYaml).join('---\n'));
  }
}

/** Makes `root` a working copy of the real git, whose default branch is trunk. */
export async function workingCopy(root = temporaryFolder(), { env: moreEnv = {}, initFlags = [] } = {}) {
  const env = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', no_proxy: '*', ...moreEnv };
  const git = async (...args) => (await execa('git', args, { cwd: root, env })).stdout;
  await git('init', '--initial-branch=trunk', ...initFlags);
  await git('config', 'user.name', 'Platform Team');
  await git('config', 'user.email', 'platform@example.com');
  return {
    root,
    git,
    /** Writes the files, commits everything, and returns the commit's hash. */
    async commit(files = {}, subject = 'Edit the fleet', ...flags) {
      writeFiles(root, files);
      await git('add', '--all');
      await git('commit', '--allow-empty', `--message=${subject}`, ...flags);
      return git('rev-parse', 'HEAD');
    },
  };
}

/** Returns a working copy whose commits are served at `url`, without a login, until the test ends. */
export async function servedRepository(options) {
  const copy = await workingCopy(undefined, options);
  const { url, close } = await serveRepository(copy.root);
  onTestFinished(close);
  return { ...copy, url, close };
}
