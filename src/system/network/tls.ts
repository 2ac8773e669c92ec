import type { SecureContextOptions } from 'node:tls';

/**
 * Returns TLS options that trust every certificate in `ca`, as kubectl and other Go programs do. By default Node trusts
 * an intermediate CA only together with its root. Options without `ca` are left alone, because the setting would make
 * Node 20 ignore NODE_EXTRA_CA_CERTS.
 */
export const trustingIntermediates = <Options extends { ca?: string }>(
  options: Options,
): Options & Pick<SecureContextOptions, 'allowPartialTrustChain'> =>
  options.ca ? { ...options, allowPartialTrustChain: true } : options;
