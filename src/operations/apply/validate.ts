import { checkPolicies, type PolicyCheck } from '../../calendar/validation.ts';
import { addonType } from '../../changes/addon/spec/schema.ts';
import type { LoadedBundle, LoadedResource } from '../../load/bundle.ts';
import { userTypes } from '../../load/user-types.ts';
import { formatProblem, InvalidInput, type Problem } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { setAnnotation } from '../../model/resources/metadata.ts';
import { type Resource, resourceName, type Stored } from '../../model/resources/resource.ts';
import { sourceType } from '../../model/resources/source.ts';
import { unknownSwitches } from '../../model/resources/switches.ts';
import { withheldValuesIn } from '../../model/secrets/withholding.ts';
import {
  checksOf,
  type Inconsistency,
  inconsistencies,
  ResourceSet,
  titleOf,
} from '../../model/validation/consistency.ts';
import { orderProblems, orderWarnings } from '../../model/validation/order-checks.ts';
import { asProblem } from '../../model/validation/schema-errors.ts';
import { type TypedChange, warningsOf } from '../../model/validation/warnings.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { keepStoredInlineSecrets, splitInlineSecrets } from './inline-secrets.ts';
import { assumeDecrypted, undecryptedProblems } from './undecrypted.ts';

/** The resources that users have stored. */
export interface ExistingResources {
  readonly resources: readonly Stored[];
  readonly secretKeys: ReadonlyMap<string, readonly string[]>;
  /** The set or Source that applied each resource and Secret, by title, such as `Addon/policy`. */
  readonly sets: ReadonlyMap<string, string | undefined>;
}

export interface ValidatedBundle {
  readonly bundle: LoadedBundle;
  readonly existing: ExistingResources;
  /** The stored resources that pruning deletes. */
  readonly removed: readonly Stored[];
  /** All the resources that will exist once the bundle is applied. */
  readonly set: ResourceSet;
  readonly findings: Finding[];
}

export async function readExisting({ store, kinds }: Runtime): Promise<ExistingResources> {
  const resources = (await Promise.all(userTypes(kinds).map((type) => store.list(type)))).flat();
  const secrets = await store.secrets.list();
  return {
    resources,
    secretKeys: new Map(secrets.map(({ name, keys }) => [name, keys])),
    sets: new Map([
      ...resources.map((each) => [titleOf(each), each.metadata.annotations?.[setAnnotation]] as const),
      ...secrets.map(({ name, set }) => [`Secret/${name}`, set] as const),
    ]),
  };
}

export async function validate(
  runtime: Runtime,
  given: LoadedBundle,
): Promise<{ resources: string[]; findings: Finding[] }> {
  const { bundle, findings } = await validateBundle(runtime, await assumeDecrypted(runtime, given));
  const resources = [
    ...bundle.resources.map(({ resource }) => titleOf(resource)),
    ...bundle.secrets.map(({ name }) => `Secret/${name}`),
  ];
  return { resources, findings };
}

/**
 * Returns the test for whether a stored resource is deleted if the bundle lacks it. Throws InvalidInput on a bad set.
 */
export function prunableBy({ set, prune }: { set?: string; prune?: boolean }): (resource: Stored) => boolean {
  if (prune && !set)
    throw new InvalidInput('--prune requires --set, so that only the resources of that set can be deleted');
  const nameProblem = set === undefined ? undefined : resourceName.safeParse(set).error?.issues[0];
  if (nameProblem) throw new InvalidInput(`the name of a set ${nameProblem.message}`);
  // A Source that manages itself from its repository never prunes itself.
  return ({ kind, metadata }) =>
    prune === true &&
    metadata.annotations?.[setAnnotation] === set &&
    !(kind === sourceType.kind && metadata.name === set);
}

