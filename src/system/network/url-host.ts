import { isIPv6 } from 'node:net';

/** Returns a host as a URL has it, where an IPv6 address is in brackets. */
export const urlHost = (host: string): string => (isIPv6(host) ? `[${host}]` : host);
