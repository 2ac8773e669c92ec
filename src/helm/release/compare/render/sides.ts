// Renders a release as it is and as it would be, and finds what a diff of the two must not show.
import type { Finding } from '../../../../model/reporting/reason.ts';
import { listNames } from '../../../../model/reporting/wording.ts';
import { entryOf } from '../../../../model/values/maps.ts';
import { objectsAndHooksOf, type RenderedObject } from '../../../manifest.ts';
import type { Redactions } from '../../../objects/diff/mask.ts';
import { hookEventsOf, type ObjectPair, pairObjects } from '../../../objects/diff/pair.ts';
import { secretTextsIn } from '../../../objects/spec/declared.ts';
import { objectTitleOf } from '../../../objects/spec/names.ts';
import { releaseKey } from '../../../spec/release-name.ts';
import { readDeployed } from '../../../storage/records.ts';
import { onHelmError } from '../../render/risky-objects.ts';
import type { ClusterServices } from '../../services.ts';
import { chartLabelOf, type DesiredRelease } from '../../spec/resolved.ts';
import type { ComparisonServices, RenderedRelease } from '../request.ts';
import { summaryOf } from '../summary.ts';
import type { ReleaseTransition } from '../transitions.ts';
import { placesOfGenerated, placesThatDiffer, regeneratedObjects, withEarlierValues } from './random.ts';
import { definitionsOf, type ReleaseRenderer } from './renderer.ts';
import { secretPlacesOf, secretTextsOf } from './secrets.ts';

export interface Sides extends RenderedRelease {
  readonly transition: ReleaseTransition;
  readonly summary: string;
  readonly isInstalled: boolean;
  /** Offline, these are the CRDs under crds/ as the two charts have them. */
  readonly definitionPairs: readonly ObjectPair[];
  readonly redactions: Redactions;
  /** The values that secrets have turned into. */
  readonly derivedSecrets: readonly string[];
  /** The places of the random values. An object whose `metadata.name` is among them has a random name. */
  readonly randomNames: ReadonlySet<string>;
  readonly findings: readonly Finding[];
}

export async function renderSides(
  transition: ReleaseTransition,
  renderer: ReleaseRenderer,
  services: ComparisonServices,
  cluster: ClusterServices | undefined,
): Promise<Sides> {
  const { wanted, applied, live, namespace } = transition;
  const [render, template] = [once((each) => renderer.render(each)), once((each) => renderer.template(each))];
  const uses = wanted && (await services.cache.usesOf(wanted));
  const readBefore = async () => {
    if (!cluster) return applied ? template(applied) : [];
    const records = { name: transition.name, namespace: transition.fluxHistory ?? namespace };
    return objectsAndHooksOf(live && (await readDeployed(cluster.kube.client, records, cluster.signal)));
  };
  const [before, after, again, newSecrets, oldSecrets, oldDefinitions] = await Promise.all([
    readBefore(),
    wanted ? render(wanted) : [],
    wanted && uses?.randomness ? renderer.render(wanted) : undefined,
    secretPlacesOf(wanted, namespace, render),
    // The earlier chart may need the cluster too.
    secretPlacesOf(applied, namespace, (each) => template(each).catch(() => renderer.render(each))),
    cluster || !wanted ? [] : definitionsOf(transition, applied, services),
  ]);
  const deployed = deployedOf(transition);
  const [generatedBefore, generatedAfter] = await Promise.all([
    generatedIn(before, deployed, { renderer, namespace }, services),
    generatedIn(after, renderer.lookedUp.length > 0 ? wanted : undefined, { renderer, namespace }, services),
  ]);
  const random = placesThatDiffer(again ? after : [], again ?? [], namespace);
  const randomPlaces = new Set(random.keys());
  const inUse = (objects: readonly RenderedObject[]) => objects.filter((each) => isUsed(each, wanted ?? applied));
  const pairs = pairObjects(inUse(before), inUse(after), namespace);
  // Without `lookup`, a value that the chart would keep looks as random as one that it would not.
  const isUncertain = renderer.lacksLookup && uses?.lookup === true;
  const foreign = deployed ? [] : before;
  return {
    transition,
    summary: summaryOf(transition, services.context),
    isInstalled: (cluster ? live : applied) !== undefined,
    pairs: isUncertain ? pairs.map((pair) => withEarlierValues(pair, randomPlaces)) : pairs,
    definitions: renderer.definitions,
    definitionPairs: pairObjects(oldDefinitions, renderer.definitions, namespace).filter(({ after }) => after),
    redactions: {
      texts: secretTextsOf(transition),
      lookedUp: [...renderer.lookedUp, ...foreign.flatMap((each) => secretTextsIn({ ...each }))],
      places: new Set([
        ...[newSecrets, oldSecrets, random].flatMap((each) => [...each.keys()]),
        ...[generatedBefore, generatedAfter].flatMap(placesOfGenerated),
      ]),
      random: isUncertain ? undefined : randomPlaces,
      isForeign: foreign.length > 0,
    },
    derivedSecrets: [newSecrets, oldSecrets, random].flatMap((each) => [...each.values()].map(String)),
    randomNames: new Set([...randomPlaces, ...(cluster ? [] : generatedBefore.keys())]),
    findings: randomFindings(transition, regeneratedObjects(pairs, randomPlaces), isUncertain),
  };
}

/** Returns what the release was rendered from, or undefined if Sluice does not have that chart. */
function deployedOf({ applied, live }: ReleaseTransition): DesiredRelease | undefined {
  if (!applied || !live) return applied;
  return chartLabelOf(applied.chart) === chartLabelOf(live.chart.metadata)
    ? { ...applied, values: live.config ?? {} }
    : undefined;
}

/** Returns the scalars of `objects` that came from chance or from `lookup`, by rendering them anew without the cluster. */
async function generatedIn(
  objects: readonly RenderedObject[],
  source: DesiredRelease | undefined,
  { renderer, namespace }: { renderer: ReleaseRenderer; namespace: string },
  { cache }: ComparisonServices,
): Promise<Map<string, unknown>> {
  const uses = source && objects.length > 0 ? await cache.usesOf(source) : undefined;
  if (!source || !(uses?.lookup || uses?.randomness)) return new Map();
  return placesThatDiffer(objects, await renderer.template(source).catch(onHelmError(async () => [])), namespace);
}

function once(render: (desired: DesiredRelease) => Promise<RenderedObject[]>): typeof render {
  const known = new Map<DesiredRelease, Promise<RenderedObject[]>>();
  return (desired) => entryOf(known, desired, () => render(desired));
}

/** A chart's tests and its other hooks count only if Sluice runs them. */
function isUsed(object: RenderedObject, desired: DesiredRelease | undefined): boolean {
  const events = hookEventsOf(object);
  if (!events) return true;
  return events.every((event) => event.startsWith('test'))
    ? desired?.runsTests === true
    : !desired?.options?.disableHooks;
}

function randomFindings(
  transition: ReleaseTransition,
  objects: readonly ObjectPair[],
  isUncertain: boolean,
): Finding[] {
  if (objects.length === 0) return [];
  const titles = objects.map(({ name }) => objectTitleOf(name));
  const subject = `Release ${releaseKey(transition)} generates random values in ${listNames(titles, titles.length)}`;
  const message = isUncertain
    ? `${subject}, and may keep the earlier ones through lookup. This comparison cannot use lookup, so it shows no change of those values.`
    : `${subject}, so they change with every upgrade. To keep them, set them in the chart's values.`;
  return [{ severity: isUncertain ? 'Info' : 'Warning', code: 'RandomValues', message }];
}
