import pLimit from 'p-limit';
import type { DriverFor } from '../../changes/drivers.ts';
import { type ChangeKind, parseChangeId } from '../../changes/kind.ts';
import { readResolved } from '../../changes/resolved-revision.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { Connections } from '../../kube/connections.ts';
import { type PolicyRule, requiredRules, splitEscalating } from '../../model/access/rbac.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';
import { readCredential } from '../../model/resources/registration.ts';
import { AccessReview, commandToGrant, describeRules } from '../../onboarding/access-review.ts';
import { needsOf, type RevisionContents } from '../../onboarding/required-permissions.ts';
import type { ContentStore, SecretStore } from '../../store/contract.ts';
import { placeholderDigest, revisionsBeforePlan } from './revisions.ts';

interface ContentSources {
  readonly content: ContentStore;
  readonly kinds: readonly ChangeKind[];
  readonly driverFor: DriverFor;
  readonly signal: AbortSignal;
}

/**
 * Returns a reader of what revisions deliver. A change without a resolved revision is resolved once, for all clusters.
 */
export function contentsOf({ content, kinds, driverFor, signal }: ContentSources): RevisionContents {
  const fetched = new Map<string, Promise<unknown>>();
  const edited: RevisionContents['edited'] = (view) => {
    const fetch = async () => {
      const driver = await driverFor(parseChangeId(kinds, view.id).kind);
      const earlier = await revisionsBeforePlan(view, content);
      return view.change && (await driver.resolve(view.change.spec, signal, [], earlier)).content;
    };
    const fetching = fetched.get(view.id) ?? fetch();
    fetched.set(view.id, fetching);
    return fetching;
  };
  return {
    edited,
    resolved: async (digest, view) =>
      digest === placeholderDigest ? edited(view) : (await readResolved(content, digest)).content,
  };
}

export interface PermissionCheck extends ContentSources {
  readonly cache: Cache;
  readonly connections: Connections;
  readonly secrets: Pick<SecretStore, 'get'>;
}

/**
 * Asks each cluster whether Sluice may do all that the cached changes need there. An administrator needs no rendering.
 */
export async function permissionFindings(clusters: readonly FleetMember[], check: PermissionCheck): Promise<Finding[]> {
  const { connections, signal } = check;
  const contents = contentsOf(check);
  const checkCluster = async (cluster: FleetMember): Promise<Finding[]> => {
    const { client } = await connections.of(cluster);
    const review = await AccessReview.of(client, signal);
    if (await review.allowsEverything()) return [];
    const { needs, findings } = await needsOf(cluster, { ...check, contents, client });
    for (const { object, rules } of needs) {
      const missing = await review.lacking(requiredRules(rules));
      if (missing.length > 0)
        findings.push({
          code: 'MissingPermission',
          cluster: cluster.name,
          object,
          ...(await describeMissing(cluster, missing, check)),
        });
    }
    return findings;
  };
  const findings = await pLimit(8).map(clusters, (cluster) =>
    checkCluster(cluster).catch((error): Finding[] => [
      { severity: 'Warning', code: 'PermissionsUnknown', cluster: cluster.name, message: messageOf(error) },
    ]),
  );
  signal.throwIfAborted();
  return findings.flat();
}

async function describeMissing(
  { name, connection }: FleetMember,
  missing: readonly PolicyRule[],
  { cache, secrets }: PermissionCheck,
): Promise<Pick<Finding, 'severity' | 'message'>> {
  const rules = describeRules(missing);
  if (!(await readCredential(secrets, connection))) {
    const message = `Sluice's credential for ${name} lacks cluster-wide permissions. Unless Roles in the affected namespaces grant them, add these rules to its ClusterRole: ${rules}`;
    return { severity: 'Warning', message };
  }
  const bootstrap = cache.clusters.get(name)?.resource.spec.bootstrap;
  const isGrantable = bootstrap?.allowEscalation || splitEscalating(missing).escalating.length === 0;
  if (bootstrap && isGrantable && (await secrets.get(bootstrap.secretRef.name)))
    return {
      severity: 'Info',
      message: `Sluice will use the bootstrap Secret to add these rules to its ClusterRole: ${rules}`,
    };
  const remedy = commandToGrant(name, missing);
  return {
    severity: 'Blocker',
    message: `Sluice's ServiceAccount in ${name} lacks permissions. Run "${remedy}" with the same -f files as this plan, to grant: ${rules}`,
  };
}

/**
 * Returns an Info for each cluster that the controller has yet to onboard. It cannot be compared, but is no mistake.
 */
export async function findAwaitingBootstrap(clusters: readonly FleetMember[], { cache, secrets }: PermissionCheck) {
  const findings: Finding[] = [];
  for (const { name, connection } of clusters) {
    const bootstrap = cache.clusters.get(name)?.resource.spec.bootstrap;
    if (!bootstrap || (await readCredential(secrets, connection))) continue;
    const message = `Sluice has not yet created its ServiceAccount in ${name} with the bootstrap Secret ${bootstrap.secretRef.name}. The timetable assumes that this happens in time.`;
    findings.push({ severity: 'Info', code: 'AwaitingBootstrap', cluster: name, message });
  }
  return findings;
}
