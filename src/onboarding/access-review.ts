import pLimit from 'p-limit';
import type { KubeClient } from '../kube/client/client.ts';
import {
  formatRule,
  missingRules,
  type Permission,
  type PolicyRule,
  permissionsOf,
  rulesOf,
  splitEscalating,
} from '../model/access/rbac.ts';

const apiVersion = 'authorization.k8s.io/v1';

/** A rules review is about one namespace. In a namespace that does not exist, only the cluster-wide rules apply. */
const nowhere = 'sluice-no-such-namespace';

const everything: PolicyRule = { apiGroups: ['*'], resources: ['*'], verbs: ['*'] };

interface RulesStatus {
  resourceRules?: PolicyRule[] | null;
  nonResourceRules?: PolicyRule[] | null;
  incomplete: boolean;
}

/** Asks a cluster what a credential may do in all namespaces. Asking changes nothing there. */
export class AccessReview {
  readonly #ask: <Status>(kind: string, spec: object) => Promise<Status>;
  readonly #held: PolicyRule[];
  readonly #isComplete: boolean;

  static async of(client: KubeClient, signal: AbortSignal): Promise<AccessReview> {
    const ask = async <Status>(kind: string, spec: object): Promise<Status> => {
      const path = `/apis/${apiVersion}/${kind.toLowerCase()}s`;
      return (await client.call<{ status: Status }>('POST', path, { body: { apiVersion, kind, spec }, signal })).status;
    };
    return new AccessReview(ask, await ask<RulesStatus>('SelfSubjectRulesReview', { namespace: nowhere }));
  }

  private constructor(ask: <Status>(kind: string, spec: object) => Promise<Status>, status: RulesStatus) {
    this.#ask = ask;
    this.#held = [...(status.resourceRules ?? []), ...(status.nonResourceRules ?? [])];
    this.#isComplete = !status.incomplete;
  }

  async allowsEverything(): Promise<boolean> {
    return (await this.lacking([everything])).length === 0;
  }

  /**
   * Returns those of `wanted` that the credential lacks. A cloud's authorizer cannot list its rules, so it is asked
   * about each verb.
   */
  async lacking(wanted: readonly PolicyRule[]): Promise<PolicyRule[]> {
    const unlisted = missingRules(wanted, this.#held);
    if (this.#isComplete) return unlisted;
    const permissions = unlisted.flatMap(permissionsOf);
    const allowed = await pLimit(8).map(permissions, (permission) => this.#allows(permission));
    return rulesOf(permissions.filter((_, index) => !allowed[index]));
  }

  async #allows({ verb, group, resource: path, name }: Permission): Promise<boolean> {
    const [resource, subresource] = path.split('/');
    const spec =
      group === undefined
        ? { nonResourceAttributes: { verb, path } }
        : { resourceAttributes: { verb, group, resource, subresource, name } };
    return (await this.#ask<{ allowed: boolean }>('SelfSubjectAccessReview', spec)).allowed;
  }
}

export const describeRules = (rules: readonly PolicyRule[]): string => rules.map(formatRule).join(', ');

/** Returns the command that gives a registered cluster's account these rules. */
export const commandToGrant = (cluster: string, rules: readonly PolicyRule[]): string =>
  `sluice cluster register ${cluster}${splitEscalating(rules).escalating.length > 0 ? ' --allow-escalation' : ''}`;
