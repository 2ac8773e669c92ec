import { BlockList, isIP } from 'node:net';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { isLoopback } from '../../model/values/secure-url.ts';

const settingOf = (env: NodeJS.ProcessEnv, name: string): string => (env[name] || env[name.toLowerCase()] || '').trim();

export const hasProxy = (env: NodeJS.ProcessEnv): boolean =>
  ['HTTPS_PROXY', 'HTTP_PROXY'].some((name) => settingOf(env, name));

/**
 * Returns the proxy through which to reach `url`, or undefined to connect directly. The variables are read as kubectl
 * and helm read them, so that one setting serves Sluice and the programs that it runs. Node's libraries each differ
 * from that, and none of them knows the CIDR ranges with which a cluster's NO_PROXY names its Services.
 */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const address = settingOf(env, variable);
  const exceptions = settingOf(env, 'NO_PROXY').match(/[^\s,]+/g) ?? [];
  if (!address || isLoopback(url) || exceptions.some((entry) => matches(entry.toLowerCase(), url))) return undefined;
  const proxy = URL.parse(address.includes('://') ? address : `http://${address}`);
  if (proxy && /^(https?|socks5):$/.test(proxy.protocol)) return proxy;
  // The message leaves out the value, which may hold a password.
  throw new InvalidInput(`${variable} must be an address such as http://proxy.example.com:3128`);
}

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

/** An entry of NO_PROXY is `*`, a CIDR range, or an address or a domain with an optional port. */
function matches(entry: string, url: URL): boolean {
  if (entry === '*') return true;
  const [, name = entry, port] = /^(\[.*\]|[^:]+):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;
  const host = withoutBrackets(url.hostname);
  if (isIP(host)) return isInRange(host, withoutBrackets(name));
  // A leading dot stands for the subdomains only.
  return /^\*?\./.test(name) ? host.endsWith(name.replace('*', '')) : `.${host}`.endsWith(`.${name}`);
}

/** A range without a prefix length is a single address. */
function isInRange(address: string, range: string): boolean {
  const [, network = '', length] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const [family, bits] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = Number(length ?? bits);
  if (isIP(network) !== isIP(address) || prefix > bits) return false;
  const addresses = new BlockList();
  addresses.addSubnet(network, prefix, family);
  return addresses.check(address, family);
}
