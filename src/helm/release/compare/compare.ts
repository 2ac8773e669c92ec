import pLimit from 'p-limit';
import { messageOf } from '../../../model/reporting/errors.ts';
import { counted } from '../../../model/reporting/wording.ts';
import { canonicalJson } from '../../../model/values/digest.ts';
import { groupBy, type NonEmpty } from '../../../model/values/maps.ts';
import type { ReleaseDetail } from './detail.ts';
import { digestWithoutName } from './group-key.ts';
import { type ChangedPart, changedPartsOf } from './parts.ts';
import type {
  ComparisonFinding,
  ComparisonServices,
  GroupDetail,
  ReleaseComparison,
  ReleaseDifferences,
} from './request.ts';

/** Each group costs several runs of helm, and a dry run. Further groups are only named. */
const usualMaxGroups = 25;

type Group = NonEmpty<ChangedPart>;

/** Groups the clusters that would change alike, apart from their names, and describes the change for one of each group. */
export async function compareReleases(
  comparisons: readonly ReleaseComparison[],
  services: ComparisonServices,
): Promise<ReleaseDifferences> {
  const run = new ComparisonRun(services);
  const byName = comparisons.toSorted((a, b) => a.cluster.name.localeCompare(b.cluster.name));
  const found = await pLimit(32).map(byName, (each) => run.orWarn(each.cluster.name, changedPartsOf(each, services)));
  const parts = found.flatMap((each) => each?.parts ?? []);
  const described = await run.describe(inTurns(groupsOf(parts, ({ groupKey }) => groupKey)));
  const order = new Map(parts.map((part, index) => [part, index]));
  described.sort((a, b) => Number(order.get(a.group[0])) - Number(order.get(b.group[0])));
  const findings = [...found.flatMap((each) => each?.findings ?? []), ...run.findings, ...skippedFindings(described)];
  return {
    differences: differencesOf(described),
    findings: [...new Map(findings.map((each) => [canonicalJson(each), each])).values()],
  };
}

const groupsOf = (parts: readonly ChangedPart[], keyOf: (part: ChangedPart) => string | undefined): Group[] => [
  ...groupBy(parts, keyOf).values(),
];

/** Puts the first group of every edit before the second of any, so that each edit is shown if not every group can be. */
function inTurns(groups: readonly Group[]): Group[] {
  const byEdit = [...groupBy(groups, ([{ editKey }]) => editKey).values()];
  const turns = byEdit.flatMap((alike) => alike.map((group, turn) => ({ group, turn })));
  return turns.sort((a, b) => a.turn - b.turn).map(({ group }) => group);
}

interface DescribedGroup {
  readonly group: Group;
  /** There is none if there are too many groups. */
  readonly detail?: Omit<GroupDetail, 'findings'>;
}

class ComparisonRun {
  readonly findings: ComparisonFinding[] = [];
  readonly #services: ComparisonServices;
  #groupsLeft: number;

  constructor(services: ComparisonServices) {
    this.#services = services;
    this.#groupsLeft = services.context.comparesEveryGroup ? Infinity : usualMaxGroups;
  }

  /** A cluster that cannot be read is a finding, and does not keep the others from being compared. */
  orWarn<Result>(cluster: string, reading: Promise<Result>): Promise<Result | undefined> {
    return reading.catch((error) => {
      this.#services.signal.throwIfAborted();
      this.findings.push({ severity: 'Warning', code: 'NotCompared', cluster, message: messageOf(error) });
      return undefined;
    });
  }

  /** Clusters whose live objects turn out to differ from those of their group's first cluster form groups of their own. */
  async describe(groups: readonly Group[]): Promise<DescribedGroup[]> {
    // A server's plan has little memory, and one helm process at a time.
    const limit = pLimit(this.#services.context.helmLimits?.mebibytes ? 1 : 4);
    const checked = await limit.map(groups, async (group) => {
      const detail = await this.#detailOf(group);
      const [first = group, ...others] = await this.#checkAndSplit(group, detail);
      return { described: { group: first, detail: withoutRendering(detail) }, others };
    });
    const splitOff = await limit.map(
      checked.flatMap(({ others }) => others),
      async (group) => ({ group, detail: withoutRendering(await this.#detailOf(group)) }),
    );
    return [...checked.map(({ described }) => described), ...splitOff];
  }

  async #detailOf([first]: Group): Promise<ReleaseDetail | undefined> {
    if (this.#groupsLeft-- <= 0) return undefined;
    const detail = (await this.orWarn(first.cluster, first.detail())) ?? { findings: [] };
    this.findings.push(...detail.findings);
    return detail;
  }

  async #checkAndSplit(group: Group, detail: ReleaseDetail | undefined): Promise<Group[]> {
    const checks = await pLimit(16).map(group, ({ cluster, check }) => check && this.orWarn(cluster, check(detail)));
    this.findings.push(...checks.flatMap((each) => each?.findings ?? []));
    const variants = new Map(group.map((part, index) => [part, checks[index]?.variant]));
    return groupsOf(group, (part) => variants.get(part));
  }
}

const withoutRendering = (detail: ReleaseDetail | undefined): DescribedGroup['detail'] =>
  detail && { summary: detail.summary, diff: detail.diff, objects: detail.objects, irreversible: detail.irreversible };

/** Groups whose inputs differ may still have the same diff, and are then one difference. */
function differencesOf(described: readonly DescribedGroup[]): ReleaseDifferences['differences'] {
  const keyOf = ({ group: [{ cluster, summary }], detail }: DescribedGroup) =>
    digestWithoutName([summary, detail], cluster);
  return [...groupBy(described, keyOf).values()].map((alike) => {
    const [{ group, detail }] = alike;
    const clusters = alike.flatMap((each) => each.group.map(({ cluster }) => cluster)).sort();
    return { clusters, ...detail, summary: detail?.summary ?? group[0].summary, creates: group[0].creates };
  });
}

function skippedFindings(described: readonly DescribedGroup[]): ComparisonFinding[] {
  const clusters = new Set(
    described.flatMap(({ group, detail }) => (detail ? [] : group.map(({ cluster }) => cluster))),
  );
  const message = `The clusters differ from each other in more than ${usualMaxGroups} ways, so ${counted(clusters.size, 'cluster')} got no diff and no dry run. --full compares them all, except through a server.`;
  return clusters.size > 0 ? [{ severity: 'Info', code: 'NotCompared', message }] : [];
}
