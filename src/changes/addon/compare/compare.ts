import pLimit from 'p-limit';
import { canonicalJson, digestOf, sameJson } from '../../../model/digest.ts';
import { messageOf } from '../../../model/errors.ts';
import type { Finding } from '../../../model/reason.ts';
import type { Comparison } from '../../driver.ts';
import { releaseKey } from '../claims.ts';
import type { Tools } from '../preflight.ts';
import type { AddonCase } from '../types.ts';
import { detailOf } from './detail.ts';
import { type Transition, transitionsOf } from './transitions.ts';

/** Each diff costs several runs of helm. Further groups are only named. */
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
