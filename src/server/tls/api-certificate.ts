import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { generate } from 'selfsigned';
import type { KubeClient } from '../../kube/client/client.ts';
import { type KubeObject, secrets } from '../../model/kubernetes/objects.ts';
import { decodeData, encodeData, type KubeSecret } from '../../model/kubernetes/secret-data.ts';
import { Refused } from '../../model/reporting/errors.ts';
import { Collection } from '../../store/kubernetes/collection.ts';
import { certificateSecretType } from '../../store/kubernetes/secrets.ts';
import { retryOnConflict } from '../../store/retry.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { CertificateSource, KeyPair } from './refresh.ts';

type ConfigMap = KubeObject & { data?: Record<string, string> };

/** This names both the Secret with the authority's key, and the ConfigMap from which clients take its certificate. */
const name = 'sluice-ca';

const day = 86_400_000;
const authorityLifetimeMs = 3650 * day;
const lifetimeMs = 90 * day;
const renewalMs = 30 * day;

/** `kubectl port-forward` reaches the API under these names. */
const loopbackHosts = ['localhost', '127.0.0.1', '::1'];

const expiryOf = ({ cert }: KeyPair): number => Date.parse(new X509Certificate(cert).validTo);

/**
 * Provides the API's certificate in a hub that was given none. All replicas share one certificate authority through a
 * Secret, and each issues its own certificate from it. Clients trust the authority, so a renewal does not affect them.
 */
export class ApiCertificate implements CertificateSource {
  readonly #secrets: Collection<KubeSecret>;
  readonly #configMaps: Collection<ConfigMap>;
  readonly #hosts: readonly string[];
  readonly #clock: Clock;
  #issued: { by: string; pair: KeyPair } | undefined;

  constructor(
    { client, namespace }: { client: KubeClient; namespace: string },
    hosts: readonly string[],
    clock: Clock,
  ) {
    this.#secrets = new Collection(client, secrets, namespace);
    this.#configMaps = new Collection(client, { apiVersion: 'v1', plural: 'configmaps' }, namespace);
    this.#hosts = [...new Set([...hosts, ...loopbackHosts])];
    this.#clock = clock;
  }

  async refresh(): Promise<KeyPair> {
    const now = this.#clock.now();
    const authority = await retryOnConflict(() => this.#publishedAuthority(now));
    if (this.#issued?.by !== authority.cert || expiryOf(this.#issued.pair) - now < renewalMs)
      this.#issued = { by: authority.cert, pair: await issueCertificate(authority, this.#hosts, now) };
    return this.#issued.pair;
  }

  async #publishedAuthority(now: number): Promise<KeyPair> {
    // This is read before the Secret, so that a replica that has seen an older authority gets a Conflict on the
    // ConfigMap.
    const published = await this.#configMaps.find(name);
    const authority = await this.#authority(now);
    const data = { 'ca.crt': authority.cert };
    if (!published) await this.#configMaps.create({ metadata: { name }, data });
    else if (published.data?.['ca.crt'] !== authority.cert)
      await this.#configMaps.patch(published, [{ op: 'add', path: '/data', value: data }]);
    return authority;
  }

  async #authority(now: number): Promise<KeyPair> {
    const secret = await this.#secrets.find(name);
    // A user's Secret of this name must not be written over.
    if (secret && secret.type !== certificateSecretType)
      throw new Refused(
        `the Secret ${name} was not created by Sluice; rename it, or give the API a certificate with --tls-cert-file`,
      );
    const { 'tls.crt': cert, 'tls.key': key } = secret ? decodeData(secret) : {};
    if (cert && key && expiryOf({ cert, key }) - now > renewalMs) return { cert, key };
    const created = await createAuthority(now);
    const data = encodeData({ 'tls.crt': created.cert, 'tls.key': created.key });
    if (secret) await this.#secrets.patch(secret, [{ op: 'add', path: '/data', value: data }]);
    else await this.#secrets.create({ metadata: { name }, type: certificateSecretType, data });
    return created;
  }
}

/** A certificate is valid from the day before, for clients whose clocks are behind. */
const optionsFor = (now: number, lifetime: number) =>
  ({
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(now - day),
    notAfterDate: new Date(now + lifetime),
  }) as const;

async function createAuthority(now: number): Promise<KeyPair> {
  const created = await generate([{ name: 'commonName', value: `sluice-ca-${now}` }], {
    ...optionsFor(now, authorityLifetimeMs),
    extensions: [
      { name: 'basicConstraints', cA: true, pathLenConstraint: 0, critical: true },
      { name: 'keyUsage', keyCertSign: true, critical: true },
    ],
  });
  return { cert: created.cert, key: created.private };
}

async function issueCertificate(ca: KeyPair, hosts: readonly string[], now: number): Promise<KeyPair> {
  const altNames = hosts.map((host) =>
    isIP(host) ? { type: 7 as const, ip: host } : { type: 2 as const, value: host },
  );
  const issued = await generate([{ name: 'commonName', value: 'sluice' }], {
    ...optionsFor(now, lifetimeMs),
    ca,
    extensions: [
      { name: 'basicConstraints', cA: false },
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames },
    ],
  });
  return { cert: issued.cert, key: issued.private };
}
