// Turns what an importer has converted into the resources that a person would have written.
import { type AuthoredAddonSpec, authoredAddonSpec } from '../../changes/addon/spec/schema.ts';
import type { Selector } from '../../model/expressions/selector.ts';
import { apiVersion, newResource, type Resource } from '../../model/resources/resource.ts';
import { sequenceType } from '../../model/resources/sequence.ts';
import { check } from '../../model/validation/schema-errors.ts';
import { textsIn } from '../../model/values/merge.ts';
import type { Converted, Environment } from '../converted.ts';
import type { ImportContext } from '../importer.ts';
import type { FieldLocation, ImportReport } from '../report.ts';
import { intersectionOfSelectors } from '../selectors.ts';
import { detectSecrets } from './detect-secrets.ts';
import {
  byPromotionOrder,
  distinctEnvironments,
  environmentLabel,
  proposeSequence,
  selectorOfEnvironment,
} from './environments.ts';
import { isAddon } from './layout.ts';
import { mergeAddons } from './merge.ts';
import { namesById, UniqueNames, validName } from './names.ts';
import { AddonSecret, withoutSecrets } from './secrets.ts';
import { isLoadable } from './validate.ts';
import type { AddonFields, Variant } from './variant.ts';

export interface ResourceContext extends ImportContext {
  readonly report: ImportReport;
  /** The clusters that `-l` names. */
  readonly selector?: Selector;
  /** The user's own Sequence. */
  readonly sequence?: string;
}

const proposedSequence = 'environments';

const addonOf = (name: string, spec: AddonFields): Resource<AuthoredAddonSpec> => ({
  apiVersion,
  kind: 'Addon',
  metadata: { name },
  spec: { ...spec, clusterSelector: spec.clusterSelector ?? {} },
});

/** Checks the converted addons and resources one by one, and keeps the secrets that it takes out of them. */
class Checker {
  readonly #secrets = new Map<string, AddonSecret>();
  readonly #secretNames: UniqueNames;
  readonly #detected: ReadonlySet<string>;
  readonly #context: ResourceContext;

  constructor({ secrets = [] }: Converted, detected: ReadonlySet<string>, context: ResourceContext) {
    this.#secretNames = new UniqueNames(secrets.map(({ name }) => name));
    this.#detected = detected;
    this.#context = context;
  }

  /** Returns the Secrets that one of `resources` refers to. */
  secretsOf(resources: readonly Resource[]): AddonSecret[] {
    const texts = new Set(textsIn(resources));
    return [...this.#secrets.values()].filter(({ name }) => texts.has(name));
  }

  async addon(addon: Resource<AuthoredAddonSpec>, location: FieldLocation, environment: string) {
    if (!(await isLoadable(addon, location, this.#context))) return undefined;
    const { name } = addon.metadata;
    const secret = this.#secrets.get(name) ?? new AddonSecret(this.#secretNames.take(`${name}-secrets`));
    this.#secrets.set(name, secret);
    const spec = withoutSecrets(addon.spec, location, { secret, environment, detected: this.#detected });
    return spec && { ...addon, spec };
  }

  async resource(resource: Resource, location: FieldLocation): Promise<Resource | undefined> {
    if (isAddon(resource)) return this.addon(resource, location, 'override');
    if (textsIn(resource).some((text) => this.#detected.has(text)))
      return location.refuse(`has a credential that would be in the ${resource.kind}; move that into a Secret`);
    return (await isLoadable(resource, location, this.#context)) ? resource : undefined;
  }
}

/** Returns the Sequence that the environments suggest, and tells the user what is left to do about them. */
function sequenceFor(
  environments: readonly Environment[],
  { report, sequence }: ResourceContext,
): Resource | undefined {
  const spec = sequence === undefined ? proposeSequence(environments) : undefined;
  if (!spec) return undefined;
  report.findings.push({
    severity: 'Info',
    code: 'SequenceProposed',
    object: `Sequence/${proposedSequence}`,
    message: `The order ${spec.stages.map(({ name }) => name).join(', ')} is a guess from these names. Check it, and add soaks, gates and approvals.`,
  });
  return newResource(sequenceType, { name: proposedSequence }, spec);
}

/** Returns how the clusters of each environment are selected. For a single one that names none, `-l` is enough. */
function environmentSelectors(environments: readonly Environment[], { report, selector }: ResourceContext) {
  const unnamed = environments.filter((each) => !each.selector);
  if (selector && environments.length === 1) return (environment: Environment) => environment.selector;
  const labels = unnamed.map(({ name }) => `${environmentLabel}=${validName(name)}`).join(' or ');
  const advice = environments.length === 1 ? ', or import again with -l' : '';
  const message = `The files name no clusters, so the Addons select those with the label ${labels}. Label your Clusters so${advice}.`;
  if (unnamed.length > 0) report.findings.push({ severity: 'Warning', code: 'ClustersNotNamed', message });
  return selectorOfEnvironment;
}

export async function resourcesOf(converted: Converted, context: ResourceContext) {
  const { addons, resources = [] } = converted;
  const specs = [...addons.map(({ spec }) => spec), ...resources.map(({ resource }) => ({ ...resource }))];
  const known = textsIn(specs).filter((text) => converted.secretTexts?.some((secret) => text.includes(secret)));
  const checker = new Checker(converted, new Set([...(await detectSecrets(specs)), ...known]), context);
  const names = new UniqueNames(resources.flatMap(({ resource }) => (isAddon(resource) ? resource.metadata.name : [])));
  const nameById = namesById(addons, names);
  const ofAddons = distinctEnvironments(addons.map(({ environment }) => environment));
  const selectorOf = environmentSelectors(ofAddons, context);

  const variants: Variant[] = [];
  for (const addon of addons.toSorted((a, b) => byPromotionOrder(a.environment, b.environment))) {
    const { id, spec, location, environment } = addon;
    const checked = await checker.addon(addonOf(nameById.get(id) ?? id, spec), location, environment.name);
    const selector = intersectionOfSelectors([selectorOf(environment), spec.clusterSelector]);
    if (checked) variants.push({ ...addon, spec: checked.spec, selector });
  }
  const merged = mergeAddons(variants, nameById, names).sort((a, b) => a.name.localeCompare(b.name));
  const environments = converted.environments ? distinctEnvironments(converted.environments) : ofAddons;
  const proposed = merged.some(({ spec }) => !spec.sequence) ? sequenceFor(environments, context) : undefined;

  const all: (Resource | undefined)[] = [];
  for (const { resource, location } of resources) all.push(await checker.resource(resource, location));
  all.push(proposed, ...merged.map(({ name, spec }) => addonOf(name, { sequence: proposed?.metadata.name, ...spec })));
  const items = all
    .filter((each) => each !== undefined)
    .map((each) => (isAddon(each) ? finished(each, context) : each));
  return { items, secrets: checker.secretsOf(items) };
}

/** Applies `-l` and `--sequence`. Parsing the spec puts its fields in the order of the schema. */
function finished(addon: Resource<AuthoredAddonSpec>, { selector, sequence }: ResourceContext): Resource {
  const { spec } = addon;
  const clusterSelector = selector ? intersectionOfSelectors([selector, spec.clusterSelector]) : spec.clusterSelector;
  const whole = { ...spec, clusterSelector, sequence: spec.sequence ?? sequence };
  return { ...addon, spec: check(authoredAddonSpec, whole).value ?? whole };
}
