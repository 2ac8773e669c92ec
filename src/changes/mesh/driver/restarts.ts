// Switches labels and restarts workloads. Sending a wave again changes nothing.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { hasStatus } from '../../../kube/client/client.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { readCatalog } from '../../../kube/discovery/catalog.ts';
import { type KubeObject, pathOf, pods } from '../../../model/kubernetes/objects.ts';
import { nestedAt } from '../../../model/values/merge.ts';
import { injectLabel, revisionLabel } from '../decide/istio/injection.ts';
import { switchKeyOf } from '../decide/istio/switches.ts';
import type { MeshWorkload } from '../decide/istio/workloads.ts';
import { restartAnnotation } from '../decide/waves/planner.ts';
import type { MeshPod } from '../spec/objects.ts';
import type { LabelSwitch, LabelValues, MeshAction } from '../spec/types.ts';
import { type ListEndpoint, listEndpointsOf } from './listing.ts';
import { dryRunPod } from './probe.ts';
import { repoint, waitUntilWatched } from './tags.ts';

/** Flux removes what kubectl's field managers have added to its objects, which would roll them again. It spares this one. */
const fieldManager = 'flux-client-side-apply';

const writesAtOnce = 10;

type PatchedObject = Pick<LabelSwitch, 'namespace' | 'name' | 'uid'> & { readonly kind: string };

/** Returns where an object of this kind has the labels that choose a revision. */
function metadataPath(kind: string): string {
  if (kind === 'Namespace' || kind === 'Gateway') return 'metadata';
  return kind === 'CronJob' ? 'spec.jobTemplate.spec.template.metadata' : 'spec.template.metadata';
}

async function patch(
  object: PatchedObject,
  edit: object,
  endpoints: readonly ListEndpoint[],
  { kube, signal }: KubeSession,
): Promise<void> {
  const endpoint = endpoints.find(({ kind }) => kind === object.kind);
  if (!endpoint) return;
  const change = nestedAt(metadataPath(object.kind), edit);
  // The UID makes the API server refuse the patch if another object has taken the name since.
  const body = { ...change, metadata: { ...(change.metadata as object | undefined), uid: object.uid } };
  const options = { body, contentType: 'application/merge-patch+json', query: { fieldManager }, signal };
  try {
    await waitUntilWatched(kube, endpoint.path, await kube.client.call('PATCH', pathOf(endpoint, object), options));
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
  }
}

const admissionLag = { tries: 50, pauseMs: 100 };

/** Admission sees labels and webhooks through caches of its own. A restart that overtook them would be for nothing. */
async function waitUntilInjecting(
  workload: MeshWorkload,
  own: LabelValues | undefined,
  goal: string,
  session: KubeSession,
): Promise<void> {
  const all = Object.entries({ ...workload.template.metadata?.labels, ...own });
  const chosen = all.flatMap(([key, value]) =>
    value !== null && [revisionLabel, injectLabel].includes(key) ? [[key, value]] : [],
  );
  const probe = { namespace: workload.namespace, labels: Object.fromEntries(chosen) };
  for (let tries = 0; tries < admissionLag.tries; tries++) {
    const { revision } = await dryRunPod(session.kube.client, probe, session.signal);
    if (revision === undefined || revision === goal) return;
    await sleep(admissionLag.pauseMs, undefined, { signal: session.signal });
  }
}

export async function sendWave(
  { goal, stamp, switches, restarts }: MeshAction & { verb: 'wave' },
  session: KubeSession,
): Promise<void> {
  const endpoints = listEndpointsOf(await readCatalog(session.kube.client, session.signal), []);
  const own = new Map(switches.map((each) => [switchKeyOf(each), each.after]));
  const restarted = new Set(restarts.map(({ object }) => object));
  const limit = pLimit(writesAtOnce);
  await limit.map(
    switches.filter((each) => !restarted.has(switchKeyOf(each))),
    (each) =>
      each.kind === 'Tag' || each.kind === 'Validator'
        ? repoint(each, session)
        : patch(each, { labels: each.after }, endpoints, session),
  );
  const onePerNamespace = new Map(restarts.map((each) => [each.namespace, each]));
  await limit.map([...onePerNamespace.values()], (each) =>
    waitUntilInjecting(each, own.get(each.object), goal, session),
  );
  await limit.map(restarts, (each) =>
    patch(each, { labels: own.get(each.object), annotations: { [restartAnnotation]: stamp } }, endpoints, session),
  );
}

export async function deletePods(toDelete: readonly MeshPod[], { kube, signal }: KubeSession): Promise<void> {
  for (const { metadata } of toDelete) {
    const body = { preconditions: { uid: metadata.uid } };
    await kube.client.call('DELETE', pathOf(pods, metadata), { body, signal }).catch((error) => {
      if (!hasStatus(error, 404, 409)) throw error;
    });
    const isLeaving = (copy: KubeObject | undefined) =>
      copy?.metadata.uid !== metadata.uid || !!copy?.metadata.deletionTimestamp;
    await kube.watches.until({ path: pathOf(pods) }, metadata, isLeaving);
  }
}
