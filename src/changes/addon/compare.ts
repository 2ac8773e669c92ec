import pLimit from 'p-limit';
import { HelmError } from '../../helm/binary.ts';
import { isMadeFrom } from '../../helm/chart.ts';
import { type Manifested, objectsIn } from '../../helm/manifest.ts';
import { type ReleaseName, type ReleaseRecord, readHistory, readRecord } from '../../helm/records.ts';
import type { Releases } from '../../helm/releases.ts';
import type { Member } from '../../model/cluster.ts';
import { canonicalJson, digestOf, sameJson } from '../../model/digest.ts';
import { messageOf } from '../../model/errors.ts';
import type { Finding } from '../../model/reason.ts';
import { listNames } from '../../model/wording.ts';
import { decodeBundle } from '../../system/bundle.ts';
import type { Comparison, DriverContext } from '../driver.ts';
import { releaseKey } from './decide.ts';
import { desiredFor, redact } from './desired.ts';
import { diffObjects, placesThatDiffer, secretsAt, withOtherSecrets } from './diff.ts';
import { fateOf } from './plan-release.ts';
import type { AddonCase, AddonContent, Desired } from './types.ts';

interface Tools {
  readonly context: DriverContext;
  readonly releases: Releases;
  readonly signal: AbortSignal;
}

/** One release on one cluster, as it is and as it would be. */
interface Transition extends ReleaseName {
  readonly cluster: Member;
  readonly wanted?: Desired;
  /** What Sluice last gave it. */
  readonly applied?: Desired;
  /** What it has. Not read offline, where `applied` stands in. */
  readonly live?: ReleaseRecord;
  /** For a release that is no longer wanted. */
  readonly fate?: 'Uninstall' | 'Leave';
  /** A cluster that has the revision differs if a secret or a label has changed since, or someone else changed it. */
  readonly cause: 'Revision' | 'Inputs' | 'Drift';
}

/** Each diff costs up to two runs of helm. Further groups are only named. */
const mostDiffs = 25;

/** Groups the clusters that would change alike, apart from their names, and renders the chart for one of each group. */
export async function compareAddon(cases: readonly AddonCase[], tools: Tools): Promise<Comparison> {
  const groups = new Map<string, { sample: Transition; clusters: string[] }>();
  const findings: Finding[] = [];
  await pLimit(32).map(cases, async (each) => {
    const { name } = each.cluster;
    const transitions = await transitionsOf(each, tools).catch((error) => {
      tools.signal.throwIfAborted();
      findings.push({ severity: 'Warning', code: 'NotCompared', cluster: name, message: messageOf(error) });
      return [];
    });
    for (const drifted of transitions.filter(({ cause }) => cause === 'Drift')) {
      const message = `Release ${releaseKey(drifted)} was changed or removed outside Sluice. Applying leaves it so; retrying that cluster delivers it again.`;
      findings.push({ severity: 'Warning', code: 'Drifted', cluster: name, message });
    }
    for (const transition of transitions.filter(({ cause }) => cause !== 'Drift')) {
      const key = likenessOf(transition, tools);
      const group = groups.get(key) ?? { sample: transition, clusters: [] };
      group.clusters.push(name);
      groups.set(key, name < group.sample.cluster.name ? { ...group, sample: transition } : group);
    }
  });
  const differences: Comparison['differences'] = [];
  for (const { sample, clusters } of [...groups.values()].sort((a, b) =>
    a.sample.cluster.name.localeCompare(b.sample.cluster.name),
  )) {
    const detail =
      differences.length < mostDiffs && sample.fate !== 'Leave' ? await detailOf(sample, tools) : { findings: [] };
    const before = labelBefore(sample, tools);
    differences.push({
      clusters: clusters.sort(),
      summary: summaryOf(sample, before),
      diff: detail.diff,
      creates: before === undefined,
    });
    findings.push(...detail.findings.filter((each) => !findings.some((known) => sameJson(known, each))));
  }
  return { differences, findings };
}

