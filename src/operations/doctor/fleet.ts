// Checks that each stored Cluster can be reached from this machine, and still has the identity on record.

import pLimit from 'p-limit';
import type { KnownCluster } from '../../engine/state/clusters.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { counted } from '../../model/reporting/wording.ts';
import type { Connection } from '../../model/resources/connection.ts';
import { openConnections } from '../runtime/connections.ts';
import { type Runtime, readCache } from '../runtime/runtime.ts';
import { type Diagnosis, passedCheck } from './diagnosis.ts';

const probesAtOnce = 32;

type Probe = { identity: string; failure?: undefined } | { identity?: undefined; failure: string };

/** Throws if the store cannot be read. */
export async function checkClusters(runtime: Runtime): Promise<Diagnosis[]> {
  const { clusters } = await readCache(runtime, 'none');
  const known = clusters.names().flatMap((name) => clusters.get(name) ?? []);
  if (known.length === 0) {
    const fix =
      'Run sluice init, then: sluice apply -f sluice.yaml. If you have done that already, check --state and --hub.';
    return [{ severity: 'Warning', code: 'NoClusters', message: 'No cluster is registered.', fix }];
  }
  const { signal } = runtime;
  const connections = openConnections(runtime);
  const probe = ({ member }: KnownCluster): Promise<Probe> =>
    connections.probe(member, signal).then(
      (identity) => ({ identity }),
      (error) => ({ failure: messageOf(error) }),
    );
  const probed = await pLimit(probesAtOnce).map(known, async (cluster) => ({ cluster, found: await probe(cluster) }));
  await connections.close();
  // This cache belongs to this call, so claiming an identity in it stores nothing.
  const findings = probed.flatMap(({ cluster, found }) => {
    const { name } = cluster.member;
    const owner = found.identity === undefined ? name : clusters.claim(found.identity, name);
    const diagnosis = diagnose(cluster, found, owner);
    return diagnosis ? [{ ...diagnosis, cluster: name }] : [];
  });
  const sound = `${known.length - findings.length} of ${counted(known.length, 'cluster')}`;
  return [passedCheck('Clusters', `${sound} answered and passed every check.`), ...findings];
}

function diagnose({ resource, member, problem }: KnownCluster, found: Probe, owner: string): Diagnosis | undefined {
  if (found.failure !== undefined)
    return { severity: 'Blocker', code: 'Unreachable', message: found.failure, fix: fixFor(member.connection) };
  if (owner !== member.name) {
    const fix = `Correct the spec.connection of ${member.name}, or delete one of the two Clusters.`;
    return {
      severity: 'Blocker',
      code: 'DuplicateCluster',
      message: `This Cluster connects to the same Kubernetes cluster as ${owner}.`,
      fix,
    };
  }
  if (problem)
    return {
      severity: 'Blocker',
      code: problem.reason,
      message: problem.message,
      fix: 'Correct the resource and apply it again.',
    };
  const recorded = resource.status?.identity;
  if (recorded === undefined || recorded === found.identity) return undefined;
  return {
    severity: 'Warning',
    code: 'IdentityChanged',
    message: `The UID of the kube-system namespace changed from ${recorded} to ${found.identity}, so Sluice will treat this as a new cluster.`,
    fix: `Unless ${member.name} was rebuilt, correct its spec.connection before the next run.`,
  };
}

function fixFor({ context, secretRef, agent }: Connection): string {
  if (agent)
    return "Start sluice serve, if it is not running. Otherwise read the agent's log in the cluster: kubectl -n sluice-agent logs deployment/sluice-agent";
  if (context !== undefined)
    return `Make kubectl work with context "${context}", or correct the Cluster's spec.connection.`;
  return secretRef
    ? `Check the network path to the API server, and the credential in Secret ${secretRef.name}. Registering the cluster again renews that credential.`
    : "Log in to the cluster's cloud provider, and check the Cluster's spec.provider and your cloud permissions.";
}
