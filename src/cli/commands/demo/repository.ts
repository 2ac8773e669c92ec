import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { newResource } from '../../../model/resources/resource.ts';
import { sourceType } from '../../../model/resources/source.ts';
import { serveRepository } from '../../../sandbox/git-server.ts';
import { toYaml } from '../../../yaml/index.ts';
import type { Io } from '../../invocation.ts';

export interface DemoRepository {
  /** A file with the Source that reads this repository. */
  readonly sourceFile: string;
  /** Prints and makes a commit of all the files. */
  commit(subject: string): Promise<void>;
  close(): Promise<void>;
}

/** Turns the demo's folder `fleet` into a Git repository, and serves it on loopback. */
export async function startRepository({ stdout, env }: Io, folder: string): Promise<DemoRepository> {
  // The user's own configuration might sign commits or run hooks.
  const own = { PATH: env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
  const git = execa({ cwd: join(folder, 'fleet'), env: own, extendEnv: false });
  await git`git init --initial-branch=main`;
  const { url, close } = await serveRepository(join(folder, 'fleet'));
  const sourceFile = join(folder, 'source.yaml');
  await writeFile(sourceFile, toYaml(newResource(sourceType, { name: 'platform' }, { git: { url }, interval: '10s' })));
  return {
    sourceFile,
    async commit(subject) {
      stdout.write(`\n$ git commit --all --message "${subject}"\n`);
      await git`git add --all`;
      await git`git -c user.name=Demo -c user.email=demo@example.com commit --message ${subject}`;
    },
    close,
  };
}
