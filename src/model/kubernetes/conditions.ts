import type { KubeCondition } from './objects.ts';

export interface Conditioned {
  conditions?: KubeCondition[];
}

/** Returns the well-formed conditions of a status. A custom resource may have anything under `conditions`. */
export const conditionsIn = (status: Conditioned | undefined): KubeCondition[] =>
  Array.isArray(status?.conditions) ? status.conditions.filter((each) => typeof each?.type === 'string') : [];

export const conditionOf = ({ status }: { status?: Conditioned }, type: string): KubeCondition | undefined =>
  Array.isArray(status?.conditions) ? status.conditions.find((each) => each?.type === type) : undefined;

/** Reads the Ready condition of a node or a pod. A pod that is terminating may still be Ready. */
export const isReady = (object: { status?: Conditioned }): boolean => conditionOf(object, 'Ready')?.status === 'True';
