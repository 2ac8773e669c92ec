import { readFile } from 'node:fs/promises';
import type { ExecPlugins } from './exec-plugin.ts';
import type { Access, UserEntry } from './kubeconfig.ts';

export interface KubeCredentials {
  readonly headers: Record<string, string | string[]>;
  readonly tls: { ca?: string; cert?: string; key?: string };
  /** Call this when the server has refused the credentials. Returns whether asking again may give different ones. */
  reject(): boolean;
}

/** Files are read for every request, since tokens and certificates on disk are rotated in place. */
async function inlineOrFile(base64: string | null | undefined, path: string | null | undefined) {
  if (base64) return Buffer.from(base64, 'base64').toString();
  return path ? readFile(path, 'utf8') : undefined;
}

export const authorityOf = ({ cluster }: Access): Promise<string | undefined> =>
  inlineOrFile(cluster['certificate-authority-data'], cluster['certificate-authority']);

async function staticAuthorization(user: UserEntry): Promise<string | undefined> {
  const provider = user['auth-provider'];
  const idToken = provider?.config?.['id-token'];
  if (provider && typeof idToken !== 'string') {
    throw new Error(`the auth-provider "${provider.name}" is not supported; use its exec plugin instead`);
  }
  const token = user.tokenFile ? (await readFile(user.tokenFile, 'utf8')).trim() : (user.token ?? idToken);
  if (token) return `Bearer ${token}`;
  return user.username
    ? `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`
    : undefined;
}

/** Every field is sent, as by kubectl. The API server refuses groups or extras without a user, and that must show. */
function impersonationOf(user: UserEntry): Record<string, string | string[]> {
  const extras = Object.entries(user['as-user-extra'] ?? {});
  return {
    ...(user.as && { 'impersonate-user': user.as }),
    ...(user['as-uid'] && { 'impersonate-uid': user['as-uid'] }),
    ...(user['as-groups'] && { 'impersonate-group': user['as-groups'] }),
    ...Object.fromEntries(extras.map(([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, values])),
  };
}

export async function credentialsFor(access: Access, plugins: ExecPlugins): Promise<KubeCredentials> {
  const { user, server } = access;
  // As with kubectl, nothing that proves who we are travels in the clear.
  if (!server.startsWith('https:')) return { headers: {}, tls: {}, reject: () => false };
  const cloudToken = await access.tokens?.get();
  const fixed = cloudToken ? `Bearer ${cloudToken}` : await staticAuthorization(user);
  const issued = user.exec && !fixed ? await plugins.credential(user.exec, access) : undefined;
  const authorization = issued?.token ? `Bearer ${issued.token}` : fixed;
  return {
    headers: {
      ...(authorization && { authorization }),
      ...impersonationOf(user),
    },
    tls: {
      ca: await authorityOf(access),
      cert:
        issued?.clientCertificateData ??
        (await inlineOrFile(user['client-certificate-data'], user['client-certificate'])),
      key: issued?.clientKeyData ?? (await inlineOrFile(user['client-key-data'], user['client-key'])),
    },
    reject() {
      if (issued) plugins.reject(issued);
      if (cloudToken) access.tokens?.reject(cloudToken);
      return issued !== undefined || cloudToken !== undefined;
    },
  };
}
