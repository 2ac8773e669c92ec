import type { Access } from '../kube/auth/kubeconfig.ts';
import { pathOf } from '../model/kubernetes/objects.ts';
import { type Credential, readCredential, registrationKey } from '../model/resources/registration.ts';
import { resourceName, toTimestamp } from '../model/resources/resource.ts';
import type { Secret, SecretKeyRef } from '../model/resources/secret.ts';
import { generatedName } from '../model/values/digest.ts';
import type { SecretStore } from '../store/contract.ts';
import { type AccountSession, serviceAccounts } from './account.ts';

/** Returns the Secret key in which `cluster register` keeps a cluster's credential. */
export const defaultRef = (cluster: string): SecretKeyRef => {
  const plain = `${cluster}-credential`;
  return {
    name: resourceName.safeParse(plain).success ? plain : generatedName(cluster, 'credential'),
    key: 'kubeconfig',
  };
};

const secretOf = ({ ref, kubeconfig, registration }: Credential): Secret => ({
  name: ref.name,
  data: { [ref.key]: kubeconfig, [registrationKey]: JSON.stringify(registration) },
});

export const storeCredential = (secrets: SecretStore, credential: Credential): Promise<void> =>
  secrets.put(secretOf(credential));

/** Stores `credential` atomically, and only over a stored one that passes `isExpected`. Returns whether it did. */
export async function replaceCredential(
  secrets: SecretStore,
  credential: Credential,
  isExpected: (stored: Credential) => boolean,
): Promise<boolean> {
  const secret = await secrets.get(credential.ref.name);
  const stored = await readCredential({ get: async () => secret }, { secretRef: credential.ref });
  if (!secret || !stored || !isExpected(stored)) return false;
  return secrets.replace(secretOf(credential), secret.version);
}

/** Returns a kubeconfig's cluster entry that needs no file. `authority` is the server's CA bundle. */
export function routeOf({ server, cluster }: Access, authority: string | undefined): Access['cluster'] {
  return {
    server,
    'certificate-authority-data': authority && Buffer.from(authority).toString('base64'),
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] ?? undefined,
    'tls-server-name': cluster['tls-server-name'] ?? undefined,
    'proxy-url': cluster['proxy-url'] ?? undefined,
  };
}

export const kubeconfigOf = (name: string, cluster: Access['cluster'], token: string): string =>
  JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  });

interface TokenRequest {
  spec: { expirationSeconds: number };
  status: { token: string };
}

/**
 * Requests a token. The server may grant less time than it is asked for, and renewal is due after half of what it
 * grants.
 */
export async function requestToken(account: string, lifetimeMs: number, { client, clock, signal }: AccountSession) {
  const path = `${pathOf(serviceAccounts, { namespace: account, name: account })}/token`;
  const body = {
    apiVersion: 'authentication.k8s.io/v1',
    kind: 'TokenRequest',
    spec: { expirationSeconds: lifetimeMs / 1000 },
  };
  const now = clock.now();
  const { spec, status } = await client.call<TokenRequest>('POST', path, { body, signal });
  const grantedMs = spec.expirationSeconds * 1000;
  return { token: status.token, renews: toTimestamp(now + grantedMs / 2), expires: toTimestamp(now + grantedMs) };
}
