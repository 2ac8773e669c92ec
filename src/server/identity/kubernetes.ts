import pLimit from 'p-limit';
import type { KubeClient } from '../../kube/client/client.ts';
import type { Caller, Grant } from '../../model/access/roles.ts';
import { groupOf } from '../../model/kubernetes/objects.ts';
import { Forbidden } from '../../model/reporting/errors.ts';
import { defaultFleet, fleetType } from '../../model/resources/fleet.ts';
import { apiVersion } from '../../model/resources/resource.ts';
import { digestOf } from '../../model/values/digest.ts';
import type { Runtime } from '../../operations/runtime/runtime.ts';
import type { Authenticator } from './authenticator.ts';

interface User {
  readonly username: string;
  readonly uid?: string;
  readonly groups?: string[];
  readonly extra?: Record<string, string[]>;
}

/** A token for this audience is of no use at the hub, so giving it to Sluice gives nothing else away. */
const audience = 'sluice';

/** How long a token or a binding that has been taken away may still count. */
const rememberMs = 10_000;

/**
 * Asks the hub who holds a token, and then what its RBAC lets them do. A role is a verb on fleets.sluice.dev that
 * means nothing to the hub itself, so that it can be given without any right to the stored objects.
 */
export class HubReviews implements Authenticator {
  readonly #client: KubeClient;
  readonly #runtime: Pick<Runtime, 'store' | 'clock'>;
  readonly #answers = new Map<string, Promise<Caller | undefined>>();
  #since = 0;

  constructor(client: KubeClient, runtime: Pick<Runtime, 'store' | 'clock'>) {
    this.#client = client;
    this.#runtime = runtime;
  }

  recognizes(): boolean {
    return true;
  }

  identify(token: string): Promise<Caller | undefined> {
    const now = this.#runtime.clock.now();
    if (now - this.#since >= rememberMs) {
      this.#answers.clear();
      this.#since = now;
    }
    const key = digestOf(token);
    const answer = this.#answers.get(key) ?? this.#review(token);
    this.#answers.set(key, answer);
    // Someone who has just been given a role should not have to wait for it.
    answer.catch(() => this.#answers.delete(key));
    return answer;
  }

  async #review(token: string): Promise<Caller | undefined> {
    const user = (await this.#holderOf(token, [audience])) ?? (await this.#holderOf(token));
    if (!user) return undefined;
    const { username } = user;
    const grant = await this.#grantOf(user);
    if (!grant) throw new Forbidden(`${username} has no role: it may not view, maintain or operate fleets.sluice.dev`);
    return { actor: `kubernetes:${username}`, ...grant };
  }

  /** Without `audiences`, the token must be one that the hub itself takes. */
  async #holderOf(token: string, audiences?: string[]): Promise<User | undefined> {
    const path = '/apis/authentication.k8s.io/v1/tokenreviews';
    type Review = { status?: { authenticated?: boolean; user?: User } };
    const { status } = await this.#client.call<Review>('POST', path, { body: { spec: { token, audiences } } });
    return status?.authenticated ? status.user : undefined;
  }

  async #grantOf(user: User): Promise<Grant | undefined> {
    if (await this.#allows(user, 'operate')) return { role: 'operator', fleets: [] };
    const declared = (await this.#runtime.store.list(fleetType)).map(({ metadata }) => metadata.name);
    const names = [...new Set([...declared, defaultFleet])].sort();
    const verdicts = await pLimit(8).map(names, (name) => this.#allows(user, 'maintain', name));
    const fleets = names.filter((_, index) => verdicts[index]);
    if (fleets.length > 0) return { role: 'member', fleets };
    return (await this.#allows(user, 'view')) ? { role: 'viewer', fleets: [] } : undefined;
  }

  async #allows({ username: user, uid, groups, extra }: User, verb: string, name?: string): Promise<boolean> {
    const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
    const resourceAttributes = { group: groupOf(apiVersion), resource: fleetType.plural, verb, name };
    const body = { spec: { user, uid, groups, extra, resourceAttributes } };
    return (await this.#client.call<{ status: { allowed: boolean } }>('POST', path, { body })).status.allowed;
  }
}
