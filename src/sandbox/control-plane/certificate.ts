import { isIP } from 'node:net';
import { generate } from 'selfsigned';

export interface CertificateAndKey {
  readonly cert: string;
  readonly key: string;
}

/**
 * Returns a certificate for a server or a client at an IP address or DNS name. A peer trusts the certificate by using
 * it as its CA.
 */
export async function selfSignedCertificate(host: string): Promise<CertificateAndKey> {
  const issued = await generate([{ name: 'commonName', value: 'sluice-sandbox' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }] }],
  });
  return { cert: issued.cert, key: issued.private };
}
