import { generateKeyPairSync } from 'node:crypto';
import { z } from 'zod';
import { hasStatus, type KubeClient } from '../kube/client/client.ts';
import { namespaces, pathOf, secrets } from '../model/kubernetes/objects.ts';
import { decodeData, encodeData, type KubeSecret } from '../model/kubernetes/secret-data.ts';
import { maxKeys, publicKeyOf } from './protocol.ts';

export const keySecretName = 'sluice-agent-keys';
const dataKey = 'keys.json';

const agentKey = z.object({
  /** Names the token or the rotation that the key was made for. */
  id: z.string(),
  cluster: z.string(),
  privateKey: z.string(),
});
export type AgentKey = z.infer<typeof agentKey>;

/**
 * The agent's private keys, newest first. They are kept in a Secret of the agent's cluster, which all its pods share.
 * A key is stored before Sluice hears of it, so a lost reply never leaves Sluice with a key that the agent lacks.
 */
export class AgentKeys {
  readonly #client: KubeClient;
  readonly #namespace: string;

  constructor(client: KubeClient, namespace: string) {
    this.#client = client;
    this.#namespace = namespace;
  }

  async list(signal: AbortSignal): Promise<AgentKey[]> {
    return this.#keysIn(await this.#find(signal));
  }

  /**
   * Returns the key with this id, and makes it if no pod has yet. The oldest keys make room for it, except the one
   * whose public key is `inUse`.
   */
  async ensure(wanted: { id: string; cluster: string; inUse?: string }, signal: AbortSignal): Promise<AgentKey> {
    const { id, cluster, inUse } = wanted;
    for (;;) {
      const secret = await this.#find(signal);
      const keys = this.#keysIn(secret);
      const known = keys.find((each) => each.id === id);
      if (known) return known;
      const privateKey = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
      const key = { id, cluster, privateKey };
      const spare = keys.findLast((each) => keys.length >= maxKeys && publicKeyOf(each.privateKey) !== inUse);
      try {
        await this.#write(secret, [key, ...keys.filter((each) => each !== spare)], signal);
        return key;
      } catch (error) {
        // Another pod has written the Secret first.
        if (!hasStatus(error, 409)) throw error;
      }
    }
  }

  #find(signal: AbortSignal): Promise<KubeSecret | undefined> {
    return this.#client.find(pathOf(secrets, { namespace: this.#namespace, name: keySecretName }), { signal });
  }

  #keysIn(secret: KubeSecret | undefined): AgentKey[] {
    const json = secret && decodeData(secret)[dataKey];
    try {
      return json ? z.array(agentKey).parse(JSON.parse(json)) : [];
    } catch {
      // The parser's message is dropped, since it could quote a key.
      throw new Error(
        `the Secret ${this.#namespace}/${keySecretName} is damaged; delete it, and enrol the agent again`,
      );
    }
  }

  async #write(read: KubeSecret | undefined, keys: readonly AgentKey[], signal: AbortSignal): Promise<void> {
    const [client, namespace] = [this.#client, this.#namespace];
    const data = encodeData({ [dataKey]: JSON.stringify(keys) });
    const body = { metadata: { name: keySecretName }, ...read, data };
    if (read) return client.call('PUT', pathOf(secrets, { namespace, name: keySecretName }), { body, signal });
    const create = () => client.call<void>('POST', pathOf(secrets, { namespace }), { body, signal });
    return create().catch(async (error) => {
      if (!hasStatus(error, 404)) throw error;
      // An agent that runs beside its cluster has no namespace there yet.
      await client.call('POST', pathOf(namespaces, {}), { body: { metadata: { name: namespace } }, signal });
      return create();
    });
  }
}
