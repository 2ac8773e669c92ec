// Reads from a plan, cluster by cluster, whether Sluice could take over unnoticed, and what manages the objects now.
import type { Difference } from '../../../model/reporting/difference.ts';
import { distinct } from '../../../model/reporting/difference-summary.ts';
import { InvalidInput } from '../../../model/reporting/errors.ts';
import type { PlanFinding, PlanReport } from '../../../model/reporting/report.ts';
import { listNames, suggest } from '../../../model/reporting/wording.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { type ClusterClaim, type HandoverStep, stepsToLetGo } from './steps.ts';

export interface HandoverScope {
  readonly stage?: string;
  readonly cluster?: readonly string[];
}

/** Why taking an addon over would be noticed, or why Sluice cannot tell. */
export interface Obstacle {
  readonly change: string;
  readonly is: 'WouldChange' | 'Drifted' | 'Blocked' | 'NotCompared';
  readonly message: string;
}

export interface ClusterHandover {
  readonly name: string;
  readonly stages: readonly string[];
  readonly addons: number;
  /** The tools whose marks are still on the addons' objects. */
  readonly managedBy: readonly string[];
  readonly obstacles: readonly Obstacle[];
}

export interface HandoverReport {
  readonly clusters: readonly ClusterHandover[];
  /** The clusters that `steps` are for. */
  readonly next: readonly string[];
  readonly steps: readonly HandoverStep[];
}

/** One addon on one cluster. */
interface Placement {
  readonly change: string;
  readonly cluster: string;
  readonly stage: string;
  readonly position: number;
}

/** Returns where the newest revision of each addon goes, the earliest stages first. */
function placementsOf({ rollouts }: PlanReport): Placement[] {
  const oldestFirst = rollouts
    .filter(({ change }) => change.startsWith('addon/'))
    .sort((a, b) => a.revision - b.revision);
  return [...new Map(oldestFirst.map((each) => [each.change, each])).values()]
    .flatMap(({ change, stages }) =>
      stages.flatMap(({ name: stage, clusters }, position) =>
        clusters.map(({ name: cluster }) => ({ change, cluster, stage, position })),
      ),
    )
    .sort((a, b) => a.position - b.position || a.cluster.localeCompare(b.cluster));
}

function inScope(all: readonly Placement[], { stage, cluster }: HandoverScope): Placement[] {
  if (all.length === 0)
    throw new InvalidInput(
      'no Addon selects a cluster; apply the imported files or name them with -f, and check their selectors',
    );
  const [stages, clusters] = [distinct(all.map((each) => each.stage)), distinct(all.map((each) => each.cluster))];
  if (stage !== undefined && !stages.includes(stage))
    throw new InvalidInput(`no Addon has a cluster in a stage "${stage}"; ${suggest(stage, stages)}`);
  const unknown = cluster?.find((name) => !clusters.includes(name));
  if (unknown !== undefined)
    throw new InvalidInput(`no Addon selects a cluster "${unknown}"; ${suggest(unknown, clusters)}`);
  const chosen = all.filter(
    (each) => each.stage === (stage ?? each.stage) && (cluster?.includes(each.cluster) ?? true),
  );
  if (chosen.length === 0) throw new InvalidInput(`stage ${stage} has none of these clusters`);
  return chosen;
}

function obstacleOfDifference({ change, summary, diff, objects }: Difference): Obstacle[] {
  if (diff === '' && objects?.every(({ action }) => action === 'TakeOver')) return [];
  const restarted = objects?.flatMap(({ restarts, kind, name }) => (restarts ? `${kind} ${name}` : [])) ?? [];
  const restarts = restarted.length > 0 ? `. This RESTARTS ${listNames(restarted, restarted.length)}` : '';
  return [{ change, is: 'WouldChange', message: `${summary}${restarts}.` }];
}

function obstacleOfFinding(change: string, { severity, code, message }: PlanFinding): Obstacle[] {
  if (code === 'ManagedElsewhere') return [];
  if (severity === 'Blocker') return [{ change, is: 'Blocked', message }];
  if (code === 'Drifted') return [{ change, is: 'Drifted', message }];
  if (code === 'Conflict') return [{ change, is: 'Blocked', message }];
  return ['NotCompared', 'Unreachable', 'AwaitingBootstrap'].includes(code)
    ? [{ change, is: 'NotCompared', message }]
    : [];
}

/** Looks up what a plan says of one addon on one cluster. */
function indexOf({ findings, differences }: PlanReport) {
  const changeOf = ({ object }: PlanFinding): string => /^addon\/\S+/.exec(object ?? '')?.[0] ?? '';
  // A chart that does not render for one cluster keeps every cluster from being compared.
  const clusterOf = ({ code, cluster = '' }: PlanFinding): string => (code === 'RenderFailed' ? '' : cluster);
  const findingsAt = groupBy(findings, (each) => `${changeOf(each)} ${clusterOf(each)}`);
  const differencesAt = groupBy(
    differences.flatMap((difference) => difference.clusters.map((cluster) => ({ cluster, difference }))),
    ({ cluster, difference }) => `${difference.change} ${cluster}`,
  );
  return ({ change, cluster }: Placement) => {
    const found = [`${change} ${cluster}`, `${change} `, ` ${cluster}`, ' '].flatMap(
      (key) => findingsAt.get(key) ?? [],
    );
    const differing = differencesAt.get(`${change} ${cluster}`) ?? [];
    return {
      claims: found.flatMap(({ managedBy = [] }) => managedBy.map((claim): ClusterClaim => ({ ...claim, cluster }))),
      obstacles: [
        ...found.flatMap((each) => obstacleOfFinding(change, each)),
        ...differing.flatMap(({ difference }) => obstacleOfDifference(difference)),
      ],
    };
  };
}

export function handoverReportOf(plan: PlanReport, scope: HandoverScope): HandoverReport {
  const lookUp = indexOf(plan);
  const checked = inScope(placementsOf(plan), scope).map((placement) => ({ ...placement, ...lookUp(placement) }));
  const clusters = [...groupBy(checked, ({ cluster }) => cluster)].map(([name, addons]) => ({
    name,
    stages: distinct(addons.map(({ stage }) => stage)),
    addons: addons.length,
    managedBy: distinct(addons.flatMap(({ claims }) => claims.map(({ tool }) => tool))),
    obstacles: addons.flatMap(({ obstacles }) => obstacles),
  }));
  // Unless the user has chosen, the steps are for the earliest stage that another tool still has.
  const managed = clusters.filter(({ managedBy }) => managedBy.length > 0);
  const isChosen = scope.stage !== undefined || scope.cluster !== undefined;
  const next = new Set(
    managed.flatMap(({ name, stages }) => (isChosen || stages[0] === managed[0]?.stages[0] ? name : [])),
  );
  const claims = checked.flatMap((each) => (next.has(each.cluster) ? each.claims : []));
  return { clusters, next: [...next], steps: stepsToLetGo(claims) };
}
