import { z } from 'zod';
import type { Access } from '../kube/kubeconfig.ts';
import { pathOf } from '../kube/objects.ts';
import type { Connection } from '../model/connection.ts';
import { generatedName } from '../model/digest.ts';
import { resourceName, timestamp, toTimestamp } from '../model/resource.ts';
import type { SecretKeyRef } from '../model/secret.ts';
import type { SecretStore } from '../store/contract.ts';
import { type Session, serviceAccounts } from './account.ts';

/** Kept beside the kubeconfig, so that no file that is applied over the Cluster can stop its renewal. */
const registrationKey = 'sluice.registration';

const registration = z.object({
  cluster: z.string(),
  identity: z.string(),
  account: z.string(),
  tokenLifetime: z.string(),
  allowEscalation: z.boolean(),
  context: z.string().optional().describe('What it was registered with.'),
  renews: timestamp,
  expires: timestamp,
  revoked: z.boolean().optional().describe('Its account is being removed, or has been.'),
});
export type Registration = z.infer<typeof registration>;

/** A credential that Sluice has issued for itself. */
export interface Credential {
  readonly ref: SecretKeyRef;
  readonly kubeconfig: string;
  readonly registration: Registration;
}

/** Where `register` keeps a cluster's credential. */
export const defaultRef = (cluster: string): SecretKeyRef => {
  const plain = `${cluster}-credential`;
  return {
    name: resourceName.safeParse(plain).success ? plain : generatedName(cluster, 'credential'),
    key: 'kubeconfig',
  };
};

/** Undefined for a connection that someone else has provided. */
export async function readCredential(
  secrets: Pick<SecretStore, 'get'>,
  { secretRef: ref }: Connection,
): Promise<Credential | undefined> {
  const data = ref && (await secrets.get(ref.name))?.data;
  const [kubeconfig, text] = [data?.[ref?.key ?? ''], data?.[registrationKey]];
  if (!ref || kubeconfig === undefined || text === undefined) return undefined;
  return { ref, kubeconfig, registration: registration.parse(JSON.parse(text)) };
}

export const storeCredential = (secrets: SecretStore, { ref, kubeconfig, registration }: Credential): Promise<void> =>
  secrets.put({ name: ref.name, data: { [ref.key]: kubeconfig, [registrationKey]: JSON.stringify(registration) } });

/** The way to the server, without a file or a login. `authority` is its CA bundle. */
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

/** A server may grant less time than it is asked for. The token is due for renewal when half of that has passed. */
export async function requestToken(account: string, lifetimeMs: number, { client, clock, signal }: Session) {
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
