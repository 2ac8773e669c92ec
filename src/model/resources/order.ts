import { type ChangeId, type ChangeSpec, changeId } from './change.ts';
import type { FieldPath, Resource } from './resource.ts';

/** One change waiting for another. */
export interface Prerequisite {
  readonly id: ChangeId;
  readonly field: 'dependsOn' | 'after';
  readonly path: FieldPath;
}

const prefixOf = (id: ChangeId): string => id.slice(0, id.indexOf('/'));

/** Lists the changes that the change `id` names in `field`. A bare name is a change of its own kind. */
export const namedIn = (field: Prerequisite['field'], id: ChangeId, spec: ChangeSpec | undefined): ChangeId[] =>
  (spec?.[field] ?? []).map((name) => (name.includes('/') ? name : `${prefixOf(id)}/${name}`));

export const prerequisitesOf = (id: ChangeId, spec: ChangeSpec | undefined): Prerequisite[] =>
  (['dependsOn', 'after'] as const).flatMap((field) =>
    namedIn(field, id, spec).map((other, index) => ({ id: other, field, path: ['spec', field, index] })),
  );

export type SpecOf = (id: ChangeId) => ChangeSpec | undefined;

/** Returns the changes together with all that they wait for, directly or not. */
export function withPrerequisites(ids: readonly ChangeId[], specOf: SpecOf): Set<ChangeId> {
  const all = new Set(ids);
  for (const id of all) for (const next of prerequisitesOf(id, specOf(id))) all.add(next.id);
  return all;
}

/** Returns the shortest chain of waits that leads from a change back to itself, if there is one. */
export function cycleFrom(start: ChangeId, specOf: SpecOf): Prerequisite[] | undefined {
  const chains = new Map<ChangeId, Prerequisite[]>([[start, []]]);
  for (const [id, chain] of chains) {
    for (const next of prerequisitesOf(id, specOf(id))) {
      if (next.id === start) return [...chain, next];
      if (!chains.has(next.id)) chains.set(next.id, [...chain, next]);
    }
  }
  return undefined;
}

/** Formats a cycle as `addon/a depends on addon/b, which comes after addon/a`. */
export const describeCycle = (start: ChangeId, cycle: readonly Prerequisite[]): string =>
  `${start} ${cycle.map(({ id, field }) => `${field === 'after' ? 'comes after' : 'depends on'} ${id}`).join(', which ')}`;

/** A change with the prefix of its kind. */
export interface Prefixed {
  readonly prefix: string;
  readonly resource: Resource<ChangeSpec>;
}

/** Sorts changes so that each comes after those that it waits for. Otherwise they keep their order. */
export function prerequisitesFirst<Item extends Prefixed>(changes: readonly Item[]): Item[] {
  const unvisited = new Map(changes.map((each) => [changeId(each.prefix, each.resource), each]));
  const visit = (id: ChangeId): Item[] => {
    const change = unvisited.get(id);
    unvisited.delete(id);
    return change ? [...prerequisitesOf(id, change.resource.spec).flatMap((each) => visit(each.id)), change] : [];
  };
  return [...unvisited.keys()].flatMap(visit);
}
