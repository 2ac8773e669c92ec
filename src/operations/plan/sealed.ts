import { z } from 'zod';
import type { DriverContext } from '../../changes/driver.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { PlanReport } from '../../model/reporting/report.ts';
import { counted, listNames } from '../../model/reporting/wording.ts';
import { type ClusterSpec, clusterType } from '../../model/resources/cluster.ts';
import { isA } from '../../model/resources/resource.ts';
import { standInText } from '../../model/resources/secret.ts';
import { isDecryptedSecretName } from '../../model/secrets/decrypted.ts';
import { isInlineSecretName } from '../../model/secrets/inline-secret.ts';
import { prunableBy, type ValidatedBundle, validateBundle } from '../apply/validate.ts';
import { requireRole } from '../runtime/access.ts';
import type { DryRun } from '../runtime/dry-run.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type PlanRestrictions, planValidated } from './plan.ts';
import { loadSentBundle, sentBundle } from './sent-bundle.ts';

export const sealedPlanRequest = sentBundle.extend({
  set: z.string().optional(),
  prune: z.boolean().optional().describe('The resources of the set that are not sent would be deleted.'),
  full: z.boolean().optional().describe('Also plan the changes that the resources leave as they are.'),
  offline: z.boolean().optional().describe('Contact no cluster and no repository.'),
  now: z
    .int()
    .min(0)
    .max(Date.UTC(2200, 0))
    .optional()
    .describe('When it is taken to be applied, in milliseconds since 1970.'),
  assumeMs: z.int().min(0).optional().describe("How long each cluster's own work takes."),
});
export type SealedPlanRequest = z.infer<typeof sealedPlanRequest>;

const viewersLimits: Finding = {
  severity: 'Info',
  code: 'NotCompared',
  message:
    'A plan through a server compares addons with their stored revisions. It sends no dry run, and does not show drift, loss of data, or objects that would be taken over.',
};

/**
 * Plans for someone who may only read. That caller writes all that is planned, chart templates included, and so could
 * undo any masking of the result. Therefore the drivers get no secret, and only stored addresses are contacted.
 */
export async function planSealed(runtime: Runtime, request: SealedPlanRequest): Promise<PlanReport> {
  requireRole(runtime, 'viewer');
  const validated = await validateBundle(runtime, loadSentBundle(runtime, request), prunableBy(request));
  const { existing, bundle } = validated;
  const isStored = (name: string): boolean => existing.secretKeys.has(name);
  const restrictions: PlanRestrictions = {
    forDrivers: {
      secrets: standInSecrets(runtime, bundle.secrets),
      sealed: { stored: existing.resources, secrets: runtime.store.secrets },
    },
    confine: (dryRun) => keepStoredConnections(dryRun, validated),
  };
  // The Secrets of a sent bundle have no values. Stored, they would pass for edits and replace the clusters' credentials.
  const withoutSecrets = { ...validated, bundle: { ...bundle, secrets: [] } };
  const report = await planValidated(runtime, withoutSecrets, { ...request, restrictions });
  report.resources.unshift(
    ...bundle.secrets.map(
      ({ name }) => ({ kind: 'Secret', name, result: isStored(name) ? 'unchanged' : 'created' }) as const,
    ),
  );
  const unsent = bundle.secrets
    .map(({ name }) => name)
    .filter((name) => isStored(name) && !isInlineSecretName(name) && !isDecryptedSecretName(name));
  const message = `The values of Secrets are not sent to the server, so the plan assumes no change in ${counted(unsent.length, 'Secret')}: ${listNames(unsent, unsent.length)}.`;
  if (unsent.length > 0) report.findings.push({ severity: 'Info', code: 'NotCompared', message });
  if (!request.offline && report.differences.some(({ objects }) => objects)) report.findings.push(viewersLimits);
  return report;
}

/** Returns a reader of Secrets with their real keys and versions, and a stand-in for every value. */
export function standInSecrets(
  { store }: Runtime,
  sent: ValidatedBundle['bundle']['secrets'],
): DriverContext['secrets'] {
  return {
    async get(name) {
      const stored = await store.secrets.get(name);
      const { data } = sent.find((secret) => secret.name === name) ?? stored ?? {};
      const version = stored?.version ?? 'staged';
      return data && { name, version, data: Object.fromEntries(Object.keys(data).map((key) => [key, standInText])) };
    },
  };
}

/** This connection leads nowhere, since no Secret can have this name. */
const unreachableSpec: ClusterSpec = { connection: { secretRef: { name: '-', key: '-' } } };

/**
 * Gives each cluster of the dry run its stored connection, and a new cluster none. Returns a finding for each new one.
 */
async function keepStoredConnections({ store }: DryRun, { existing }: ValidatedBundle): Promise<Finding[]> {
  const stored = new Map(
    existing.resources.flatMap((each) => (isA(clusterType, each) ? [[each.metadata.name, each.spec] as const] : [])),
  );
  const findings: Finding[] = [];
  for (const cluster of await store.list(clusterType)) {
    const { name } = cluster.metadata;
    const { connection, provider, bootstrap, sveltos } = stored.get(name) ?? unreachableSpec;
    await store.update({ ...cluster, spec: { ...cluster.spec, connection, provider, bootstrap, sveltos } });
    const message = `Cluster ${name} has not been applied yet, so the server does not contact it. The timetable assumes that it is reachable.`;
    if (!stored.has(name)) findings.push({ severity: 'Info', code: 'NotContacted', cluster: name, message });
  }
  return findings;
}
