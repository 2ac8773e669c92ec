// Turns Flux's dependencies into dependencies between addons.
import { groupBy } from '../../model/values/maps.ts';
import type { FieldLocation } from '../report.ts';
import type { ObjectSet } from './build/cluster.ts';
import { idOf, idOfObject, type ObjectIndex, seenFrom, titleOf, type WithSpec } from './objects.ts';
import type { Dependency } from './schema/common.ts';

type Dependent = WithSpec<{ dependsOn?: Dependency[] }>;

/** An addon, and where in Flux it comes from. */
export interface AddonOrigin {
  readonly id: string;
  readonly set: ObjectSet;
  readonly release?: Dependent;
  readonly location: FieldLocation;
}

const idOfSet = ({ kustomization }: ObjectSet): string => (kustomization ? idOfObject(kustomization.object) : '');

export class Dependencies {
  readonly #index: ObjectIndex;
  readonly #addons: readonly AddonOrigin[];
  readonly #addonsBySet: ReadonlyMap<string, AddonOrigin[]>;
  readonly #sets: ReadonlyMap<string, ObjectSet>;
  readonly #children: ReadonlyMap<string, ObjectSet[]>;
  readonly #prerequisites = new Map<ObjectSet, string[]>();
  readonly #edges = new Map<string, Set<string>>();

  constructor(sets: readonly ObjectSet[], addons: readonly AddonOrigin[], index: ObjectIndex) {
    this.#index = index;
    this.#addons = addons;
    this.#addonsBySet = groupBy(addons, ({ set }) => idOfSet(set));
    this.#sets = new Map(sets.map((set) => [idOfSet(set), set]));
    this.#children = groupBy(sets, ({ parent }) => (parent ? idOfSet(parent) : ''));
  }

  /** Returns the ids that each addon depends on. */
  resolve(): ReadonlyMap<string, ReadonlySet<string>> {
    const converted = new Set(this.#addons.map(({ id }) => id));
    for (const { id, release } of this.#addons)
      this.#edges.set(id, new Set(release ? this.#named(release, 'HelmRelease', (other) => converted.has(other)) : []));
    // Flux may wait only until a Kustomization is applied, so its dependencies can run against those of the releases.
    for (const { id, set, location } of this.#addons) {
      const wanted = this.#prerequisitesOf(set);
      if (wanted.length === 0) continue;
      const waiting = this.#dependentsOf(id);
      for (const other of wanted) if (!waiting.has(other)) this.#edges.get(id)?.add(other);
      if (wanted.some((other) => other !== id && waiting.has(other)))
        location.warn('FluxBehaviourDiffers', "A Kustomization's dependsOn is left out where it would make a cycle.");
    }
    return this.#edges;
  }

  /** Returns the addon and all that depend on it, directly or not. */
  #dependentsOf(id: string): Set<string> {
    const found = new Set([id]);
    for (const each of found) for (const [other, edges] of this.#edges) if (edges.has(each)) found.add(other);
    return found;
  }

  #named({ object, spec, at }: Dependent, kind: string, isConverted: (id: string) => boolean): string[] {
    return (spec.dependsOn ?? []).flatMap((dependency, position) => {
      const [reference, field] = [seenFrom(object, { kind, ...dependency }), at.at('dependsOn', position)];
      if (dependency.readyExpr)
        field.at('readyExpr').warn('FluxBehaviourDiffers', 'Left out. Sluice waits until the dependency is healthy.');
      if (isConverted(idOf(reference))) return idOf(reference);
      const why = this.#index.get(reference) ? 'is not converted' : 'is not in the files';
      field.warn(
        'FluxBehaviourDiffers',
        `Left out, since ${titleOf(reference)} ${why}. Add it to dependsOn once it is an Addon.`,
      );
      return [];
    });
  }

  /** Flux creates a nested Kustomization only once the dependencies of the one above it are ready. */
  #prerequisitesOf(set: ObjectSet): string[] {
    const known = this.#prerequisites.get(set);
    if (known || !set.kustomization) return known ?? [];
    this.#prerequisites.set(set, []);
    const named = this.#named(set.kustomization, 'Kustomization', (id) => this.#sets.has(id));
    const own = named.flatMap((id) => this.#sets.get(id) ?? []).flatMap((each) => this.#awaitedWith(each));
    const all = [...new Set([...(set.parent ? this.#prerequisitesOf(set.parent) : []), ...own])];
    this.#prerequisites.set(set, all);
    return all;
  }

  /** Returns the addons that a dependency on a Kustomization stands for. Flux awaits a nested one only if told to. */
  #awaitedWith(set: ObjectSet): string[] {
    const { object, spec } = set.kustomization ?? {};
    const checked = new Set(object && spec?.healthChecks?.map((each) => idOf(seenFrom(object, each))));
    const nested = (this.#children.get(idOfSet(set)) ?? []).filter((each) => spec?.wait || checked.has(idOfSet(each)));
    const ids = [
      ...(this.#addonsBySet.get(idOfSet(set)) ?? []).map(({ id }) => id),
      ...[...checked].filter((id) => id.startsWith('HelmRelease/') && this.#edges.has(id)),
      ...nested.flatMap((each) => this.#awaitedWith(each)),
    ];
    return ids.length > 0 ? ids : this.#prerequisitesOf(set);
  }
}
