import { isIP } from 'node:net';
import { generate } from 'selfsigned';

export interface Certificate {
  readonly cert: string;
  readonly key: string;
}

/** For a server or a client at that address or name. Whoever is to trust it takes it as its own authority. */
export async function selfSigned(host: string): Promise<Certificate> {
  const issued = await generate([{ name: 'commonName', value: 'sluice-sandbox' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }] }],
  });
  return { cert: issued.cert, key: issued.private };
}
