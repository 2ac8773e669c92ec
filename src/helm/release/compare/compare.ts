import pLimit from 'p-limit';
import { compareManifests } from '../../../changes/addon/driver/compare.ts';
import { releaseKey } from '../../../changes/addon/spec/claims.ts';
import type { AddonCase, AddonTools } from '../../../changes/addon/spec/types.ts';
import type { Comparison } from '../../../changes/driver.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { canonicalJson, digestOf, sameJson } from '../../../model/values/digest.ts';
import { ownershipOfRelease } from '../decide/ownership.ts';
import { chartDataFindings, releaseDataFindings } from './data-loss.ts';
import { type RenderedDiff, renderDiff } from './detail.ts';
import { driftWarning, obstacleFindings, wantedReleaseFindings } from './findings.ts';
import { changesNothing, type ReleaseTransition, transitionsOf } from './transitions.ts';

/** Each diff of a release costs several runs of helm. Further groups are only named. */
const mostDiffs = 25;

/** A release or the manifests of an addon, on a cluster where they would change. */
interface Part {
  readonly subject: AddonCase;
  readonly likeness: string;
  readonly summary: string;
  readonly creates: boolean;
  detail(): Promise<RenderedDiff>;
  /** What the detail of an alike part means for this one. */
  check?(detail: RenderedDiff, sample: Part): Promise<Finding[]>;
  readonly transition?: ReleaseTransition;
}

/** Groups the clusters that would change alike, apart from their names, and renders the change for one of each group. */
export async function compareAddon(cases: readonly AddonCase[], tools: AddonTools): Promise<Comparison> {
  const findings: Finding[] = [];
  const orWarn = <Item>({ cluster }: AddonCase, reading: Promise<Item[]>): Promise<Item[]> =>
    reading.catch((error) => {
      tools.signal.throwIfAborted();
      findings.push({ severity: 'Warning', code: 'NotCompared', cluster: cluster.name, message: messageOf(error) });
      return [];
    });
  const byName = cases.toSorted((a, b) => a.cluster.name.localeCompare(b.cluster.name));
  const parts = await pLimit(32).map(byName, (each) => orWarn(each, partsOf(each, findings, tools)));
  const groups = new Map<string, { sample: Part; alike: Part[] }>();
  for (const part of parts.flat()) {
    const group = groups.get(part.likeness) ?? { sample: part, alike: [] };
    group.alike.push(part);
    groups.set(part.likeness, group);
  }
  const differences: Comparison['differences'] = [];
  for (const { sample, alike } of groups.values()) {
    const detail: RenderedDiff =
      differences.length < mostDiffs ? await sample.detail() : { isSkipped: true, findings: [] };
    const clusters = alike.map(({ subject }) => subject.cluster.name).sort();
    differences.push({ clusters, summary: sample.summary, diff: detail.diff, creates: sample.creates });
    findings.push(...detail.findings.filter((each) => !findings.some((known) => sameJson(known, each))));
    const checked = await pLimit(32).map(alike, ({ subject, check }) =>
      check ? orWarn(subject, check(detail, sample)) : [],
    );
    findings.push(...checked.flat());
  }
  return { differences, findings };
}

async function partsOf(subject: AddonCase, findings: Finding[], tools: AddonTools): Promise<Part[]> {
  const { context, signal } = tools;
  const reach = context.offline ? undefined : { kube: await context.connections.of(subject.cluster), signal };
  const parts: Part[] = [];
  for (const transition of await transitionsOf(subject, tools)) {
    const stays = await changesNothing(transition, tools);
    if (reach && transition.wanted)
      findings.push(...(await wantedReleaseFindings(subject, transition, { stays }, reach)));
    if (stays || (transition.wanted && ownershipOfRelease(subject, transition).is !== 'Own')) continue;
    if (transition.cause !== 'Drift') parts.push(partOf(subject, transition, reach, tools));
    else
      findings.push(driftWarning(subject, `Release ${releaseKey(transition)} was changed or removed outside Sluice`));
  }
  const { change, ...manifests } = await compareManifests(subject, reach && { ...tools, ...reach });
  findings.push(...manifests.findings);
  return change
    ? [...parts, { ...change, subject, detail: async () => ({ diff: await change.diff(), findings: [] }) }]
    : parts;
}

function partOf(
  subject: AddonCase,
  transition: ReleaseTransition,
  reach: KubeSession | undefined,
  tools: AddonTools,
): Part {
  const before = labelBefore(transition, tools);
  return {
    subject,
    transition,
    likeness: likenessOf(transition, tools),
    summary: summaryOf(transition, before),
    creates: before === undefined,
    detail: async () => (transition.fate === 'Leave' ? { findings: [] } : renderDiff(transition, tools)),
    async check(detail, sample) {
      if (!reach) return [];
      return [
        ...(await obstacleFindings(subject, transition, detail.added ?? [], reach)),
        ...(await releaseDataFindings(subject, transition, { ...tools, ...reach })),
        ...(await chartDataFindings(
          subject,
          { ...detail, of: sample.transition ?? transition },
          { ...tools, ...reach },
        )),
      ];
    },
  };
}

const labelOf = (chart: { name: string; version: string } | undefined): string | undefined =>
  chart && `${chart.name}-${chart.version}`;

const labelBefore = ({ live, applied }: ReleaseTransition, { context }: AddonTools): string | undefined =>
  labelOf(context.offline ? applied?.chart : live?.chart.metadata);

function likenessOf(transition: ReleaseTransition, tools: AddonTools): string {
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

function summaryOf(transition: ReleaseTransition, before: string | undefined): string {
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
