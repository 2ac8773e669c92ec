// Makes the addons of one environment: one for each HelmRelease, and one for the other objects of each Kustomization.
import { isPrerequisite } from '../../changes/addon/decide/order.ts';
import { sameJson } from '../../model/values/digest.ts';
import { unlessEmpty } from '../../model/values/maps.ts';
import type { ConvertedAddon } from '../converted.ts';
import type { ObjectSet } from './build/cluster.ts';
import type { EnvironmentContext } from './context.ts';
import { DeliverableObjects } from './deliverable.ts';
import { type AddonOrigin, Dependencies } from './dependencies.ts';
import { isFluxInstallation, partOfFlux } from './installation.ts';
import { settingsOf } from './kustomization.ts';
import { manifestsOf } from './manifests.ts';
import { type BuiltObject, fluxKindOf, idOfObject, readSpec } from './objects.ts';
import { distinctRules } from './policies.ts';
import { convertRelease } from './release/release.ts';
import { type PlacedAddon, remoteClusterOf } from './remote-clusters.ts';
import { helmReleaseSpec } from './schema/helm-release.ts';

type Draft = AddonOrigin & Pick<PlacedAddon, 'names' | 'spec' | 'remote'>;

const releasesIn = ({ objects }: ObjectSet): BuiltObject[] =>
  objects.filter((each) => fluxKindOf(each) === 'HelmRelease');

/** Without the Kustomization that applies an object, nothing shows whether Flux replaces its variables. */
function warnOfVariables({ value, location }: BuiltObject): void {
  const [, name] = /\$\{(\w+)[^}]*\}/.exec(JSON.stringify(value)) ?? [];
  if (name && value.kind !== 'Secret')
    location.warn(
      'FluxVariableUncertain',
      `\${${name}} is kept as text. If a Kustomization's postBuild replaces it, import that Kustomization instead.`,
    );
}

export class EnvironmentAddons {
  readonly #context: EnvironmentContext;
  readonly #includeFlux: boolean;
  readonly #releases = new Map<string, BuiltObject>();

  constructor(context: EnvironmentContext, { includeFlux }: { includeFlux: boolean }) {
    this.#context = context;
    this.#includeFlux = includeFlux;
  }

  async convert(sets: readonly ObjectSet[]): Promise<PlacedAddon[]> {
    const { index } = this.#context;
    const releases = new Map<ObjectSet, Draft[]>();
    for (const set of sets) releases.set(set, await this.#releasesOf(set));
    const deliverable = new DeliverableObjects(sets, this.#context, { includeFlux: this.#includeFlux });
    const drafts: Draft[] = [];
    for (const [set, own] of releases) drafts.push(...(await this.#addonsOf(set, own, deliverable.in(set))));
    const dependencies = new Dependencies(sets, drafts, index).resolve();
    return drafts.map(({ id, names, location, remote, spec }) => ({
      id,
      names,
      location,
      remote,
      dependsOn: [...(dependencies.get(id) ?? [])],
      // A release has a record, but only takeOwnership lets an Addon adopt a Kustomization's objects.
      spec: JSON.parse(JSON.stringify({ ...spec, takeOwnership: spec.manifests && true })),
    }));
  }

  async #releasesOf(set: ObjectSet): Promise<Draft[]> {
    const drafts: Draft[] = [];
    for (const object of releasesIn(set).filter((each) => this.#isWanted(each))) {
      const release = readSpec(object, helmReleaseSpec);
      const spec = release && (await convertRelease(release, this.#context));
      const { name, namespace } = object.value.metadata;
      const names = [name, `${namespace}-${name}`] as const;
      if (spec)
        drafts.push({
          id: idOfObject(object),
          names,
          location: object.location,
          set,
          release,
          spec,
          remote: remoteClusterOf(release),
        });
    }
    return drafts;
  }

  #isWanted(release: BuiltObject): boolean {
    const first = this.#releases.get(idOfObject(release));
    if (first && !sameJson(first.value.spec, release.value.spec))
      release.location.refuse(
        `is also declared differently in ${first.location.document.file}, which is converted; declare it once`,
      );
    if (first) return false;
    this.#releases.set(idOfObject(release), release);
    if (this.#includeFlux || !isFluxInstallation(release, this.#context.index)) return true;
    release.location.note('FluxObjectLeftOut', `Left out, since ${partOfFlux}.`);
    return false;
  }

  async #addonsOf(set: ObjectSet, releases: readonly Draft[], objects: readonly BuiltObject[]): Promise<Draft[]> {
    const settings = set.kustomization ? settingsOf(set.kustomization) : {};
    if (!set.kustomization) for (const object of [...releasesIn(set), ...objects]) warnOfVariables(object);
    const own = releases.map((draft) => withSettings(draft, settings));
    const [first] = objects;
    if (!settings || !first) return own;
    if (releasesIn(set).some(({ value }) => !value.metadata.namespace) && !set.kustomization) {
      first.location.refuse(
        'may lack its namespace, as the HelmRelease beside it does; so may the other objects there',
      );
      return own;
    }
    const manifests = await manifestsOf(set, objects, this.#context);
    if (manifests.length === 0) return own;
    // Sluice applies other kinds only once an addon's chart is healthy, which may need them first, as it does an
    // ExternalSecret. In an addon of their own, they go side by side with the chart, as they do in Flux.
    const [only] = own;
    if (only && !only.remote && releasesIn(set).length === 1 && objects.every(({ value }) => isPrerequisite(value))) {
      const driftExclusions = unlessEmpty([...(only.spec.driftExclusions ?? []), ...(settings.driftExclusions ?? [])]);
      return [{ ...only, spec: { ...only.spec, driftExclusions, manifests } }];
    }
    return [
      ...own,
      {
        ...this.#identityOf(set, first),
        set,
        remote: remoteClusterOf(set.kustomization),
        spec: { ...settings, manifests },
      },
    ];
  }

  #identityOf(set: ObjectSet, first: BuiltObject): Pick<Draft, 'id' | 'names' | 'location'> {
    const owner = set.kustomization?.object;
    if (!owner) return { id: 'manifests', names: ['manifests'], location: first.location };
    const { name, namespace } = owner.value.metadata;
    const best = releasesIn(set).some(({ value }) => value.metadata.name === name) ? `${name}-manifests` : name;
    return {
      id: idOfObject(owner),
      names: [best, `${name}-manifests`, `${namespace}-${best}`],
      location: owner.location,
    };
  }
}

/** A Kustomization's rules of health are often for objects of its charts, and what it never prunes stays installed. */
function withSettings(draft: Draft, { health = [], onWithdraw }: ConvertedAddon['spec'] = {}): Draft {
  const rules = distinctRules([...health, ...(draft.spec.health ?? [])]);
  return { ...draft, spec: { ...draft.spec, health: unlessEmpty(rules), onWithdraw } };
}
