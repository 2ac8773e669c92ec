// Picks how an object is judged, and judges it by its own status alone.
import type { Labelled } from '../../model/expressions/expression.ts';
import { notJudged, progressing, type Verdict } from '../../model/kubernetes/health.ts';
import { groupOf, type KubeObject } from '../../model/kubernetes/objects.ts';
import type { HealthRule } from '../../model/resources/health-rule.ts';
import { isCustomGroup, type ServedKind } from '../discovery/discovery.ts';
import {
  judgeApiService,
  judgeAutoscaler,
  judgeClaim,
  judgeDefinition,
  judgeIngress,
  judgeService,
} from './built-in.ts';
import { type CustomResource, judgeByConventions, lagsBehind } from './conventions.ts';
import { type CronJob, judgeCronJob, judgeJob } from './jobs.ts';
import { judgeException } from './operators.ts';
import { judgePod } from './pods.ts';
import { judgeByRule } from './rules.ts';
import { unseen } from './status.ts';
import { judgeWorkload, type Workload, type WorkloadKind } from './workloads.ts';

export interface Kind {
  readonly apiVersion: string;
  readonly kind: string;
}

export interface Criteria {
  /** The objects have been healthy at this revision. */
  readonly settled: boolean;
  readonly rules: readonly HealthRule[];
  readonly cluster: Labelled;
}

/** `never` lets each judge name the fields of its own kind. */
type Judge = (object: never, settled: boolean) => Verdict;

const workload =
  (kind: WorkloadKind): Judge =>
  (object: Workload, settled) =>
    judgeWorkload(kind, object, settled);

const podRunners = new Map<string, Judge>([
  ['apps/Deployment', workload('Deployment')],
  ['apps/StatefulSet', workload('StatefulSet')],
  ['apps/DaemonSet', workload('DaemonSet')],
  ['apps/ReplicaSet', workload('ReplicaSet')],
  ['/ReplicationController', workload('ReplicationController')],
  ['batch/Job', judgeJob],
  ['batch/CronJob', (cronJob: CronJob) => judgeCronJob(cronJob)],
  ['/Pod', judgePod],
]);

const builtIn = new Map<string, Judge>([
  ...podRunners,
  ['/PersistentVolumeClaim', judgeClaim],
  ['/Service', judgeService],
  ['networking.k8s.io/Ingress', judgeIngress],
  ['autoscaling/HorizontalPodAutoscaler', judgeAutoscaler],
  ['apiregistration.k8s.io/APIService', judgeApiService],
  ['apiextensions.k8s.io/CustomResourceDefinition', judgeDefinition],
]);

export const groupKind = ({ apiVersion, kind }: Kind): string => `${groupOf(apiVersion)}/${kind}`;

export const ruleFor = (kind: Kind, rules: readonly HealthRule[]): HealthRule | undefined =>
  rules.find((rule) => rule.kind === kind.kind && rule.group === groupOf(kind.apiVersion)) ??
  rules.find((rule) => rule.kind === kind.kind && rule.group === undefined);

export const runsPods = (kind: Kind): boolean => podRunners.has(groupKind(kind));

/** False for kinds that have nothing to judge, such as ConfigMaps. */
export const isJudged = (kind: Kind, rules: readonly HealthRule[] = []): boolean =>
  builtIn.has(groupKind(kind)) || isCustomGroup(kind.apiVersion) || ruleFor(kind, rules) !== undefined;

/** Whether whole objects of the kind are watched. CRDs are large and stay established, so they are only read. */
export const isWatched = (kind: Kind, rules: readonly HealthRule[] = []): boolean =>
  kind.kind === 'CustomResourceDefinition' ? ruleFor(kind, rules) !== undefined : isJudged(kind, rules);

export function judgeObject(kind: Kind, served: ServedKind, object: KubeObject, criteria: Criteria): Verdict {
  // A Job that its TTL is removing still says how it ended.
  if (object.metadata.deletionTimestamp && Object(object.spec).ttlSecondsAfterFinished === undefined)
    return progressing('it is being deleted');
  const custom = object as CustomResource;
  const rule = ruleFor(kind, criteria.rules);
  if (rule) return lagsBehind(custom, served) ? unseen : judgeByRule(rule, object, criteria.cluster);
  const judge = builtIn.get(groupKind(kind));
  if (judge) return judge(object as never, criteria.settled);
  if (!isCustomGroup(kind.apiVersion)) return notJudged();
  return judgeException(groupKind(kind), custom) ?? judgeByConventions(custom, served);
}

/**
 * A number that grows while an object's pods are being replaced or started. Old pods that are still available do not
 * count. Workloads, Jobs and many custom resources use these names in their status.
 */
export function progressOf({ status }: KubeObject): number {
  const count = (...fields: string[]): number | undefined =>
    fields.map((field) => Object(status)[field]).find((value) => typeof value === 'number');
  const updated = count('updatedReplicas', 'updatedNumberScheduled') ?? 0;
  const old = (count('replicas', 'desiredNumberScheduled') ?? 0) - updated;
  const newOnes = (...fields: string[]): number => Math.max((count(...fields) ?? 0) - old, 0);
  return (
    updated +
    newOnes('readyReplicas', 'numberReady') +
    newOnes('availableReplicas', 'numberAvailable') +
    (count('succeeded') ?? 0)
  );
}
