import type { DeliveryRequest, Driver, DriverContext } from '../changes/driver.ts';
import { hasStatus } from '../kube/client/client.ts';
import { type PolicyRule, requiredRules } from '../model/access/rbac.ts';
import { MissingPermission } from '../model/reporting/errors.ts';
import type { ChangeSpec } from '../model/resources/change.ts';
import { readCredential } from '../model/resources/registration.ts';
import { AccessReview, commandToGrant, describeRules } from './access-review.ts';

/**
 * Returns a driver that begins no delivery which the cluster's ServiceAccount could not finish. Such a delivery would
 * be refused halfway, and that would count against the revision. A rollback or a withdrawal is never held back.
 */
export function withPermissionChecks(
  driver: Driver,
  { connections, secrets }: Pick<DriverContext, 'connections' | 'secrets'>,
): Driver {
  /** Throws MissingPermission if the account lacks any of the rules that `pick` keeps. */
  async function requirePermissions(
    request: DeliveryRequest<ChangeSpec>,
    signal: AbortSignal,
    pick = (rules: PolicyRule[]) => rules,
  ): Promise<void> {
    const { cluster, content = request.leaving } = request;
    if (content === undefined || !(await readCredential(secrets, cluster.connection))) return;
    // Whatever keeps the rules from being known keeps the driver from acting too, and the driver explains it better.
    const wanted = await driver.permissions({ ...request, content }, signal).catch(() => []);
    const missing = await (await AccessReview.of((await connections.of(cluster)).client, signal)).lacking(pick(wanted));
    if (missing.length === 0) return;
    const remedy = commandToGrant(cluster.name, missing);
    throw new MissingPermission(
      `Sluice's ServiceAccount in ${cluster.name} lacks permissions. Run "${remedy}" to grant: ${describeRules(missing)}`,
    );
  }

  return {
    resolve: driver.resolve.bind(driver),
    findUpdates: driver.findUpdates?.bind(driver),
    preflight: driver.preflight.bind(driver),
    lint: driver.lint?.bind(driver),
    compare: driver.compare.bind(driver),
    permissions: driver.permissions.bind(driver),
    decide: driver.decide.bind(driver),
    act: driver.act.bind(driver),
    secretsOf: driver.secretsOf?.bind(driver),
    forget: driver.forget.bind(driver),
    observe: (request, wake, signal) =>
      driver.observe(request, wake, signal).catch(async (error) => {
        if (hasStatus(error, 403)) await requirePermissions(request, signal);
        throw error;
      }),
    async checkCanAct(request, signal) {
      if (request.target.intent === 'Deliver' && request.cluster.connection.secretRef)
        await requirePermissions(request, signal, requiredRules);
    },
  };
}
