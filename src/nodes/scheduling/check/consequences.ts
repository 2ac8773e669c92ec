import type { Finding } from '../../../model/reporting/reason.ts';
import { arrivingDaemons, daemonSets } from './daemons.ts';
import { countdowns, staticPods } from './evictions.ts';
import { nearMisses } from './near-misses.ts';
import { bypassers, everyWorker, room, templates } from './placement.ts';
import { controlledKeys, managedPools, openings, preferences } from './remarks.ts';
import type { Check } from './scenario.ts';

const checks = [
  everyWorker,
  daemonSets,
  room,
  templates,
  bypassers,
  nearMisses,
  countdowns,
  staticPods,
  openings,
  arrivingDaemons,
  preferences,
  controlledKeys,
  managedPools,
];

/** What follows from the new taints, however gently the pods are moved off first. */
export const consequences: Check = (scenario) => checks.flatMap((check) => check(scenario));

const severities = ['Blocker', 'Warning', 'Info'];

export const gravestFirst = (findings: readonly Finding[]): Finding[] =>
  findings.toSorted((a, b) => severities.indexOf(a.severity) - severities.indexOf(b.severity));
