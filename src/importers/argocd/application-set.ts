import { isMapping, type Mapping, mergeMappings } from '../../model/values/merge.ts';
import { type ConvertedApplication, convertApplication } from './application.ts';
import { implies, nameKey, oneOf } from './clusters/conditions.ts';
import { ClusterGroup } from './clusters/group.ts';
import { soleLookup } from './clusters/lookup.ts';
import { yamlWithMarkers } from './clusters/placeholders.ts';
import type { Field } from './field.ts';
import { Generators } from './generators/generate.ts';
import type { Generated } from './generators/generated.ts';
import { type Application, type ApplicationSet, application as applicationSchema } from './schema.ts';
import type { Surroundings } from './surroundings.ts';
import { Renderer } from './templates/render.ts';
import { mergePatch } from './yaml.ts';

export interface GeneratedApplication extends ConvertedApplication {
  /** Those with the same origin differ only in their clusters, and so never have a cluster in common. */
  readonly origin: string;
}

type Spec = ApplicationSet['spec'];

/** A generator's own template wins over the ApplicationSet's, except where it is empty. */
function withoutEmpty(template: unknown): Mapping {
  const entries = Object.entries(Object(template)).flatMap(([key, value]) => {
    if (isMapping(value)) return [[key, withoutEmpty(value)]];
    return value && Object(value).length !== 0 ? [[key, value]] : [];
  });
  return Object.fromEntries(entries);
}

function templateFor(generator: unknown, { template }: Spec): Mapping {
  const own = Object.values(Object(generator)).find((settings) => Object(settings).template);
  return mergeMappings([template, withoutEmpty(Object(own).template)]);
}

function render(template: Mapping, spec: Spec, { parameters }: Generated, field: Field): Application {
  const renderer = new Renderer(spec, parameters);
  const at = field.at('templatePatch');
  const rendered = renderer.render(template, field.at('template'));
  const [patch = {}] = yamlWithMarkers(renderer.text(spec.templatePatch ?? '', at), at);
  const application = field.at('template').read(applicationSchema, mergePatch(rendered, patch));
  const { metadata } = application;
  if (!spec.syncPolicy?.preserveResourcesOnDeletion && !metadata.finalizers?.length)
    metadata.finalizers = ['resources-finalizer.argocd.argoproj.io'];
  return application;
}

/** Returns the clusters to which a generated Application goes, unless the generators rule its destination out. */
function destinationOf(
  { spec }: Application,
  { isPerCluster }: Generated,
  { clusters }: Surroundings,
  field: Field,
): ClusterGroup | undefined {
  const { name, server } = spec.destination;
  const lookup = soleLookup(name || server);
  if (!(name && server) && (name ? ['name', 'nameNormalized'] : ['server']).includes(lookup?.field ?? ''))
    return field.group;
  const cluster = clusters.find(field.evaluated({ name, server }), field);
  const itself = new Map([[nameKey, oneOf([cluster.sluiceName])]]);
  const { conditions, known } = field.group;
  if (isPerCluster && !implies(conditions, itself) && !(known.length === 1 && known[0] === cluster))
    field.refuse(
      'is not the cluster that the generator gives, and an Addon cannot install one copy for each other cluster; import what it has generated (kubectl get applications -n argocd -o yaml)',
    );
  return conditions.size === 0 ? ClusterGroup.only(cluster) : field.group.where(itself);
}

function checkSettings(spec: Spec, field: Field): void {
  const unused = (['applyNestedSelectors', 'preservedFields'] as const)
    .filter((key) => key in spec)
    .map((key) => [key]);
  for (const path of [...unused, ...(spec.strategy?.deletionOrder ? [['strategy', 'deletionOrder']] : [])])
    field.at(...path).note('OptionNotNeeded', 'This has no use in Sluice.');
  if (spec.ignoreApplicationDifferences || /create-only|create-delete/.test(spec.syncPolicy?.applicationsSync ?? ''))
    field.warn(
      'SyncDiffers',
      'The Applications in Argo CD may differ from this template, and the Addon follows the template.',
    );
}

/** Converts what an ApplicationSet generates, for each group of clusters that it tells apart. `field` is its spec. */
export async function convertApplicationSet(
  { spec }: ApplicationSet,
  surroundings: Surroundings,
  field: Field,
): Promise<GeneratedApplication[]> {
  checkSettings(spec, field);
  const context = { ...surroundings, isRolling: spec.strategy?.type === 'RollingSync' };
  // Argo CD keeps the Applications that it no longer generates, and so their objects.
  const keepsApplications = /create-only|create-update/.test(spec.syncPolicy?.applicationsSync ?? '');
  const results: GeneratedApplication[] = [];
  for (const [index, generator] of spec.generators.entries()) {
    const template = templateFor(generator, spec);
    const generate = (at: Field) =>
      at.allOrNothing((whole) => new Generators(spec, surroundings).run(generator, whole));
    const all = await field.at('generators', index).forEachPart(generate);
    const convert = async (generated: Generated, part: Field): Promise<GeneratedApplication[]> => {
      const application = render(template, spec, generated, part);
      if (keepsApplications) application.metadata.finalizers = [];
      const at = part.at('template');
      const group = destinationOf(application, generated, surroundings, at.at('spec', 'destination'));
      const converted = group
        ? await at.for(group).forEachPart((each) => convertApplication(application, context, each))
        : [];
      return converted.map((each) => ({ ...each, origin: `${index}/${generated.origin}` }));
    };
    for (const generated of all.flat())
      for (const each of await field.for(generated.group).forEachPart((part) => convert(generated, part)))
        results.push(...each);
  }
  return results;
}
