import pLimit from 'p-limit';
import { z } from 'zod';
import type { Cache } from '../../engine/cache/cache.ts';
import type { KubeObject } from '../../model/kubernetes/objects.ts';
import { messageOf, Refused } from '../../model/reporting/errors.ts';
import { type Finding, finding } from '../../model/reporting/reason.ts';
import { type ClusterSpec, clusterType } from '../../model/resources/cluster.ts';
import type { Registration } from '../../model/resources/registration.ts';
import { newResource, type Resource, timestamp } from '../../model/resources/resource.ts';
import { deregisterAnnotation } from '../../model/resources/switches.ts';
import { sameJson } from '../../model/values/digest.ts';
import { accountObjects } from '../../onboarding/account.ts';
import { retryOnConflict } from '../../store/retry.ts';
import { type Runtime, recorderOf } from '../runtime/runtime.ts';
import { refusePaused } from '../status/pauses.ts';
import {
  clusterNameOf,
  type RegisterRequest,
  type RegistrationCandidate,
  withCandidates,
} from './register-candidates.ts';

const registered = z.object({
  name: z.string(),
  result: z.enum(['registered', 'rebuilt', 'updated', 'unchanged', 'failed']),
  account: z.string().optional(),
  expires: timestamp.optional(),
});
type RegisteredCluster = z.infer<typeof registered>;

const registerReport = z.object({ clusters: z.array(registered), findings: z.array(finding) });
export type RegisterReport = z.infer<typeof registerReport>;

/** Gives Sluice an account in each cluster, stores its credential, and only then the Cluster. It can be repeated. */
export function register(runtime: Runtime, request: RegisterRequest): Promise<RegisterReport> {
  return withCandidates(runtime, request, async (candidates, onboarder) => {
    const findings: Finding[] = [];
    const registerOne = async (candidate: RegistrationCandidate): Promise<RegisteredCluster> => {
      const onboarding = await candidate.onboarding();
      refuseUntouchable(onboarding.cache, candidate.resource);
      const proposal = await onboarder.propose(onboarding);
      const outcome = await onboarder.onboard(onboarding, proposal);
      findings.push(...proposal.findings, ...candidate.findings);
      return storeCluster(runtime, candidate.resource, outcome, request.reason);
    };
    const clusters = await pLimit(8).map(candidates, (candidate) =>
      registerOne(candidate).catch((error): RegisteredCluster => {
        if (clusterNameOf(request) !== undefined || runtime.signal.aborted) throw error;
        const { name } = candidate.resource.metadata;
        findings.push({ severity: 'Blocker', code: 'OnboardingFailed', cluster: name, message: messageOf(error) });
        return { name, result: 'failed' };
      }),
    );
    return { clusters, findings };
  });
}

export interface RbacReport {
  readonly clusters: { name: string; objects: KubeObject[] }[];
  readonly findings: Finding[];
}

/** Returns what `register` would create. It reads from the clusters, and writes nothing. */
export function previewRbac(runtime: Runtime, request: RegisterRequest): Promise<RbacReport> {
  return withCandidates(runtime, request, async (candidates, onboarder) => {
    const proposals = await pLimit(8).map(candidates, async (each) => onboarder.propose(await each.onboarding()));
    return {
      clusters: proposals.map(({ terms, rules }) => ({
        name: terms.cluster,
        objects: accountObjects(terms.account, rules),
      })),
      findings: proposals.flatMap(({ findings }) => findings),
    };
  });
}

function refuseUntouchable(cache: Cache, { metadata: { name, annotations } }: Resource<ClusterSpec>): void {
  if (annotations?.[deregisterAnnotation] === 'true')
    throw new Refused(`${name} is being deregistered; finish that first: sluice cluster deregister ${name}`);
  refusePaused(cache, name);
}

/**
 * Stores the Cluster with its identity, so that the next registration can detect a duplicate before anything has
 * driven.
 */
async function storeCluster(
  runtime: Runtime,
  { metadata: { name, labels }, spec }: Resource<ClusterSpec>,
  { registration: { identity, account, expires }, changed }: { registration: Registration; changed: boolean },
  reason: string | undefined,
): Promise<RegisteredCluster> {
  const { store } = runtime;
  const before = await store.get(clusterType, name);
  const isEdited = !sameJson([before?.metadata.labels, before?.spec], [labels, spec]);
  const isRebuilt = (before?.status?.identity ?? identity) !== identity;
  await retryOnConflict(async () => {
    let cluster = await store.get(clusterType, name);
    if (!cluster) cluster = await store.create(clusterType, newResource(clusterType, { name, labels }, spec));
    else if (isEdited) cluster = await store.update({ ...cluster, metadata: { ...cluster.metadata, labels }, spec });
    if (cluster.status?.identity !== identity)
      await store.updateStatus(cluster, { ...cluster.status, identity, onboarded: undefined, unreachable: undefined });
  });
  const result = before ? (isRebuilt ? 'rebuilt' : changed || isEdited ? 'updated' : 'unchanged') : 'registered';
  const action = {
    registered: 'ClusterRegistered',
    rebuilt: 'ClusterRebuilt',
    updated: 'AccountUpdated',
    unchanged: undefined,
  }[result];
  if (action) await recorderOf(runtime).record({ action, object: `cluster/${name}`, reason });
  return { name, result, account, expires };
}
