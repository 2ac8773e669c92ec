import { createHash, createHmac } from 'node:crypto';
import { authenticatingProxy } from './authenticating-proxy.ts';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const hmac = (key, text) => createHmac('sha256', key).update(text).digest();

/**
 * Checks a token as STS would for that cluster, with an implementation of Signature Version 4 that Sluice does not
 * share.
 */
export function isSignedFor(token, cluster, secret) {
  const [prefix, encoded] = token.split('.');
  if (prefix !== 'k8s-aws-v1') return false;
  const { host, searchParams: query } = new URL(Buffer.from(encoded, 'base64url').toString());
  const signature = query.get('X-Amz-Signature');
  query.delete('X-Amz-Signature');
  query.sort();
  const scope = query.get('X-Amz-Credential').split('/').slice(1);
  const headers = `host:${host}\nx-k8s-aws-id:${cluster}\n`;
  const canonical = ['GET', '/', query, headers, 'host;x-k8s-aws-id', sha256('')].join('\n');
  const signed = ['AWS4-HMAC-SHA256', query.get('X-Amz-Date'), scope.join('/'), sha256(canonical)].join('\n');
  const expected = [...scope, signed].reduce(hmac, `AWS4${secret}`).toString('hex');
  return (
    query.get('Action') === 'GetCallerIdentity' && host === `sts.${scope[1]}.amazonaws.com` && signature === expected
  );
}

/** Admits to a real API server whoever has signed with `secret`. */
export const eksAuthenticator = (access, secret) =>
  authenticatingProxy(access, (token, path) => (isSignedFor(token, 'shop', secret) ? path : undefined));