/** Checks a bundle by itself and together with what is stored. Throws InvalidInput with every problem. */
export async function validateBundle(
  runtime: Runtime,
  asWritten: LoadedBundle,
  isPrunable: (resource: Stored) => boolean = () => false,
): Promise<ValidatedBundle> {
  const split = splitInlineSecrets(runtime.kinds, asWritten);
  const bundle = runtime.store.isHub ? await keepStoredInlineSecrets(runtime.kinds, split, runtime.store) : split;
  const existing = await readExisting(runtime);
  const declared = new Map(bundle.resources.map((each) => [titleOf(each.resource), each]));
  const removed = existing.resources.filter((each) => isPrunable(each) && !declared.has(titleOf(each)));
  const gone = new Set<Resource>(removed);
  const secretKeys = new Map([
    ...existing.secretKeys,
    ...bundle.secrets.map(({ name, data }) => [name, Object.keys(data)] as const),
  ]);
  const kept = existing.resources.flatMap((each) => (gone.has(each) ? afterDeletion(each) : each));
  const set = new ResourceSet([...kept, ...bundle.resources.map(({ resource }) => resource)], secretKeys);

  const problems = [
    ...bundle.problems,
    ...undecryptedProblems(bundle),
    ...bundle.resources.flatMap((each) => withheldValuesIn(each.resource.spec).map((at) => each.problemAt(at))),
  ];
  const invalid = bundle.resources.filter(({ valid }) => !valid);
  const crossProblems =
    invalid.length === 0
      ? newInconsistencies(runtime, existing, set)
      : bundle.resources.flatMap((each) => checkInvalidResource(runtime, set, each));
  const policies = checkValidPolicies(runtime, kept, bundle);
  for (const each of [
    ...crossProblems.filter(({ mayFollow }) => !mayFollow),
    ...policies.problems,
    ...switchProblems(bundle, existing, set),
  ])
    problems.push(declared.get(titleOf(each.resource))?.problemAt(each) ?? storedProblem(each));
  if (problems.length > 0) throw new InvalidInput(problems.sort(byFileAndLine));

  const changeTypes: unknown[] = runtime.kinds.map(({ type }) => type);
  const changes = bundle.resources.filter(({ type }) => changeTypes.includes(type)) as readonly TypedChange[];
  return {
    bundle,
    existing,
    removed,
    set,
    findings: [
      ...bundle.findings,
      ...policies.warnings,
      ...warningsOf(set, changes),
      ...orderWarnings(set, runtime.kinds, new Set(changes.map(({ resource }) => resource))),
    ],
  };
}

function switchProblems(bundle: LoadedBundle, existing: ExistingResources, set: ResourceSet): Inconsistency[] {
  const addons = set.all(addonType).map(({ metadata }) => metadata.name);
  const stored = new ResourceSet(existing.resources, existing.secretKeys);
  return bundle.resources
    .filter(({ type, valid }) => type === clusterType && valid)
    .flatMap(({ resource }) => {
      const before = stored.get(clusterType, resource.metadata.name);
      return unknownSwitches(resource.metadata, before?.metadata, addons).map((mistake) => ({ resource, ...mistake }));
    });
}

/**
 * Checks the maintenance policies without the invalid resources, so that one run reports the problems of the others
 * too.
 */
function checkValidPolicies({ clock }: Runtime, kept: readonly Stored[], { resources }: LoadedBundle): PolicyCheck {
  const requested = new Set(resources.filter(({ valid }) => valid).map(({ resource }) => resource));
  const replaced = new Set(resources.map(({ resource }) => titleOf(resource)));
  const set = new ResourceSet([...kept.filter((each) => !replaced.has(titleOf(each))), ...requested], new Map());
  return checkPolicies(set, (resource) => requested.has(resource), clock.now());
}

/** A deleted change is withdrawn along its Sequence, so it stays in the set and still needs that Sequence. */
const afterDeletion = (resource: Stored): Stored[] =>
  resource.metadata.finalizers?.length
    ? [{ ...resource, metadata: { ...resource.metadata, deletionTimestamp: '' } }]
    : [];

/** Returns the inconsistencies of `after`, except those that the stored resources already had. */
export function newInconsistencies(
  { kinds }: Runtime,
  existing: ExistingResources,
  after: ResourceSet,
): Inconsistency[] {
  const types = kinds.map(({ type }) => type);
  const describe = (each: Inconsistency): string => formatProblem(storedProblem(each));
  const stored = new Set<Resource>(existing.resources);
  const problemsOf = (set: ResourceSet) => [...inconsistencies(set, types), ...orderProblems(set, kinds)];
  const before = new Set(problemsOf(new ResourceSet(existing.resources, existing.secretKeys)).map(describe));
  return problemsOf(after).filter((each) => !stored.has(each.resource) || !before.has(describe(each)));
}

/**
 * Runs the cross-checks on one resource of a bundle that has invalid ones. A check that throws on a bad shape is
 * skipped.
 */
function checkInvalidResource(
  { kinds }: Runtime,
  set: ResourceSet,
  { type, resource }: LoadedResource,
): Inconsistency[] {
  return checksOf(
    set,
    type,
    resource,
    kinds.map((kind) => kind.type),
  ).flatMap((check) => {
    try {
      return check();
    } catch {
      return [];
    }
  });
}

export const problemOfResource = (each: Inconsistency): Problem => ({
  object: titleOf(each.resource),
  ...asProblem(each),
});

const storedProblem = (each: Inconsistency): Problem => ({
  object: `stored ${titleOf(each.resource)}`,
  ...asProblem(each),
});

const byFileAndLine = (a: Problem, b: Problem): number =>
  (a.file ?? '').localeCompare(b.file ?? '') || (a.line ?? 0) - (b.line ?? 0);
