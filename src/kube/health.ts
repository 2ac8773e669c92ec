import { isCustomGroup } from './discovery.ts';
import { groupOf, type KubeCondition, type KubeObject } from './objects.ts';

export type Health = { state: 'Healthy'; message?: undefined } | { state: 'Progressing' | 'Failed'; message: string };

export const healthy: Health = { state: 'Healthy' };
export const progressing = (message: string): Health => ({ state: 'Progressing', message });
const failed = (message: string): Health => ({ state: 'Failed', message });

/** The fields of all the judged kinds together. */
export type Judged = KubeObject<
  {
    replicas?: number;
    suspend?: boolean;
    selector?: { matchLabels?: Record<string, string> };
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
  },
  {
    observedGeneration?: number;
    conditions?: KubeCondition[];
    phase?: string;
    replicas?: number;
    updatedReplicas?: number;
    availableReplicas?: number;
    desiredNumberScheduled?: number;
    updatedNumberScheduled?: number;
    numberAvailable?: number;
  }
>;

export interface Standard {
  /** It has been healthy at this revision, so a tenth of its pods may be missing, as when it scales or nodes come. */
  readonly settled: boolean;
  /** A missing Ready condition means that its controller has yet to look at it. */
  readonly reportsReady: boolean;
}

const conditionOf = ({ status }: Judged, type: string): KubeCondition | undefined =>
  Array.isArray(status?.conditions) ? status.conditions.find((each) => each.type === type) : undefined;

const explain = ({ reason, message }: KubeCondition): string => [reason, message].filter(Boolean).join(': ');

function podCounts(
  { wanted, outdated, available }: Record<'wanted' | 'outdated' | 'available', number>,
  standard: Standard,
) {
  const tolerated = standard.settled ? Math.floor(wanted / 10) : 0;
  if (outdated > tolerated)
    return progressing(`${outdated} of its pods ${outdated === 1 ? 'is' : 'are'} not replaced yet`);
  return available < wanted - tolerated ? progressing(`${available} of ${wanted} pods are available`) : healthy;
}

/** Such an object is judged by its `managedFields` too. */
export const isPastDeadline = (object: KubeObject): boolean =>
  conditionOf(object as Judged, 'Progressing')?.reason === 'ProgressDeadlineExceeded';

/** The controller goes on showing the last template's timeout until the present one makes progress. */
function isAboutEarlierTemplate({ lastUpdateTime }: KubeCondition, { metadata: { managedFields } }: Judged): boolean {
  const writes: { time?: string; fieldsV1?: { 'f:spec'?: object } }[] = Array.isArray(managedFields)
    ? managedFields
    : [];
  return writes.some(
    ({ time = '', fieldsV1 }) =>
      'f:template' in (fieldsV1?.['f:spec'] ?? {}) && lastUpdateTime && lastUpdateTime <= time,
  );
}

function deployment(object: Judged, standard: Standard): Health {
  const progress = conditionOf(object, 'Progressing');
  if (progress && isPastDeadline(object) && !isAboutEarlierTemplate(progress, object)) return failed(explain(progress));
  const { replicas = 0, updatedReplicas = 0, availableReplicas: available = 0 } = object.status ?? {};
  const health = podCounts(
    { wanted: object.spec?.replicas ?? 1, outdated: replicas - updatedReplicas, available },
    standard,
  );
  const obstacle = conditionOf(object, 'ReplicaFailure');
  return health.message && obstacle?.status === 'True' ? progressing(explain(obstacle)) : health;
}

function statefulSet({ spec, status }: Judged, standard: Standard): Health {
  const wanted = spec?.replicas ?? 1;
  const kept =
    spec?.updateStrategy?.type === 'OnDelete' ? wanted : (spec?.updateStrategy?.rollingUpdate?.partition ?? 0);
  const outdated = Math.min(wanted, status?.replicas ?? 0) - kept - (status?.updatedReplicas ?? 0);
  return podCounts({ wanted, outdated, available: status?.availableReplicas ?? 0 }, standard);
}

function daemonSet({ spec, status }: Judged, standard: Standard): Health {
  const wanted = status?.desiredNumberScheduled ?? 0;
  const outdated = spec?.updateStrategy?.type === 'OnDelete' ? 0 : wanted - (status?.updatedNumberScheduled ?? 0);
  return podCounts({ wanted, outdated, available: status?.numberAvailable ?? 0 }, standard);
}

function job(object: Judged): Health {
  const failure = conditionOf(object, 'Failed');
  if (failure?.status === 'True') return failed(explain(failure));
  return conditionOf(object, 'Complete')?.status === 'True' || object.spec?.suspend
    ? healthy
    : progressing('it has not completed');
}

function claim({ status }: Judged): Health {
  if (status?.phase === 'Lost') return failed('its volume is lost');
  return status?.phase === 'Bound' ? healthy : progressing('it is not bound');
}

function customResource(object: Judged, { reportsReady }: Standard): Health {
  const ready = conditionOf(object, 'Ready');
  if (!ready) return reportsReady ? progressing('it has no Ready condition yet') : healthy;
  const seen = ready.observedGeneration ?? object.status?.observedGeneration;
  if (typeof seen === 'number' && seen < (object.metadata.generation ?? 0)) return unseen;
  return ready.status === 'True' ? healthy : progressing(`it is not Ready${explain(ready) && ` (${explain(ready)})`}`);
}

const unseen = progressing('its controller has not seen the change yet');

type Judge = (object: Judged, standard: Standard) => Health;

/** Status that describes an earlier generation says nothing about this one. */
const atItsGeneration =
  (judge: Judge): Judge =>
  (object, standard) =>
    (object.status?.observedGeneration ?? 0) < (object.metadata.generation ?? 0) ? unseen : judge(object, standard);

const judges = new Map<string, Judge>([
  ['apps/Deployment', atItsGeneration(deployment)],
  ['apps/StatefulSet', atItsGeneration(statefulSet)],
  ['apps/DaemonSet', atItsGeneration(daemonSet)],
  ['batch/Job', job],
  ['/PersistentVolumeClaim', claim],
]);

/** How objects of a kind are judged. Undefined for kinds that are fine once they exist, such as ConfigMaps. */
export function judgeFor(apiVersion: string, kind: string): Judge | undefined {
  return judges.get(`${groupOf(apiVersion)}/${kind}`) ?? (isCustomGroup(apiVersion) ? customResource : undefined);
}
