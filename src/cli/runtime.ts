import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir, userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import { changeKinds } from '../changes/index.ts';
import { kubeconfigPaths } from '../kube/auth/kubeconfig-paths.ts';
import type { PortForwarder } from '../kube/tunnel/port-forward.ts';
import { InvalidInput } from '../model/reporting/errors.ts';
import type { ContextRuntime } from '../operations/nodes/source.ts';
import type { Runtime } from '../operations/runtime/runtime.ts';
import type { Store } from '../store/contract.ts';
import { makeStateDirectory, scratchIn, sweepScratch } from '../system/files/state-directory.ts';
import { systemClock } from '../system/time/clock.ts';
import { hubOf, type Invocation, serverOf, stateDirectoryOf } from './invocation.ts';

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

interface StoreOptions {
  /** Whether the command creates the state directory. Other commands read a missing state as an empty one. */
  readonly creates: boolean;
  readonly leaseMs?: number;
}

/** Opens the hub or the local store, and imports only the code of that one. */
async function openStore(
  invocation: Invocation,
  directory: string,
  { creates, leaseMs }: StoreOptions,
): Promise<Store> {
  const hub = hubOf(invocation);
  if (hub === undefined) {
    const { SqliteStore } = await import('../store/sqlite/store.ts');
    const isOnDisk = creates || SqliteStore.exists(directory);
    return isOnDisk ? SqliteStore.open(directory, systemClock) : SqliteStore.ephemeral(systemClock);
  }
  const { hubAccess } = await import('../store/kubernetes/installation.ts');
  const { KubernetesStore } = await import('../store/kubernetes/store.ts');
  const { storedTypes } = await import('../operations/runtime/stored-types.ts');
  const { env } = invocation.io;
  const access = await hubAccess(hub, { kubeconfigPaths: kubeconfigPathsOf(invocation), env });
  // With a hub, the directory holds only the scratch files of running programs.
  if (creates) makeStateDirectory(directory);
  const types = storedTypes(changeKinds);
  return KubernetesStore.open(access, { clock: systemClock, env, types, writes: creates, leaseMs });
}

/** A command that runs outside the hub cannot dial the hub's pods, and reaches their tunnels by port-forward. */
function tunnelAccessOf(invocation: Invocation): Runtime['tunnels'] {
  const [hub, { env }] = [hubOf(invocation), invocation.io];
  if (hub === undefined || hub === 'in-cluster') return undefined;
  let forwarder: Promise<PortForwarder> | undefined;
  return {
    async forwardPort(pod, port, signal) {
      forwarder ??= import('../kube/tunnel/port-forward.ts').then(({ PortForwarder }) =>
        PortForwarder.forContext(hub, { kubeconfigPaths: kubeconfigPathsOf(invocation), env }),
      );
      return (await forwarder).connect(pod, port, signal);
    },
  };
}

/** Returns a message if the command would use a local state that does not exist, as after a `cd` to another folder. */
export async function missingState(invocation: Invocation): Promise<string | undefined> {
  if (hubOf(invocation) !== undefined || serverOf(invocation) !== undefined) return undefined;
  const { SqliteStore } = await import('../store/sqlite/store.ts');
  const directory = resolve(stateDirectoryOf(invocation));
  return SqliteStore.exists(directory)
    ? undefined
    : `there is no state in ${directory}. Return to the folder in which you applied your files, or give --state or --hub`;
}

export async function withRuntime<Result>(
  invocation: Invocation,
  storeOptions: StoreOptions,
  use: (runtime: Runtime) => Promise<Result>,
): Promise<Result> {
  if (serverOf(invocation) !== undefined)
    throw new InvalidInput(
      'this command does not work through --server or SLUICE_SERVER, which support only reading, plan and the controls; use --state or --hub',
    );
  const { env, signal } = invocation.io;
  const directory = resolve(stateDirectoryOf(invocation));
  const store = await openStore(invocation, directory, storeOptions);
  let hasFailed = false;
  try {
    // `serve` may be killed before it reaches the sweep below, so leftovers are swept here too.
    if (storeOptions.creates) sweepScratch(directory);
    return await use({
      actor: actorOf(env),
      store,
      clock: systemClock,
      kinds: changeKinds,
      kubeconfigPaths: kubeconfigPathsOf(invocation),
      tunnels: tunnelAccessOf(invocation),
      scratch: scratchIn(directory),
      env,
      signal,
    });
  } catch (error) {
    hasFailed = true;
    throw error;
  } finally {
    if (storeOptions.creates) sweepScratch(directory);
    // A hub that has failed the command also refuses the last audit events, and the first failure says more.
    await store.close().catch((error) => hasFailed || Promise.reject(error));
  }
}

/**
 * Runs `work` in one transaction if the store has those, so that a full disk leaves it done wholly or not at all. The
 * command must not use the store for anything else meanwhile.
 */
export const atomically = <Result>({ store }: Runtime, work: () => Promise<Result>): Promise<Result> =>
  store.atomically ? store.atomically(work) : work();

/**
 * Opens the state for a command that runs programs and writes nothing. Such a command must not even create the state
 * directory, so its scratch folder is a temporary one.
 */
export async function withReadingRuntime<Result>(
  invocation: Invocation,
  use: (runtime: Runtime) => Promise<Result>,
): Promise<Result> {
  const scratch = await mkdtemp(join(tmpdir(), 'sluice-plan-'));
  try {
    return await withRuntime(invocation, { creates: false }, (runtime) => use({ ...runtime, scratch }));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

export const contextRuntimeOf = (invocation: Invocation): ContextRuntime => ({
  ...invocation.io,
  kubeconfigPaths: kubeconfigPathsOf(invocation),
});
