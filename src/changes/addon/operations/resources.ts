import pLimit from 'p-limit';
import { z } from 'zod';
import { describeEdits, hasDrifted } from '../../../helm/objects/decide/drift.ts';
import { type ExpectedObject, locateObject, readObject, toObservedObject } from '../../../helm/objects/read.ts';
import { secretTextsIn } from '../../../helm/objects/spec/declared.ts';
import { objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { expectedObjectsIn } from '../../../helm/release/observe/expected.ts';
import { healthCriteriaOf } from '../../../helm/release/observe/health-query.ts';
import { desiredReleaseFor } from '../../../helm/release/render/desired.ts';
import type { ReleaseRequest } from '../../../helm/release/spec/request.ts';
import { releaseKey } from '../../../helm/spec/release-name.ts';
import { readHistory, readRecord } from '../../../helm/storage/records.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { HealthWatch } from '../../../kube/health/watch.ts';
import { healthForDisplay } from '../../../model/kubernetes/health.ts';
import { hasTtl } from '../../../model/kubernetes/objects.ts';
import { redactSecretTexts } from '../../../model/secrets/redact.ts';
import { desiredObjects } from '../decide/desired.ts';
import { addonReleaseRequestOf } from '../decide/release-request.ts';
import { expectedManifestOf } from '../driver/observer.ts';
import { SecretManifests } from '../driver/secret-manifests.ts';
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

/**
 * Reads each object of an addon from its cluster, once. The reports are not stored, since a large fleet has millions.
 */
export async function readAddonResources(delivery: AddonRequest, session: KubeSession): Promise<ResourceReport[]> {
  const request = addonReleaseRequestOf(delivery);
  const { secrets } = request;
  const {
    kube: { client },
    signal,
  } = session;
  const limit = pLimit(8);
  const reports: ResourceReport[] = [];
  for (const release of request.releases) {
    const latest = (await readHistory(client, release, signal)).findLast(({ status }) => status !== 'uninstalled');
    const expectations = expectedObjectsIn(
      latest && (await readRecord(client, release, latest, signal)),
      release,
      request,
    );
    const hidden = (await desiredReleaseFor(release, request.cluster, secrets)).secrets;
    const own = await limit.map(expectations, (each) => reportOn(each, request, hidden, session));
    reports.push(...own.map((each) => ({ ...each, release: releaseKey(release) })));
  }
  const desired = desiredObjects(
    delivery.content && (await new SecretManifests(secrets).into(delivery.content, delivery.cluster)),
    request,
  );
  const hidden = desired.flatMap(({ manifest }) => secretTextsIn(manifest));
  return [
    ...reports,
    ...(await limit.map(desired, (each) => reportOn(expectedManifestOf(each, request), request, hidden, session))),
  ];
}

async function reportOn(
  expected: ExpectedObject,
  request: ReleaseRequest,
  hidden: readonly string[],
  session: KubeSession,
): Promise<ResourceReport> {
  const located = await locateObject(objectNameOf(expected.manifest), session);
  const { object } = located;
  const live = await readObject(located, session);
  const observed = await toObservedObject(located, live, expected, session);
  const drift = request.finished && hasDrifted(observed) ? describeEdits(observed) : undefined;
  const transient = hasTtl(expected.manifest);
  if (!live && !transient) return { ...object, health: 'Missing', drift };
  const query = { ...session, ...healthCriteriaOf(request, session), version: '', isOwn: false };
  const health = await new HealthWatch('', '').judge({ ...query, objects: [{ namespace: '', ...object, transient }] });
  const verdict = healthForDisplay(health, (message) => redactSecretTexts(message, hidden)).objects?.[0]?.verdict;
  return { ...object, health: verdict?.state ?? 'NotJudged', message: verdict?.message, drift };
}
