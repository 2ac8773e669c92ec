import type { Finding } from '../model/reporting/reason.ts';
import { listNames } from '../model/reporting/wording.ts';
import { type ClusterSpec, clusterType, fleetNameOf, policyNameOf } from '../model/resources/cluster.ts';
import { fleetType } from '../model/resources/fleet.ts';
import { type MaintenancePolicySpec, maintenancePolicyType } from '../model/resources/maintenance-policy.ts';
import type { FieldPath, Resource } from '../model/resources/resource.ts';
import { type Inconsistency, type ResourceSet, titleOf } from '../model/validation/consistency.ts';
import type { Mistake } from '../model/validation/schema-errors.ts';
import { gkeLowAvailability, type LowAvailability, policyMistakes } from './limits.ts';
import { project } from './projections/index.ts';

export interface PolicyCheck {
  readonly problems: Inconsistency[];
  readonly warnings: Finding[];
}

type Policy = Resource<MaintenancePolicySpec>;

/** A cluster that follows a policy. */
interface PolicyUse {
  readonly cluster: Resource<ClusterSpec>;
  /** The resource of the request on which a problem is reported: the policy, the cluster or its Fleet. */
  readonly reportOn: Resource;
}

/** Why a policy does not suit some of its clusters. `path` is relative to the spec of the policy. */
interface Mismatch extends LowAvailability {
  readonly path: FieldPath;
  readonly uses: readonly PolicyUse[];
}

/** Returns the problems of a policy that can be found without any other resource. */
export function policyProblems(policy: Policy, now: number): Inconsistency[] {
  const own = policyMistakes(policy.spec, now);
  const mistakes = own.length > 0 ? own : projectionMistakes(policy.spec, now);
  return mistakes.map(({ path, message }) => ({ resource: policy, path: ['spec', ...path], message }));
}

const projectionMistakes = (spec: MaintenancePolicySpec, now: number): Mistake[] =>
  (spec.projectTo ?? []).flatMap((target, index) =>
    // What the target "provider" stands for depends on the clusters, so `checkPolicies` checks it.
    (target === 'provider' ? [] : project(spec, target, now).findings)
      .filter(({ severity }) => severity === 'Blocker')
      .map(({ message }) => ({ path: ['projectTo', index], message })),
  );

/**
 * Checks the policies in `set`, each by itself and against the providers of its clusters. A problem is reported only on
 * a resource for which `isRequested` is true, so a stored policy that has expired does not stop an unrelated request.
 */
export function checkPolicies(
  set: ResourceSet,
  isRequested: (resource: Resource) => boolean,
  now: number,
): PolicyCheck {
  const checks = set.all(maintenancePolicyType).map((policy): PolicyCheck => {
    const problems = isRequested(policy) ? policyProblems(policy, now) : [];
    const mismatch = problems.length === 0 && mismatchOf(policy, usesOf(policy, set, isRequested), now);
    return mismatch ? reportMismatch(policy, mismatch) : { problems, warnings: [] };
  });
  return {
    problems: checks.flatMap(({ problems }) => problems),
    warnings: checks.flatMap(({ warnings }) => warnings),
  };
}

function usesOf(policy: Policy, set: ResourceSet, isRequested: (resource: Resource) => boolean): PolicyUse[] {
  return set.all(clusterType).flatMap((cluster) => {
    const fleet = set.get(fleetType, fleetNameOf(cluster));
    if (policyNameOf(cluster, fleet) !== policy.metadata.name) return [];
    const inheritedFrom = cluster.spec.maintenancePolicy === undefined && fleet ? [fleet] : [];
    const reportOn = [policy, cluster, ...inheritedFrom].find(isRequested);
    return reportOn ? [{ cluster, reportOn }] : [];
  });
}

function mismatchOf({ spec }: Policy, uses: readonly PolicyUse[], now: number): Mismatch | undefined {
  const strict = uses.filter(({ cluster }) => cluster.spec.provider?.gke ?? cluster.spec.provider?.aks);
  if (spec.allowShortWindows && strict.length > 0) {
    const message = 'GKE and AKS need windows of 4 contiguous hours, so their clusters cannot use allowShortWindows';
    return { severity: 'Blocker', path: ['allowShortWindows'], uses: strict, message };
  }
  const unwritable = spec.projectTo?.includes('provider') ? projectionMismatch(spec, strict, now) : undefined;
  if (unwritable) return unwritable;
  const onGke = strict.filter(({ cluster }) => cluster.spec.provider?.gke);
  const shortage = onGke.length > 0 ? gkeLowAvailability(spec, now) : undefined;
  return shortage && { ...shortage, path: [spec.windows ? 'windows' : 'exclusions'], uses: onGke };
}

function projectionMismatch(spec: MaintenancePolicySpec, all: readonly PolicyUse[], now: number): Mismatch | undefined {
  for (const cloud of ['gke', 'aks'] as const) {
    const uses = all.filter(({ cluster }) => cluster.spec.provider?.[cloud]);
    const blocker =
      uses.length > 0 && project(spec, cloud, now).findings.find(({ severity }) => severity === 'Blocker');
    if (blocker) return { severity: 'Blocker', path: ['projectTo'], uses, message: blocker.message };
  }
  return undefined;
}

/** Gives one message for all the clusters, since there may be thousands. */
function reportMismatch(policy: Policy, { severity, path, uses, message: cause }: Mismatch): PolicyCheck {
  const names = uses.map(({ cluster }) => cluster.metadata.name);
  const message = `${policy.metadata.name} does not suit ${listNames(names, names.length)}: ${cause}`;
  if (severity === 'Warning') {
    return { problems: [], warnings: [{ severity, code: 'LowAvailability', object: titleOf(policy), message }] };
  }
  const resource = uses[0]?.reportOn ?? policy;
  const field = resource === policy ? path : ['maintenancePolicy'];
  return { problems: [{ resource, path: ['spec', ...field], message }], warnings: [] };
}
