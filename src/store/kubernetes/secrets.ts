import type { KubeClient } from '../../kube/client/client.ts';
import { secrets } from '../../model/kubernetes/objects.ts';
import { decodeData, encodeData, type KubeSecret } from '../../model/kubernetes/secret-data.ts';
import { Refused } from '../../model/reporting/errors.ts';
import { setAnnotation } from '../../model/resources/metadata.ts';
import type { Secret, StoredSecret } from '../../model/resources/secret.ts';
import { digestOfJson, sameJson } from '../../model/values/digest.ts';
import type { SecretStore } from '../contract.ts';
import { retryOnConflict } from '../retry.ts';
import { Collection } from './collection.ts';

export const certificateSecretType = 'sluice.dev/webhook-certificate';

/**
 * Secrets of these types lie in Sluice's namespace too. They are hidden, so that no resource can send one to a cluster.
 */
const hiddenTypes = [certificateSecretType, 'helm.sh/release.v1', 'kubernetes.io/service-account-token'];
const isVisible = ({ type = '' }: KubeSecret): boolean => !hiddenTypes.includes(type);

/** A restored Secret has the version from its old store, and a digest that shows whether its data has changed since. */
const versionAnnotation = 'sluice.dev/version';
const sealAnnotation = 'sluice.dev/version-seal';

/**
 * The version is a digest of the data, so editing a label does not change it. The UID, which only readers of the Secret
 * know, salts the digest.
 */
function decode(secret: KubeSecret): StoredSecret {
  const { name, uid, annotations = {} } = secret.metadata;
  const data = decodeData(secret);
  const carried = annotations[versionAnnotation];
  const isCarried = carried !== undefined && annotations[sealAnnotation] === digestOfJson([carried, data]);
  return { name, data, version: isCarried ? carried : digestOfJson([uid, data]), set: annotations[setAnnotation] };
}

/** The Secrets of a hub are the ordinary Secrets in Sluice's namespace, whoever wrote them. */
export class HubSecrets implements SecretStore {
  readonly #secrets: Collection<KubeSecret>;

  constructor(client: KubeClient, namespace: string) {
    this.#secrets = new Collection(client, secrets, namespace);
  }

  async get(name: string): Promise<StoredSecret | undefined> {
    const secret = await this.#secrets.find(name);
    return secret && isVisible(secret) ? decode(secret) : undefined;
  }

  async list(): ReturnType<SecretStore['list']> {
    const fieldSelector = hiddenTypes.map((type) => `type!=${type}`).join(',');
    const visible = await this.#secrets.list({ query: { fieldSelector } });
    return visible.map(({ metadata, data = {} }) => ({
      name: metadata.name,
      keys: Object.keys(data),
      set: metadata.annotations?.[setAnnotation],
    }));
  }

  put({ name, data, version, set }: Secret & { version?: string }): Promise<void> {
    const carried = version && { [versionAnnotation]: version, [sealAnnotation]: digestOfJson([version, data]) };
    return retryOnConflict(async () => {
      const current = await this.#secrets.find(name);
      const annotations = { ...current?.metadata.annotations, ...carried, ...(set && { [setAnnotation]: set }) };
      if (!current) {
        await this.#secrets.create({ metadata: { name, annotations }, data: encodeData(data) });
      } else if (!isVisible(current)) {
        throw new Refused(
          `the name "${name}" is taken by an internal Secret of type ${current.type} in the hub; choose another name`,
        );
      } else if (!sameJson(annotations, current.metadata.annotations ?? {}) || !sameJson(decodeData(current), data)) {
        await this.#secrets.patch(current, [
          { op: 'add', path: '/data', value: encodeData(data) },
          { op: 'add', path: '/metadata/annotations', value: annotations },
        ]);
      }
    });
  }

  replace({ name, data }: Secret, version: string): Promise<boolean> {
    return retryOnConflict(async () => {
      const current = await this.#secrets.find(name);
      if (!current || !isVisible(current) || decode(current).version !== version) return false;
      await this.#secrets.patch(current, [{ op: 'add', path: '/data', value: encodeData(data) }]);
      return true;
    });
  }

  delete(name: string): Promise<void> {
    return retryOnConflict(async () => {
      const current = await this.#secrets.find(name);
      if (current && isVisible(current)) await this.#secrets.delete(current);
    });
  }

  watch(onChange: (name: string) => void, signal: AbortSignal): Promise<void> {
    return this.#secrets.watch({ metadataOnly: true }, (_, { metadata }) => onChange(metadata.name), signal);
  }
}
