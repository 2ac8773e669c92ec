import { newResource } from '../../../model/resources/resource.ts';
import { type SequenceSpec, sequenceType } from '../../../model/resources/sequence.ts';
import { canonicalJson } from '../../../model/values/digest.ts';
import { entryOf, groupBy, type NonEmpty } from '../../../model/values/maps.ts';
import type { Converted, ConvertedAddon } from '../../converted.ts';
import { UniqueNames } from '../../output/names.ts';
import type { ImportReport } from '../../report.ts';
import { replaceMarkers } from '../clusters/lookup.ts';
import { type ConvertedResource, identityOf } from '../resources.ts';
import { sequenceOf } from '../rolling-sync.ts';
import type { ApplicationSet } from '../schema.ts';
import { annotationOf, waveAnnotation } from '../sources/objects.ts';
import { addonsOfApplications, addonsOfSet, stemOfApplication } from './identity.ts';
import { type Deliverable, variantsOf } from './variants.ts';

type Resources = NonNullable<Converted['resources']>[number][];

const deliverablesOf = ({ applications, document }: ConvertedResource, report: ImportReport): Deliverable[] =>
  applications.flatMap(({ spec, ...rest }) => (spec ? { ...rest, spec, location: report.in(document) } : []));

/** Turns converted Applications into addons, with the Sequences and dependencies that they need. */
export class Assembly {
  readonly addons: ConvertedAddon[] = [];
  readonly sequences: Resources = [];
  readonly #sequenceNames = new UniqueNames(['environments']);
  readonly #sequenceByStages = new Map<string, string>();
  readonly #report: ImportReport;

  constructor(report: ImportReport) {
    this.#report = report;
  }

  async addSet(resource: ConvertedResource, { metadata, spec }: ApplicationSet): Promise<void> {
    const all = addonsOfSet(deliverablesOf(resource, this.#report));
    const field = resource.field.at('spec', 'strategy', 'rollingSync', 'steps');
    const steps = spec.strategy?.type === 'RollingSync' ? spec.strategy.rollingSync?.steps : undefined;
    if (steps?.length && all.length > 1)
      field.warn(
        'StepsDiffer',
        'Each Addon goes through the steps by itself. To make one wait for another, set dependsOn or after.',
      );
    for (const [index, applications] of all.entries()) {
      const [first] = applications;
      const stem = stemOfApplication(first) || metadata.name;
      const own = replaceMarkers(first.application.metadata.name, () => '');
      const names: NonEmpty<string> =
        all.length === 1 ? [metadata.name] : [stem, own || stem, `${metadata.name}-${stem}`];
      const sequence = steps?.length
        ? this.#sequence(await sequenceOf(steps, applications, field), metadata.name, resource)
        : undefined;
      const id = `${identityOf(resource.document)}/${index}`;
      for (const variant of variantsOf(applications))
        this.addons.push({ id, names, ...variant, spec: sequence ? { ...variant.spec, sequence } : variant.spec });
    }
  }

  #sequence(spec: SequenceSpec, wish: string, { document }: ConvertedResource): string {
    return entryOf(this.#sequenceByStages, canonicalJson(spec), () => {
      const name = this.#sequenceNames.take(wish);
      this.sequences.push({
        resource: newResource(sequenceType, { name }, spec),
        location: this.#report.in(document).at('spec', 'strategy'),
      });
      return name;
    });
  }

  /** `all` are searched for the parents of `plain`, whose sync waves become dependencies. */
  addApplications(plain: readonly ConvertedResource[], all: readonly ConvertedResource[]): void {
    const groups = addonsOfApplications(plain.flatMap((each) => deliverablesOf(each, this.#report)));
    const idOf = ([first]: NonEmpty<Deliverable>): string => `Application/${first.origin.replace(/^\//, '')}`;
    const byIdentity = new Map(
      groups.flatMap((group) => group.map((each) => [identityOf(each.location.document), { id: idOf(group), each }])),
    );
    const earlier = dependenciesByWave(all, byIdentity);
    for (const group of groups) {
      const { name, namespace } = group[0].application.metadata;
      const names: NonEmpty<string> = [
        group.length > 1 ? stemOfApplication(group[0]) : name,
        name,
        `${namespace ?? 'argocd'}-${name}`,
      ];
      const dependsOn = [...(earlier.get(idOf(group)) ?? [])];
      for (const variant of variantsOf(group)) this.addons.push({ id: idOf(group), names, dependsOn, ...variant });
    }
  }
}

/** Returns, for each addon, those that its parent syncs in the wave before, on the same cluster. */
function dependenciesByWave(
  resources: readonly ConvertedResource[],
  addons: ReadonlyMap<string, { id: string; each: Deliverable }>,
): Map<string, Set<string>> {
  const dependencies = new Map<string, Set<string>>();
  for (const { document, children } of resources) {
    const siblings = children.flatMap((child) => {
      const addon = identityOf(child) === identityOf(document) ? undefined : addons.get(identityOf(child));
      return addon ? { ...addon, wave: Number(annotationOf(child, waveAnnotation)) || 0 } : [];
    });
    for (const onCluster of groupBy(siblings, ({ each }) => each.group.known[0]).values()) {
      const waves = [...groupBy(onCluster, ({ wave }) => wave)].sort(([a], [b]) => a - b).map(([, members]) => members);
      for (const [index, members] of waves.entries())
        for (const { id } of members)
          dependencies.set(
            id,
            new Set([...(dependencies.get(id) ?? []), ...(waves[index - 1] ?? []).map((each) => each.id)]),
          );
    }
  }
  return dependencies;
}