async function transitionsOf(subject: AddonCase, tools: Tools): Promise<Transition[]> {
  const { wanted, applied, finished } = subject;
  const releases = [...(wanted?.releases ?? []), ...(finished ? [] : (applied?.releases ?? []))];
  const transitions: Transition[] = [];
  for (const release of new Map(releases.map((each) => [releaseKey(each), each])).values()) {
    const transition = await transitionOf(subject, release, tools);
    if (!(await changesNothing(transition, tools))) transitions.push(transition);
  }
  return transitions;
}

async function transitionOf(subject: AddonCase, { name, namespace }: ReleaseName, tools: Tools): Promise<Transition> {
  const { cluster, checkpoint, finished } = subject;
  const { offline, secrets } = tools.context;
  const key = releaseKey({ name, namespace });
  const desiredIn = (content: AddonContent | undefined) => {
    const release = content?.releases.find((each) => releaseKey(each) === key);
    return release && desiredFor(release, cluster, secrets);
  };
  const [wanted, applied] = [await desiredIn(subject.wanted), await desiredIn(subject.applied)];
  const memory = checkpoint?.releases[key];
  const causeIfFinished = memory?.writes.at(-1)?.digest === wanted?.digest ? 'Drift' : 'Inputs';
  const live = offline ? undefined : await liveRecord(cluster, { name, namespace }, tools);
  const fate = wanted ? undefined : fateOf(subject, { name, namespace }, memory);
  return { name, namespace, cluster, wanted, applied, live, fate, cause: finished ? causeIfFinished : 'Revision' };
}

async function liveRecord(
  cluster: Member,
  release: ReleaseName,
  { context, signal }: Tools,
): Promise<ReleaseRecord | undefined> {
  const { client } = await context.connections.of(cluster);
  const deployed = (await readHistory(client, release, signal)).findLast(({ status }) => status === 'deployed');
  return deployed && readRecord(client, release, deployed, signal);
}

async function changesNothing({ wanted, applied, live, cause }: Transition, { context }: Tools): Promise<boolean> {
  if (context.offline) return cause !== 'Inputs' && wanted?.digest === applied?.digest;
  if (!wanted || !live) return !wanted && !live;
  const hasSameFiles = applied === undefined || applied.chart.content === wanted.chart.content;
  return (
    hasSameFiles &&
    sameJson(live.config ?? {}, wanted.values) &&
    isMadeFrom(live, decodeBundle(await context.content.get(wanted.chart.content)))
  );
}

const labelOf = (chart: { name: string; version: string } | undefined): string | undefined =>
  chart && `${chart.name}-${chart.version}`;

const labelBefore = ({ live, applied }: Transition, { context }: Tools): string | undefined =>
  labelOf(context.offline ? applied?.chart : live?.chart.metadata);

function likenessOf(transition: Transition, tools: Tools): string {
  const { cluster, wanted, applied, live } = transition;
  const values = canonicalJson([wanted?.values, live?.config ?? applied?.values]).replaceAll(cluster.name, '\0');
  return [
    releaseKey(transition),
    labelBefore(transition, tools),
    wanted?.chart.content,
    transition.fate,
    digestOf(values),
  ].join();
}

function summaryOf(transition: Transition, before: string | undefined): string {
  const after = labelOf(transition.wanted?.chart);
  const release = `Release ${releaseKey(transition)}`;
  if (!after)
    return transition.fate === 'Leave'
      ? `${release}: leave ${before} running, and let go of it`
      : `${release}: UNINSTALL ${before}`;
  if (!before) return `${release}: install ${after}`;
  if (transition.cause === 'Inputs') return `${release}: upgrade ${after}, since a secret or a label has changed`;
  return before === after
    ? `${release}: upgrade ${after} with other values or files`
    : `${release}: upgrade ${before} to ${after}`;
}

