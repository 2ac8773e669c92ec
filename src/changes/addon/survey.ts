import pLimit from 'p-limit';
import { z } from 'zod';
import { readHistory, readRecord } from '../../helm/records.ts';
import type { Reach } from '../../kube/connections.ts';
import { HealthWatch } from '../../kube/health/watch.ts';
import { fitToShow } from '../../model/kubernetes/health.ts';
import { releaseKey } from './claims.ts';
import { describeEdits, hasDrifted } from './drift/plan-repair.ts';
import { healthCriteriaOf } from './health-query.ts';
import { desiredObjects } from './manifests/desired.ts';
import { nameOf } from './manifests/schema.ts';
import { SecretManifests } from './manifests/secret.ts';
import { expectationOf } from './manifests/watch.ts';
import { secretTextsIn } from './objects/declared.ts';
import { type Expectation, locate, readObject, removesItself, sightingOf } from './objects/sight.ts';
import { desiredFor, redact } from './releases/desired.ts';
import { expectationsOf } from './releases/watch.ts';
import type { AddonJob } from './types.ts';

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
export async function surveyAddon(job: AddonJob, reach: Reach): Promise<ResourceReport[]> {
  const { secrets } = job;
  const {
    link: { client },
    signal,
  } = reach;
  const limit = pLimit(8);
  const reports: ResourceReport[] = [];
  for (const release of job.content?.releases ?? []) {
    const latest = (await readHistory(client, release, signal)).findLast(({ status }) => status !== 'uninstalled');
    const expectations = expectationsOf(latest && (await readRecord(client, release, latest, signal)), release, job);
    const hidden = (await desiredFor(release, job.cluster, secrets)).secrets;
    const own = await limit.map(expectations, (each) => reportOn(each, job, hidden, reach));
    reports.push(...own.map((each) => ({ ...each, release: releaseKey(release) })));
  }
  const desired = desiredObjects(job.content && (await new SecretManifests(secrets).into(job.content)), job);
  const hidden = desired.flatMap(({ manifest }) => secretTextsIn(manifest));
  return [...reports, ...(await limit.map(desired, (each) => reportOn(expectationOf(each, job), job, hidden, reach)))];
}

async function reportOn(
  expected: Expectation,
  job: AddonJob,
  hidden: readonly string[],
  reach: Reach,
): Promise<ResourceReport> {
  const located = await locate(nameOf(expected.manifest), reach);
  const { object } = located;
  const live = await readObject(located, reach);
  const sighting = await sightingOf(located, live, expected, reach);
  const drift = job.finished && hasDrifted(sighting) ? describeEdits(sighting) : undefined;
  const transient = removesItself(expected.manifest);
  if (!live && !transient) return { ...object, health: 'Missing', drift };
  const query = { ...reach, ...healthCriteriaOf(job, reach), version: '', isOwn: false };
  const health = await new HealthWatch('', '').judge({ ...query, objects: [{ namespace: '', ...object, transient }] });
  const verdict = fitToShow(health, (message) => redact(message, hidden)).objects?.[0]?.verdict;
  return { ...object, health: verdict?.state ?? 'NotJudged', message: verdict?.message, drift };
}
