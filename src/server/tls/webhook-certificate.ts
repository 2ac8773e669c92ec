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

interface ClientConfig {
  url?: string;
  service?: { name: string; namespace: string };
  caBundle?: string;
}
type Configuration = KubeObject & { webhooks?: { clientConfig: ClientConfig }[] };

const configurations = { apiVersion: 'admissionregistration.k8s.io/v1', plural: 'validatingwebhookconfigurations' };
const auditConfigurations = { ...configurations, plural: 'mutatingwebhookconfigurations' };
const configurationName = 'sluice';
const secretName = 'sluice-webhook';

const day = 86_400_000;
const lifetimeMs = 365 * day;
const renewalMs = 90 * day;

/**
 * Provides the webhook's self-signed certificate, which all replicas share through a Secret. Any replica may issue or
 * renew it, and compare-and-swap picks the winner. The API server trusts the newest certificate and the previous one.
 */
export class WebhookCertificate implements CertificateSource {
  readonly #secrets: Collection<KubeSecret>;
  readonly #configurations: Collection<Configuration>;
  readonly #auditConfigurations: Collection<Configuration>;
  readonly #clock: Clock;
  #served: KeyPair | undefined;

  constructor({ client, namespace }: { client: KubeClient; namespace: string }, clock: Clock) {
    this.#secrets = new Collection(client, secrets, namespace);
    this.#configurations = new Collection(client, configurations);
    this.#auditConfigurations = new Collection(client, auditConfigurations);
    this.#clock = clock;
  }

  /** Brings the Secret and the caBundle up to date, and returns what to serve until the next call. */
  refresh(): Promise<KeyPair> {
    return retryOnConflict(async () => {
      // This is read before the Secret, so that a replica that holds an older Secret gets a Conflict on the caBundle.
      const configuration = await this.#configurations.find(configurationName);
      const ofAudit = await this.#auditConfigurations.find(configurationName);
      const clientConfig = configuration?.webhooks?.[0]?.clientConfig;
      if (!configuration || !clientConfig) {
        throw new Refused(
          `the hub has no ValidatingWebhookConfiguration "${configurationName}"; install Sluice's Helm chart`,
        );
      }
      const { trusted, ...newest } = await this.#current(hostOf(clientConfig));
      const caBundle = Buffer.from(trusted).toString('base64');
      const edit = { op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: caBundle } as const;
      if (ofAudit && ofAudit.webhooks?.[0]?.clientConfig.caBundle !== caBundle)
        await this.#auditConfigurations.patch(ofAudit, [edit]);
      if (clientConfig.caBundle !== caBundle) {
        await this.#configurations.patch(configuration, [edit]);
        // API servers take a moment to see the new caBundle, so the old certificate is served once more if it is
        // trusted.
        if (this.#served && trusted.includes(this.#served.cert)) return this.#served;
      }
      this.#served = newest;
      return newest;
    });
  }

  async #current(host: string): Promise<KeyPair & { trusted: string }> {
    const secret = await this.#secrets.find(secretName);
    const { 'tls.crt': cert = '', 'tls.key': key = '', 'ca.crt': trusted = '' } = secret ? decodeData(secret) : {};
    if (cert && key && trusted && this.#isUsable(cert, host)) return { cert, key, trusted };
    const issued = await issue(host, this.#clock.now());
    const both = `${issued.cert}\n${cert}`;
    const data = encodeData({ 'tls.crt': issued.cert, 'tls.key': issued.key, 'ca.crt': both });
    if (secret) await this.#secrets.patch(secret, [{ op: 'add', path: '/data', value: data }]);
    else await this.#secrets.create({ metadata: { name: secretName }, type: certificateSecretType, data });
    return { ...issued, trusted: both };
  }

  #isUsable(pem: string, host: string): boolean {
    const certificate = new X509Certificate(pem);
    const namesHost = isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host);
    return namesHost !== undefined && Date.parse(certificate.validTo) - this.#clock.now() > renewalMs;
  }
}

const hostOf = ({ url, service }: ClientConfig): string =>
  url ? new URL(url).hostname.replaceAll(/[[\]]/g, '') : `${service?.name}.${service?.namespace}.svc`;

async function issue(host: string, now: number): Promise<KeyPair> {
  // A unique name keeps a verifier from taking the previous certificate for this one's issuer.
  const issued = await generate([{ name: 'commonName', value: `sluice-webhook-${now}` }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(now - day),
    notAfterDate: new Date(now + lifetimeMs),
    extensions: [
      { name: 'basicConstraints', cA: false },
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames: [isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }] },
    ],
  });
  return { cert: issued.cert, key: issued.private };
}
