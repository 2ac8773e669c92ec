import type { Finding } from '../../../model/reporting/reason.ts';
import { checkDaemonSets, checkNewDaemonPods } from './daemons.ts';
import { checkStaticPods, checkTolerationSeconds } from './evictions.ts';
import { checkNearMisses } from './near-misses.ts';
import { checkCapacity, checkEveryWorkerTainted, checkSchedulerBypass, checkTemplates } from './placement.ts';
import type { ScenarioCheck } from './scenario.ts';
import { checkControllerTaints, checkManagedPools, checkPreferNoSchedule, checkRemovedTaints } from './side-effects.ts';

const checks = [
  checkEveryWorkerTainted,
  checkDaemonSets,
  checkCapacity,
  checkTemplates,
  checkSchedulerBypass,
  checkNearMisses,
  checkTolerationSeconds,
  checkStaticPods,
  checkRemovedTaints,
  checkNewDaemonPods,
  checkPreferNoSchedule,
  checkControllerTaints,
  checkManagedPools,
];

/** Reports the effects that the new taints have even if pods are evicted gracefully first. */
export const scenarioFindings: ScenarioCheck = (scenario) => checks.flatMap((check) => check(scenario));

const severities = ['Blocker', 'Warning', 'Info'];

export const sortBySeverity = (findings: readonly Finding[]): Finding[] =>
  findings.toSorted((a, b) => severities.indexOf(a.severity) - severities.indexOf(b.severity));
