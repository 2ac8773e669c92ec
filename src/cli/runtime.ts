import { userInfo } from 'node:os';
import { resolve } from 'node:path';
import { changeKinds } from '../changes/index.ts';
import { kubeconfigPaths } from '../kube/kubeconfig-paths.ts';
import type { Runtime } from '../operations/runtime.ts';
import { SqliteStore } from '../store/sqlite/store.ts';
import { systemClock } from '../system/clock.ts';
import { scratchIn, sweepScratch } from '../system/state-directory.ts';
import { type Invocation, stateDirectoryOf } from './invocation.ts';

export const kubeconfigPathsOf = ({ options, io }: Invocation): string[] =>
  kubeconfigPaths(options.kubeconfig ?? io.env.KUBECONFIG);

function actorOf(env: NodeJS.ProcessEnv): string {
  try {
    return env.SLUICE_ACTOR || userInfo().username;
  } catch {
    // A container may run as a user that has no name.
    return `uid ${process.getuid?.()}`;
  }
}

/** Only a command that `creates` makes the state directory. To the others, a missing state is an empty one. */
export async function withRuntime<Result>(
  invocation: Invocation,
  { creates }: { creates: boolean },
  use: (runtime: Runtime) => Promise<Result>,
): Promise<Result> {
  const { env, signal } = invocation.io;
  const directory = resolve(stateDirectoryOf(invocation));
  const isOnDisk = creates || SqliteStore.exists(directory);
  const store = isOnDisk ? SqliteStore.open(directory, systemClock) : SqliteStore.ephemeral(systemClock);
  try {
    return await use({
      actor: actorOf(env),
      store,
      clock: systemClock,
      kinds: changeKinds,
      kubeconfigPaths: kubeconfigPathsOf(invocation),
      scratch: scratchIn(directory),
      env,
      signal,
    });
  } finally {
    await store.close();
    if (creates) sweepScratch(directory);
  }
}
