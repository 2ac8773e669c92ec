import type { Finding } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { redactSecretTexts } from '../../../model/secrets/redact.ts';
import { entryOf } from '../../../model/values/maps.ts';
import { isHook, objectsAndHooksOf, type RenderedObject } from '../../manifest.ts';
import { diffObjects } from '../../objects/diff/diff.ts';
import { type Redactions, textMaskerOf } from '../../objects/diff/mask.ts';
import { hookEventsOf, type ObjectPair, pairObjects } from '../../objects/diff/pair.ts';
import { objectTitleOf } from '../../objects/spec/names.ts';
import { HelmError } from '../../program/binary.ts';
import { releaseKey } from '../../spec/release-name.ts';
import { readDeployed } from '../../storage/records.ts';
import type { ClusterServices } from '../services.ts';
import type { DesiredRelease } from '../spec/resolved.ts';
import { irreversibleOf } from './irreversible.ts';
import { placesThatDiffer, regeneratedObjects, withEarlierValues } from './random.ts';
import { hookRuns, tryReleaseWrites, withSparedObjects } from './release-writes.ts';
import { definitionsOf, ReleaseRenderer } from './renderer.ts';
import type {
  ComparisonFinding,
  ComparisonServices,
  GroupDetail,
  ReleaseComparison,
  RenderedRelease,
} from './request.ts';
import { secretPlacesOf, secretTextsOf } from './secrets.ts';
import { summaryOf } from './summary.ts';
import type { ReleaseTransition } from './transitions.ts';
import { dryRunFindings } from './writes.ts';

export interface ReleaseDetail extends GroupDetail {
  readonly rendered?: RenderedRelease;
}

/** Renders a transition, tries it on its cluster as a dry run, and describes what would change. */
export async function detailOf(
  comparison: ReleaseComparison,
  transition: ReleaseTransition,
  services: ComparisonServices,
): Promise<ReleaseDetail> {
  const { context } = services;
  const cluster = context.offline ? undefined : { ...services, kube: await context.connections.of(transition.cluster) };
  let renderer: ReleaseRenderer | undefined;
  try {
    renderer = await ReleaseRenderer.of(transition, services);
    return await describe(comparison, await renderSides(transition, renderer, services, cluster), cluster);
  } catch (error) {
    if (!(error instanceof HelmError)) throw error;
    const mask = textMaskerOf({ texts: secretTextsOf(transition), lookedUp: renderer?.lookedUp });
    return { findings: [failureOf(transition, mask(error.message), cluster !== undefined)] };
  }
}

function failureOf(transition: ReleaseTransition, cause: string, isOnCluster: boolean): Finding {
  const [release, cluster] = [`Release ${releaseKey(transition)}`, transition.cluster.name];
  if (isOnCluster)
    return { severity: 'Blocker', code: 'RenderFailed', cluster, message: `${release} does not render: ${cause}` };
  const message = `${release} has no diff, because its chart does not render without a cluster: ${cause}`;
  return { severity: 'Warning', code: 'NotCompared', message };
}

interface Sides extends RenderedRelease {
  readonly transition: ReleaseTransition;
  readonly summary: string;
  readonly isInstalled: boolean;
  /** Offline, these are the CRDs under crds/ as the two charts have them. */
  readonly definitionPairs: readonly ObjectPair[];
  readonly redactions: Redactions;
  /** The values that secrets have turned into. */
  readonly derivedSecrets: readonly string[];
  readonly findings: readonly Finding[];
}

