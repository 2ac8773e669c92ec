import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { SqliteStore } from '../../../src/store/sqlite/store.ts';
import { systemClock } from '../../../src/system/time/clock.ts';
import { kubectl, sandbox, uniqueName } from './fleet.ts';

/** These options leave a command with only the credentials in the state. */
export const withoutKubeconfig = { env: { KUBECONFIG: '/nonexistent/kubeconfig' } };

/** Returns a unique name for Sluice's account, and removes its ClusterRole when the test ends. */
export function uniqueAccount(...contexts) {
  const account = uniqueName('sluice');
  onTestFinished(() =>
    Promise.all(contexts.map((context) => kubectl(context, ['delete', 'clusterrole', account, '--ignore-not-found']))),
  );
  return account;
}

/** Returns the kinds of the objects that a cluster has for an account, and is not deleting. */
export async function accountObjectKinds(context, account) {
  const kinds = 'clusterroles,clusterrolebindings,namespaces,serviceaccounts';
  const { stdout } = await kubectl(context, ['get', kinds, '-A', '-l', `sluice.dev/account=${account}`, '-o', 'json']);
  return JSON.parse(stdout).items.flatMap(({ kind, metadata }) => (metadata.deletionTimestamp ? [] : kind));
}

/** Opens a workspace's store for the duration of `use`. */
export async function withStore({ root }, use) {
  const store = await SqliteStore.open(join(root, '.sluice'), systemClock);
  return use(store).finally(() => store.close());
}

export const storedKubeconfig = (space, secret) =>
  withStore(space, async ({ secrets }) => (await secrets.get(secret))?.data.kubeconfig);

/** Returns a kubectl that uses the credential that Sluice holds now, and never rejects. */
export async function kubectlAsSluice(space, secret) {
  const path = space.write(uniqueName('kubeconfig'), await storedKubeconfig(space, secret));
  return (args, input) =>
    execa(sandbox.kubectl, [`--kubeconfig=${path}`, ...args], { reject: false, input: input && JSON.stringify(input) });
}

/** Returns a sandbox administrator's kubeconfig that refers to no other file. */
export const adminKubeconfig = async (context) =>
  JSON.parse((await kubectl(context, ['config', 'view', '--minify', '--flatten', '-o', 'json'])).stdout);

const rbac = (kind, name, fields) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind,
  metadata: { name },
  ...fields,
});

export const role = (kind, name, rules) => rbac(kind, name, { rules });

export const binding = (kind, name, [roleKind, roleName], subject) =>
  rbac(kind, name, {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: roleKind, name: roleName },
    subjects: [subject],
  });
