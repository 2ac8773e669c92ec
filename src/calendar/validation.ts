import type { Finding } from '../model/reporting/reason.ts';
import { listNames } from '../model/reporting/wording.ts';
import { type ClusterSpec, clusterType, fleetNameOf, policyNameOf } from '../model/resources/cluster.ts';
import { fleetType } from '../model/resources/fleet.ts';
import { type MaintenancePolicySpec, maintenancePolicyType } from '../model/resources/maintenance-policy.ts';
import type { FieldPath, Resource } from '../model/resources/resource.ts';
import { type Inconsistency, type ResourceSet, titleOf } from '../model/validation/consistency.ts';
import type { Mistake } from '../model/validation/schema-errors.ts';
import { gkeShortage, policyMistakes, type Shortage } from './limits.ts';
import { project } from './projections/index.ts';

export interface Verdict {
  readonly problems: Inconsistency[];
  readonly warnings: Finding[];
}

type Policy = Resource<MaintenancePolicySpec>;

/** A cluster under a policy, and the requested resource that puts it there. */
interface Use {
  readonly cluster: Resource<ClusterSpec>;
  readonly culprit: Resource;
}

/** Why a policy does not suit some of its clusters. `path` is within the policy's spec. */
interface Objection extends Shortage {
  readonly path: FieldPath;
  readonly uses: readonly Use[];
}

/** What can be said of one policy without knowing any other resource. */
export function policyProblems(policy: Policy, now: number): Inconsistency[] {
  const own = policyMistakes(policy.spec, now);
  const mistakes = own.length > 0 ? own : projectionMistakes(policy.spec, now);
  return mistakes.map(({ path, message }) => ({ resource: policy, path: ['spec', ...path], message }));
}

const projectionMistakes = (spec: MaintenancePolicySpec, now: number): Mistake[] =>
  (spec.projectTo ?? []).flatMap((target, index) =>
    // Which form "provider" stands for depends on the clusters.
    (target === 'provider' ? [] : project(spec, target, now).findings)
      .filter(({ severity }) => severity === 'Blocker')
      .map(({ message }) => ({ path: ['projectTo', index], message })),
  );

/**
 * Judges the policies in `set`, each by itself and against the providers of its clusters. Only resources for which
 * `isRequested` holds are blamed, so what time has made wrong in the store does not stop an unrelated request.
 */
export function checkPolicies(set: ResourceSet, isRequested: (resource: Resource) => boolean, now: number): Verdict {
  const verdicts = set.all(maintenancePolicyType).map((policy): Verdict => {
    const problems = isRequested(policy) ? policyProblems(policy, now) : [];
    const objection = problems.length === 0 && objectionTo(policy, usesOf(policy, set, isRequested), now);
    return objection ? verdictOn(policy, objection) : { problems, warnings: [] };
  });
  return {
    problems: verdicts.flatMap(({ problems }) => problems),
    warnings: verdicts.flatMap(({ warnings }) => warnings),
  };
}

function usesOf(policy: Policy, set: ResourceSet, isRequested: (resource: Resource) => boolean): Use[] {
  return set.all(clusterType).flatMap((cluster) => {
    const fleet = set.get(fleetType, fleetNameOf(cluster));
    if (policyNameOf(cluster, fleet) !== policy.metadata.name) return [];
    const inheritedFrom = cluster.spec.maintenancePolicy === undefined && fleet ? [fleet] : [];
    const culprit = [policy, cluster, ...inheritedFrom].find(isRequested);
    return culprit ? [{ cluster, culprit }] : [];
  });
}

function objectionTo({ spec }: Policy, uses: readonly Use[], now: number): Objection | undefined {
  const strict = uses.filter(({ cluster }) => cluster.spec.provider?.gke ?? cluster.spec.provider?.aks);
  if (spec.allowShortWindows && strict.length > 0) {
    const message = 'GKE and AKS need windows of 4 contiguous hours, so their clusters cannot use allowShortWindows';
    return { severity: 'Blocker', path: ['allowShortWindows'], uses: strict, message };
  }
  const unwritable = spec.projectTo?.includes('provider') ? providerObjection(spec, strict, now) : undefined;
  if (unwritable) return unwritable;
  const onGke = strict.filter(({ cluster }) => cluster.spec.provider?.gke);
  const shortage = onGke.length > 0 ? gkeShortage(spec, now) : undefined;
  return shortage && { ...shortage, path: [spec.windows ? 'windows' : 'exclusions'], uses: onGke };
}

function providerObjection(spec: MaintenancePolicySpec, all: readonly Use[], now: number): Objection | undefined {
  for (const cloud of ['gke', 'aks'] as const) {
    const uses = all.filter(({ cluster }) => cluster.spec.provider?.[cloud]);
    const blocker =
      uses.length > 0 && project(spec, cloud, now).findings.find(({ severity }) => severity === 'Blocker');
    if (blocker) return { severity: 'Blocker', path: ['projectTo'], uses, message: blocker.message };
  }
  return undefined;
}

/** One message for all the clusters, since there may be thousands. */
function verdictOn(policy: Policy, { severity, path, uses, message: cause }: Objection): Verdict {
  const names = uses.map(({ cluster }) => cluster.metadata.name);
  const message = `${policy.metadata.name} does not suit ${listNames(names, names.length)}: ${cause}`;
  if (severity === 'Warning') {
    return { problems: [], warnings: [{ severity, code: 'LowAvailability', object: titleOf(policy), message }] };
  }
  const resource = uses[0]?.culprit ?? policy;
  const field = resource === policy ? path : ['maintenancePolicy'];
  return { problems: [{ resource, path: ['spec', ...field], message }], warnings: [] };
}