async function renderSides(
  transition: ReleaseTransition,
  renderer: ReleaseRenderer,
  services: ComparisonServices,
  cluster: ClusterServices | undefined,
): Promise<Sides> {
  const { wanted, applied, namespace } = transition;
  const [render, template] = [once((each) => renderer.render(each)), once((each) => renderer.template(each))];
  const uses = wanted && (await services.cache.usesOf(wanted));
  const readBefore = async () => {
    if (!cluster) return applied ? template(applied) : [];
    return objectsAndHooksOf(transition.live && (await readDeployed(cluster.kube.client, transition, cluster.signal)));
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
  const inUse = (objects: readonly RenderedObject[]) => objects.filter((each) => isUsed(each, wanted ?? applied));
  const random = again ? placesThatDiffer(after, again, namespace) : new Map<string, unknown>();
  const places = new Set(random.keys());
  const pairs = pairObjects(inUse(before), inUse(after), namespace);
  // Without `lookup`, a value that the chart would keep looks as random as one that it would not.
  const isUncertain = renderer.lacksLookup && uses?.lookup === true;
  const definitionPairs = cluster ? [] : pairObjects(oldDefinitions, renderer.definitions, namespace);
  return {
    transition,
    summary: summaryOf(transition, services.context),
    isInstalled: (cluster ? transition.live : applied) !== undefined,
    pairs: isUncertain ? pairs.map((pair) => withEarlierValues(pair, places)) : pairs,
    definitions: renderer.definitions,
    definitionPairs: definitionPairs.filter(({ after }) => after),
    redactions: {
      texts: secretTextsOf(transition),
      lookedUp: renderer.lookedUp,
      places: new Set([...newSecrets.keys(), ...oldSecrets.keys(), ...(isUncertain ? places : [])]),
      random: isUncertain ? undefined : places,
      isForeign: !applied && transition.live !== undefined,
    },
    derivedSecrets: [...newSecrets.values(), ...oldSecrets.values(), ...random.values()].map(String),
    findings: randomFindings(transition, regeneratedObjects(pairs, places), isUncertain),
  };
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
    ? `${subject}, and may keep the earlier ones through lookup. This comparison cannot use lookup, and takes them to stay.`
    : `${subject}, so they change with every upgrade. To keep them, set them in the chart's values.`;
  return [{ severity: isUncertain ? 'Info' : 'Warning', code: 'RandomValues', message }];
}

async function describe(
  comparison: ReleaseComparison,
  sides: Sides,
  cluster: ClusterServices | undefined,
): Promise<ReleaseDetail> {
  const { transition, isInstalled, redactions } = sides;
  const hooks = sides.pairs
    .map(({ before, after }) => (transition.wanted ? after : before))
    .filter((each): each is RenderedObject => hookRuns(each, transition, isInstalled));
  // An uninstall removes no hook from the chart.
  const own = transition.wanted ? sides.pairs : sides.pairs.filter(({ before }) => before && !isHook(before));
  const pairs = await withSparedObjects(comparison, transition, own, cluster);
  const tried = cluster
    ? await tryReleaseWrites(comparison, transition, { ...sides, pairs }, cluster)
    : [...sides.definitionPairs, ...pairs].map((pair) => ({ pair }));
  const { diff, objects } = diffObjects(
    tried.map(({ pair }) => pair),
    redactions,
  );
  const mask = textMaskerOf(redactions);
  const refusals = dryRunFindings(tried, (text) => mask(redactSecretTexts(text, sides.derivedSecrets)));
  const { irreversible, findings } = irreversibleOf(`Release ${releaseKey(transition)}`, objects, hooks);
  const taken = objects.filter(({ action }) => action === 'TakeOver').map(objectTitleOf);
  return {
    summary: taken.length > 0 ? `${sides.summary}, and TAKE OVER ${listNames(taken, taken.length, 2)}` : undefined,
    diff,
    objects,
    irreversible,
    findings: [...refusals.map((each) => onCluster(each, transition)), ...sides.findings, ...findings],
    rendered: { pairs: sides.pairs, definitions: sides.definitions },
  };
}

function onCluster(finding: ComparisonFinding, { cluster, kubeVersion }: ReleaseTransition): ComparisonFinding {
  if (!kubeVersion) return { ...finding, cluster: cluster.name };
  const message = `Before its upgrade to Kubernetes ${kubeVersion}, the cluster may judge otherwise than after it. ${finding.message}`;
  return { ...finding, severity: 'Warning', cluster: cluster.name, message };
}
