import type { AuditEvent } from '../reporting/report.ts';
import type { Labels } from '../values/labels.ts';
import { clusterStepActions, controllerActor, labelValue } from './labels.ts';

/** The audit log limits each of these groups by itself, so that a flood in one pushes nothing out of another. */
export type RetentionGroup = 'People' | 'ClusterSteps' | 'Controller';

/** Returns whether an event is a routine step of one cluster. The number of these grows with the fleet. */
export const isClusterStep = ({ actor, action }: AuditEvent): boolean =>
  actor === controllerActor && clusterStepActions.includes(action);

const controllerLabel = labelValue(controllerActor);
const stepLabels = clusterStepActions.map(labelValue);

/** Returns the group of an event, given its `labelsOfEvent`. */
export function retentionGroupOf(labels: Labels): RetentionGroup {
  if ((labels['sluice.dev/actor'] ?? labels['sluice.dev/user']) !== controllerLabel) return 'People';
  return stepLabels.includes(labels['sluice.dev/action'] ?? '') ? 'ClusterSteps' : 'Controller';
}
