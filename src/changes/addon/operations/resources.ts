import pLimit from 'p-limit';
import { z } from 'zod';
import { type ExpectedObject, hasTtl, locateObject, readObject, toObservedObject } from '../../../helm/objects/read.ts';
import { secretTextsIn } from '../../../helm/objects/spec/declared.ts';
import { describeEdits, hasDrifted } from '../../../helm/release/decide/drift.ts';
import { healthCriteriaOf } from '../../../helm/release/observe/health-query.ts';
import { expectationsOf } from '../../../helm/release/observe/watch.ts';
import { desiredReleaseFor, redactSecretTexts } from '../../../helm/release/render/desired.ts';
import { readHistory, readRecord } from '../../../helm/storage/records.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { HealthWatch } from '../../../kube/health/watch.ts';
import { healthForDisplay } from '../../../model/kubernetes/health.ts';
import { desiredObjects } from '../decide/desired.ts';
import { expectationOf } from '../driver/observer.ts';
import { SecretManifests } from '../driver/secret-manifests.ts';
import { releaseKey } from '../spec/claims.ts';
import { objectNameOf } from '../spec/manifest-source.ts';
import type { AddonRequest } from '../spec/types.ts';

export const resourceReport = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  release: z.string().optional().describe('Unset for a manifest.'),
  health: z.enum(['Healthy', 'NotJudged', 'NotProven', 'Progressing', 'Blocked', 'Failed', 'Missing']),
  message: z.string().optional(),
  drift: z.string().optional(),
});
export type ResourceReport = z.infer<typeof resourceReport>;

/** Reads each object of an addon from its cluster, once. They are not stored, since a large fleet has millions. */
export async function readAddonResources(request: AddonRequest, reach: KubeSession): Promise<ResourceReport[]> {
  const { secrets } = request;
  const {
    kube: { client },
    signal,
  } = reach;
  const limit = pLimit(8);
  const reports: ResourceReport[] = [];
  for (const release of request.content?.releases ?? []) {
    const latest = (await readHistory(client, release, signal)).findLast(({ status }) => status !== 'uninstalled');
    const expectations = expectationsOf(
      latest && (await readRecord(client, release, latest, signal)),
      release,
      request,
    );
    const hidden = (await desiredReleaseFor(release, request.cluster, secrets)).secrets;
    const own = await limit.map(expectations, (each) => reportOn(each, request, hidden, reach));
    reports.push(...own.map((each) => ({ ...each, release: releaseKey(release) })));
  }
  const desired = desiredObjects(
    request.content && (await new SecretManifests(secrets).into(request.content)),
    request,
  );
  const hidden = desired.flatMap(({ manifest }) => secretTextsIn(manifest));
  return [
    ...reports,
    ...(await limit.map(desired, (each) => reportOn(expectationOf(each, request), request, hidden, reach))),
  ];
}

async function reportOn(
  expected: ExpectedObject,
  request: AddonRequest,
  hidden: readonly string[],
  reach: KubeSession,
): Promise<ResourceReport> {
  const located = await locateObject(objectNameOf(expected.manifest), reach);
  const { object } = located;
  const live = await readObject(located, reach);
  const observed = await toObservedObject(located, live, expected, reach);
  const drift = request.finished && hasDrifted(observed) ? describeEdits(observed) : undefined;
  const transient = hasTtl(expected.manifest);
  if (!live && !transient) return { ...object, health: 'Missing', drift };
  const query = { ...reach, ...healthCriteriaOf(request, reach), version: '', isOwn: false };
  const health = await new HealthWatch('', '').judge({ ...query, objects: [{ namespace: '', ...object, transient }] });
  const verdict = healthForDisplay(health, (message) => redactSecretTexts(message, hidden)).objects?.[0]?.verdict;
  return { ...object, health: verdict?.state ?? 'NotJudged', message: verdict?.message, drift };
}
