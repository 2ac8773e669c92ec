// These functions pick how an object is judged, and judge it by its own status alone.

import type { Labelled } from '../../../model/expressions/expression.ts';
import { type HealthVerdict, notJudged, progressing } from '../../../model/kubernetes/health.ts';
import { groupOf, hasTtl, isCustomGroup, type KubeObject } from '../../../model/kubernetes/objects.ts';
import type { HealthRule } from '../../../model/resources/health-rule.ts';
import type { ServedKind } from '../../discovery/discovery.ts';
import {
  judgeApiService,
  judgeAutoscaler,
  judgeClaim,
  judgeDefinition,
  judgeIngress,
  judgeService,
} from './built-in.ts';
import { type CustomResource, judgeByConventions, lagsBehind } from './conventions.ts';
import { type CronJobObject, judgeCronJob, judgeJob } from './jobs.ts';
import { judgeByOverride } from './operators.ts';
import { judgePod } from './pods.ts';
import { judgeByRule } from './rules.ts';
import { notYetObserved } from './status.ts';
import { judgeWorkload, type WorkloadKind, type WorkloadObject } from './workloads.ts';

export interface TypeMeta {
  readonly apiVersion: string;
  readonly kind: string;
}

export interface HealthCriteria {
  /** True once the objects have been healthy at this revision. */
  readonly settled: boolean;
  readonly rules: readonly HealthRule[];
  readonly cluster: Labelled;
}

/** `never` lets each judge name the fields of its own kind. */
type Judge = (object: never, settled: boolean) => HealthVerdict;

const workload =
  (kind: WorkloadKind): Judge =>
  (object: WorkloadObject, settled) =>
    judgeWorkload(kind, object, settled);

const podRunners = new Map<string, Judge>([
  ['apps/Deployment', workload('Deployment')],
  ['apps/StatefulSet', workload('StatefulSet')],
  ['apps/DaemonSet', workload('DaemonSet')],
  ['apps/ReplicaSet', workload('ReplicaSet')],
  ['/ReplicationController', workload('ReplicationController')],
  ['batch/Job', judgeJob],
  ['batch/CronJob', (cronJob: CronJobObject) => judgeCronJob(cronJob)],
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

export const groupKind = ({ apiVersion, kind }: TypeMeta): string => `${groupOf(apiVersion)}/${kind}`;

export const healthRuleFor = (kind: TypeMeta, rules: readonly HealthRule[]): HealthRule | undefined =>
  rules.find((rule) => rule.kind === kind.kind && rule.group === groupOf(kind.apiVersion)) ??
  rules.find((rule) => rule.kind === kind.kind && rule.group === undefined);

export const runsPods = (kind: TypeMeta): boolean => podRunners.has(groupKind(kind));

/** Returns false for kinds that have nothing to judge, such as ConfigMaps. */
export const isJudged = (kind: TypeMeta, rules: readonly HealthRule[] = []): boolean =>
  builtIn.has(groupKind(kind)) || isCustomGroup(kind.apiVersion) || healthRuleFor(kind, rules) !== undefined;

/**
 * Returns whether whole objects of the kind are watched. CRDs are large and stay established, so they are only read.
 */
export const isWatched = (kind: TypeMeta, rules: readonly HealthRule[] = []): boolean =>
  kind.kind === 'CustomResourceDefinition' ? healthRuleFor(kind, rules) !== undefined : isJudged(kind, rules);

export function judgeObject(
  kind: TypeMeta,
  served: ServedKind,
  object: KubeObject,
  criteria: HealthCriteria,
): HealthVerdict {
  // A Job that its TTL is removing still says how it ended.
  if (object.metadata.deletionTimestamp && !hasTtl(object)) return progressing('it is being deleted');
  const custom = object as CustomResource;
  const rule = healthRuleFor(kind, criteria.rules);
  if (rule) return lagsBehind(custom, served) ? notYetObserved : judgeByRule(rule, object, criteria.cluster);
  const judge = builtIn.get(groupKind(kind));
  if (judge) return judge(object as never, criteria.settled);
  if (!isCustomGroup(kind.apiVersion)) return notJudged();
  return judgeByOverride(groupKind(kind), custom) ?? judgeByConventions(custom, served);
}

/**
 * Returns a number that grows while an object's pods are being replaced or started. Old pods that are still available
 * do not count. Workloads, Jobs and many custom resources use these names in their status.
 */
export function podProgressOf({ status }: KubeObject): number {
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
