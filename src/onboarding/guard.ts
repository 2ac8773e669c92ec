import type { DeliveryRequest, Driver, DriverContext } from '../changes/driver.ts';
import { hasStatus } from '../kube/client/client.ts';
import { type Rule, required } from '../model/access/rbac.ts';
import { MissingPermission } from '../model/reporting/errors.ts';
import type { ChangeSpec } from '../model/resources/change.ts';
import { readCredential } from '../model/resources/registration.ts';
import { commandToGrant, describeRules, Review } from './review.ts';

type Tools = Pick<DriverContext, 'connections' | 'secrets'>;

/**
 * A driver that begins no delivery which the cluster's account could not finish. Left to itself, it would be refused
 * halfway, and that would count against the revision. A rollback or a withdrawal is never held, only explained.
 */
export function guarded(driver: Driver, { connections, secrets }: Tools): Driver {
  async function requirePermissions(
    job: DeliveryRequest<ChangeSpec>,
    signal: AbortSignal,
    which = (rules: Rule[]) => rules,
  ): Promise<void> {
    const { cluster, content = job.leaving } = job;
    if (content === undefined || !(await readCredential(secrets, cluster.connection))) return;
    // What keeps the rules from being known keeps the driver from acting too, and it has the better words for that.
    const wanted = await driver.permissions({ ...job, content }, signal).catch(() => []);
    const missing = await (await Review.of((await connections.of(cluster)).client, signal)).lacking(which(wanted));
    if (missing.length === 0) return;
    const remedy = commandToGrant(cluster.name, missing);
    throw new MissingPermission(`Its credential lacks rules that "${remedy}" adds: ${describeRules(missing)}`);
  }

  const guards: Pick<Driver, 'observe' | 'requireMeans'> = {
    observe: (job, wake, signal) =>
      driver.observe(job, wake, signal).catch(async (error) => {
        if (hasStatus(error, 403)) await requirePermissions(job, signal);
        throw error;
      }),
    async requireMeans(job, signal) {
      if (job.target.intent === 'Deliver' && job.cluster.connection.secretRef)
        await requirePermissions(job, signal, required);
    },
  };

  // A driver's methods use its private fields, and so must be called on the driver itself.
  return new Proxy(driver, {
    get(target, member) {
      const value = Reflect.get(Object.hasOwn(guards, member) ? guards : target, member);
      return typeof value === 'function' ? value.bind(target) : value;
    },
  });
}
