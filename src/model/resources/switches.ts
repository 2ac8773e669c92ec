import { suggest } from '../reporting/wording.ts';
import type { Mistake } from '../validation/schema-errors.ts';
import type { Metadata } from './resource.ts';

// The annotations by which people switch things off on one Cluster.

export const pauseAnnotation = 'sluice.dev/pause';
export const pauseUntilAnnotation = 'sluice.dev/pause-until';
export const pauseReasonAnnotation = 'sluice.dev/pause-reason';

/** When this annotation is "true", every change is withdrawn from the cluster at once. */
export const deregisterAnnotation = 'sluice.dev/deregister';

/**
 * Returns a change's kill switch: the annotation that, when it is "false", withdraws the change from a cluster at once.
 */
export const killSwitch = (plural: string, name: string): string => `${plural}.sluice.dev/enable-${name}`;

/**
 * Returns the annotation that goes with a kill switch, and lets the change return without waiting for a window. Its
 * value is the time at which the withdrawal began, so it has no effect on any later withdrawal.
 */
export const returnAnnotation = (killSwitch: string): string => killSwitch.replace('/enable-', '/return-');

export const isReturnAnnotation = (key: string): boolean => /^[^/]+\.sluice\.dev\/return-/.test(key);

export const isSwitchedOff = ({ annotations }: Metadata, key: string): boolean =>
  annotations?.[key] === 'false' || annotations?.[deregisterAnnotation] === 'true';

/** Returns the addon whose kill switch this annotation is, if it is one. */
export function switchedAddon(key: string): string | undefined {
  const prefix = killSwitch('addons', '');
  return key.startsWith(prefix) ? key.slice(prefix.length) : undefined;
}

/**
 * Finds the kill switches that name no addon, and so would do nothing. A switch that is already stored may have
 * outlived its addon, and passes. So do all while there is no addon yet, since clusters are often set up first.
 */
export function unknownSwitches(given: Metadata, stored: Metadata | undefined, addons: readonly string[]): Mistake[] {
  return Object.keys(given.annotations ?? {}).flatMap((key) => {
    const name = switchedAddon(key);
    if (name === undefined || addons.length === 0 || addons.includes(name) || stored?.annotations?.[key]) return [];
    return { path: ['metadata', 'annotations', key], message: `there is no Addon "${name}"; ${suggest(name, addons)}` };
  });
}

/** This annotation records which switches were set by a command, and when, as `ANNOTATION=TIME,…`. */
export const setByCommandAnnotation = 'sluice.dev/set-by-command';

/** Returns whether an annotation pauses a cluster, switches something off on it, or goes with one that does. */
export const isSwitch = (key: string): boolean =>
  [...partsOf(pauseAnnotation), deregisterAnnotation, setByCommandAnnotation].includes(key) ||
  /^[^/]+\.sluice\.dev\/enable-/.test(key) ||
  isReturnAnnotation(key);

type Annotations = NonNullable<Metadata['annotations']>;

const partsOf = (key: string): string[] =>
  key === pauseAnnotation ? [pauseAnnotation, pauseUntilAnnotation, pauseReasonAnnotation] : [key];

export function switchesSetByCommand(annotations: Annotations | undefined): Map<string, string> {
  const entries = annotations?.[setByCommandAnnotation]?.split(',').map((entry) => entry.split('=')) ?? [];
  // Someone may have removed the switch itself with kubectl.
  return new Map(entries.flatMap(([key = '', time = '']) => (annotations?.[key] === undefined ? [] : [[key, time]])));
}

function marked(annotations: Annotations, marks: ReadonlyMap<string, string>): Annotations {
  const { [setByCommandAnnotation]: _, ...others } = annotations;
  const entries = [...marks].map((entry) => entry.join('=')).sort();
  return entries.length > 0 ? { ...others, [setByCommandAnnotation]: entries.join() } : others;
}

/** Takes one switch off, with the annotations that go with it. */
export function withoutSwitch(annotations: Annotations | undefined, key: string): Annotations {
  const rest = Object.fromEntries(Object.entries(annotations ?? {}).filter(([each]) => !partsOf(key).includes(each)));
  return marked(rest, switchesSetByCommand(rest));
}

/** Sets one switch by command. `parts` has its annotation and those that go with it. */
export function withSwitch(annotations: Annotations | undefined, key: string, parts: Annotations, time: string) {
  return marked({ ...withoutSwitch(annotations, key), ...parts }, switchesSetByCommand(annotations).set(key, time));
}

/**
 * Returns a file's annotations, together with the switches that were set by a command and that the file does not
 * mention.
 */
export function withSwitchesKept(given: Annotations | undefined, stored: Annotations = {}): Annotations {
  const kept = new Map([...switchesSetByCommand(stored)].filter(([key]) => given?.[key] === undefined));
  const keys = [...kept.keys()].flatMap(partsOf);
  return marked(
    { ...given, ...Object.fromEntries(Object.entries(stored).filter(([key]) => keys.includes(key))) },
    kept,
  );
}

export interface ClusterPause {
  readonly reason?: string;
  readonly until?: number;
}

/** Returns the pause that the annotations ask for, whether or not it has expired. */
export function pauseOf({ annotations }: Metadata): ClusterPause | undefined {
  if (annotations?.[pauseAnnotation] !== 'true') return undefined;
  const until = Date.parse(annotations[pauseUntilAnnotation] ?? '');
  return { reason: annotations[pauseReasonAnnotation], until: Number.isNaN(until) ? undefined : until };
}
