import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import { role } from '../../../model/access/roles.ts';
import { InvalidInput } from '../../../model/reporting/errors.ts';
import { resourceName } from '../../../model/resources/resource.ts';
import { isLoopback, isSecureUrl } from '../../../model/values/secure-url.ts';
import type { OidcSettings } from '../../../server/identity/oidc/settings.ts';
import type { Address } from '../../../server/server.ts';
import type { CertificateSource } from '../../../server/tls/refresh.ts';
import { plainCause, readText } from '../../../system/files/read-text.ts';
import { urlHost } from '../../../system/network/url-host.ts';

export interface ApiFlags {
  readonly allowHost?: readonly string[];
  readonly tlsCertFile?: string;
  readonly tlsKeyFile?: string;
  readonly tlsSelfSigned?: boolean;
  readonly plainHttp?: boolean;
  readonly oidcIssuer?: string;
  readonly oidcClientId?: string;
  readonly oidcClientSecretFile?: string;
  readonly oidcRole?: readonly string[];
  readonly oidcUsernameClaim?: string;
  readonly oidcGroupsClaim?: string;
  readonly oidcScopes?: string;
}

export const hostsOf = ({ allowHost = [] }: ApiFlags): string[] =>
  allowHost.map((name) => {
    if (/^[\w-]+(\.[\w-]+)*$/.test(name)) return name.toLowerCase();
    throw new InvalidInput(
      `--allow-host takes a name such as sluice.example.com, without scheme or port, not "${name}"`,
    );
  });

/** Refuses flags that contradict each other, and plain HTTP on a network unless it was asked for. */
export function checkTransport({ tlsCertFile, tlsSelfSigned, plainHttp }: ApiFlags, { host }: Address): void {
  const chosen = [tlsCertFile, tlsSelfSigned, plainHttp].filter(Boolean);
  if (chosen.length > 1) throw new InvalidInput('give only one of --tls-cert-file, --tls-self-signed and --plain-http');
  const url = URL.parse(`http://${urlHost(host)}`);
  if (chosen.length > 0 || (url && isLoopback(url))) return;
  throw new InvalidInput(
    `listening on ${host} would send bearer tokens across the network unencrypted; add --tls-cert-file and --tls-key-file, --tls-self-signed in a hub, or --plain-http if a proxy or a mesh encrypts the traffic`,
  );
}

export function certificateFilesOf({ tlsCertFile, tlsKeyFile }: ApiFlags): CertificateSource | undefined {
  if (!tlsCertFile && !tlsKeyFile) return undefined;
  if (!tlsCertFile || !tlsKeyFile) throw new InvalidInput('--tls-cert-file and --tls-key-file go together');
  return {
    async refresh() {
      try {
        const pair = { cert: await readFile(tlsCertFile, 'utf8'), key: await readFile(tlsKeyFile, 'utf8') };
        // createSecureContext accepts an empty file, and a key of another type than the certificate's.
        if (!new X509Certificate(pair.cert).checkPrivateKey(createPrivateKey(pair.key)))
          throw new Error('the key does not match the certificate');
        createSecureContext(pair);
        return pair;
      } catch (error) {
        throw new InvalidInput(
          `cannot use ${tlsCertFile} and ${tlsKeyFile} as certificate and key: ${plainCause(error)}`,
        );
      }
    },
  };
}

/** Parses `--oidc-role`. The name of a group may contain "=", as LDAP names do. */
function grantOf(text: string): OidcSettings['grants'][number] {
  const [, group, word, fleet] = /^(.+)=(\w+)(?::(.+))?$/.exec(text) ?? [];
  const held = role.safeParse(word).data;
  const isWhole = held === 'member' ? resourceName.safeParse(fleet).success : fleet === undefined;
  if (group && held && isWhole) return { group, role: held, fleets: fleet ? [fleet] : [] };
  throw new InvalidInput(`--oidc-role must be GROUP=viewer, GROUP=member:FLEET or GROUP=operator, not "${text}"`);
}

async function readClientSecret(file: string): Promise<string> {
  const text = await readText(file, 2 ** 20).catch((error) => {
    // The message leaves out the file's name, since the secret is easily given in its place.
    throw new InvalidInput(`cannot read the file of --oidc-client-secret-file: ${plainCause(error)}`);
  });
  const secret = text.trim();
  // Google's console offers the secret within a line of JSON.
  if (/^.+$/.test(secret) && !secret.startsWith('{"')) return secret;
  throw new InvalidInput('the file of --oidc-client-secret-file must hold the secret and nothing else');
}

export function oidcOf(flags: ApiFlags): OidcSettings | undefined {
  const { oidcIssuer: issuer, oidcClientId: clientId, oidcClientSecretFile: secretFile, oidcRole: roles } = flags;
  if (!Object.entries(flags).some(([flag, value]) => flag.startsWith('oidc') && value !== undefined)) return undefined;
  if (!issuer || !clientId || !roles)
    throw new InvalidInput('OIDC needs --oidc-issuer, --oidc-client-id and at least one --oidc-role');
  const url = URL.parse(issuer);
  if (!url || !isSecureUrl(url)) throw new InvalidInput('--oidc-issuer must be a URL with https');
  return {
    issuer,
    clientId,
    readClientSecret: secretFile === undefined ? undefined : () => readClientSecret(secretFile),
    usernameClaim: flags.oidcUsernameClaim ?? 'sub',
    groupsClaim: flags.oidcGroupsClaim ?? 'groups',
    scopes: flags.oidcScopes?.split(/[\s,]/).filter(Boolean),
    grants: roles.map(grantOf),
  };
}
