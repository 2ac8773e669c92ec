import type { Secret } from '../model/secret.ts';

export interface Credentials {
  readonly authorization?: string;
  readonly tls: { ca?: string; cert?: string; key?: string };
  /** Every form in which a server could echo them. */
  readonly hidden: readonly string[];
}

export const anonymous: Credentials = { tls: {}, hidden: [] };

/** A value that was read from a file usually ends in a line break, which is no part of it. */
const line = (value: string | undefined): string | undefined => value?.replace(/[\r\n]+$/, '');

export function credentialsFrom({ name, data }: Secret): Credentials {
  const [token, username, password] = [data.token, data.username, data.password].map(line);
  const tls = { ca: data['ca.crt'], cert: data['tls.crt'], key: data['tls.key'] };
  if (token && username) throw new Error(`Secret ${name} has both token and username; keep one`);
  if (!(token || username || tls.ca || tls.cert)) {
    throw new Error(`Secret ${name} has none of the keys token, username, ca.crt and tls.crt`);
  }
  const basic = username && Buffer.from(`${username}:${password ?? ''}`).toString('base64');
  const authorization = token ? `Bearer ${token}` : basic ? `Basic ${basic}` : undefined;
  return { authorization, tls, hidden: [token, basic, password].filter((each): each is string => Boolean(each)) };
}

export const redact = (text: string, { hidden }: Credentials): string =>
  hidden.reduce((shown, secret) => shown.replaceAll(secret, '***'), text);