const isHook = ({ metadata }: Manifested): boolean => metadata.annotations?.['helm.sh/hook'] !== undefined;

async function detailOf(transition: Transition, tools: Tools): Promise<{ diff?: string; findings: Finding[] }> {
  const { wanted, applied, live } = transition;
  const secrets = [wanted, applied].flatMap((each) =>
    each ? [...each.secrets, ...secretsAt(each, live?.config)] : [],
  );
  try {
    const after = await render(transition, wanted, tools);
    const rendered = tools.context.offline ? await render(transition, applied, tools) : objectsIn(live?.manifest ?? '');
    const before = rendered.filter((each) => !isHook(each));
    const diff = diffObjects(
      before,
      after.filter((each) => !isHook(each)),
      { texts: secrets, places: await secretPlaces(transition, tools) },
    );
    return { diff, findings: beyondRollback(transition, before, after) };
  } catch (error) {
    if (!(error instanceof HelmError)) throw error;
    const message = `Release ${releaseKey(transition)} has no diff, since it does not render without a cluster: ${redact(error.message, secrets)}`;
    return { findings: [{ severity: 'Warning', code: 'NotCompared', message }] };
  }
}

/** Rendering once more with other secrets shows each place that they reach, however a template has transformed them. */
async function secretPlaces(transition: Transition, tools: Tools): Promise<Set<string>> {
  const places = new Set<string>();
  for (const desired of [transition.wanted, transition.applied]) {
    if (!desired?.secrets.length) continue;
    const [real, other] = [
      await render(transition, desired, tools),
      await render(transition, withOtherSecrets(desired), tools),
    ];
    for (const place of placesThatDiffer(real, other)) places.add(place);
  }
  return places;
}

async function render(
  transition: Transition,
  desired: Desired | undefined,
  { context, releases, signal }: Tools,
): Promise<Manifested[]> {
  if (!desired) return [];
  const { name, namespace, cluster, live } = transition;
  const link = context.offline ? undefined : await context.connections.of(cluster);
  const version = await link?.client.call<{ gitVersion: string }>('GET', '/version', { signal });
  const flags = [
    '--skip-tests',
    ...(version ? [`--kube-version=${version.gitVersion}`] : []),
    ...(live ? ['--is-upgrade'] : []),
  ];
  const chart = decodeBundle(await context.content.get(desired.chart.content));
  return objectsIn(await releases.template({ name, namespace, chart, values: desired.values }, signal, flags));
}

/** What going back to the revision before would not undo. */
function beyondRollback(
  transition: Transition,
  before: readonly Manifested[],
  after: readonly Manifested[],
): Finding[] {
  const warn = (code: string, message: string): Finding => ({
    severity: 'Warning',
    code,
    message: `Release ${releaseKey(transition)} ${message}`,
  });
  const names = (objects: Manifested[]): string =>
    listNames(
      objects.map(({ metadata }) => metadata.name),
      objects.length,
    );
  const hooks = after.filter(isHook);
  const definitions = after.filter(
    (each) => each.kind === 'CustomResourceDefinition' && !before.some((old) => sameJson(old, each)),
  );
  const { wanted, applied } = transition;
  const bringsDefinitions = wanted?.chart.hasDefinitions && wanted.chart.content !== applied?.chart.content;
  return [
    ...(bringsDefinitions
      ? [warn('CrdsNotRolledBack', 'applies the CRDs under crds/. A rollback leaves them as they then are.')]
      : []),
    ...(definitions.length > 0
      ? [
          warn(
            'CrdsNotRolledBack',
            `adds or changes the CRDs ${names(definitions)}. A rollback deletes no CRD and migrates no stored object.`,
          ),
        ]
      : []),
    ...(hooks.length > 0
      ? [warn('HooksNotRolledBack', `has the hooks ${names(hooks)}. A rollback does not undo what they do.`)]
      : []),
  ];
}
