import pLimit from 'p-limit';
import type { Comparison, Driver } from '../changes/driver.ts';
import { type Frozen, readFrozen } from '../controller/frozen.ts';
import type { ChangeView } from '../engine/change-view.ts';
import { hasReached, takesPart } from '../engine/standing.ts';
import type { Connections } from '../kube/connections.ts';
import type { Member } from '../model/cluster.ts';
import { InvalidInput, messageOf, Refused } from '../model/errors.ts';
import type { Finding } from '../model/reason.ts';
import type { Difference } from '../model/report.ts';
import type { ContentStore } from '../store/contract.ts';

export interface Inspection {
  readonly driver: Driver;
  readonly content: ContentStore;
  /** Clusters that did not answer, and so are not looked at. */
  readonly unreachable: ReadonlySet<string>;
  readonly offline: boolean;
  readonly now: number;
  readonly signal: AbortSignal;
}

export interface Inspected {
  readonly differences: (Difference & { creates: boolean })[];
  readonly findings: Finding[];
  /** What the revision delivers, if that could be found out. */
  readonly summary?: string;
}

interface Concerned {
  readonly cluster: Member;
  readonly isSelected: boolean;
  /** The digest of the content that it has. */
  readonly applied?: string;
  /** Its checkpoint, if it has finished the revision. */
  readonly finishedWith?: unknown;
}

/** The clusters that the newest revision of a change concerns. */
export function clustersOf(view: ChangeView, now: number): Concerned[] {
  return view.tracks().flatMap((track) => {
    const { ledger, scope } = track;
    const revision = ledger.newest?.spec.revision;
    const isStopped = ledger.newest?.status?.halt !== undefined || ledger.newest?.spec.cancelled;
    if (revision === undefined || isStopped || ledger.revocationOf(revision)) return [];
    const concerned = track.clustersIn(...scope.stages).where((each) => takesPart(each, revision) && !each.disabled);
    return [...concerned]
      .sort()
      .flatMap((name) => view.situation(name, now) ?? [])
      .map(({ cluster, status, standing, standing: { selectedBy, wanted } }) => ({
        finishedWith: hasReached(standing, revision, scope.passes.length - 1) ? (status.checkpoint ?? {}) : undefined,
        cluster: cluster.member,
        isSelected: selectedBy.includes(revision),
        applied: wanted && wanted.intent !== 'Withdraw' ? ledger.rollout(wanted.revision)?.spec.content : undefined,
      }));
  });
}

/** Runs a change's preflight, and compares what it would deliver with what its clusters have. `frozen` is a digest. */
export async function inspect(
  view: ChangeView,
  frozen: string | undefined,
  inspection: Inspection,
): Promise<Inspected> {
  const { driver, content, unreachable, offline, now, signal } = inspection;
  const concerned = clustersOf(view, now).filter(({ cluster }) => !unreachable.has(cluster.name));
  const { change } = view;
  if (!change || (concerned.length === 0 && frozen !== undefined)) return { differences: [], findings: [] };
  const examining = async (): Promise<Examined> => {
    if (change.metadata.deletionTimestamp) return examine(undefined, concerned, inspection);
    return examine(
      await (frozen ? readFrozen(content, frozen) : driver.freeze(change.spec, signal)),
      concerned,
      inspection,
    );
  };
  const { differences, findings, summary } = await examining().catch((error) => refusal(error, offline));
  return {
    summary,
    differences: differences.map((each) => ({ change: view.id, ...each })),
    findings: findings.map((each) => ({ ...each, object: [view.id, each.object].filter(Boolean).join(' ') })),
  };
}

type Examined = Comparison & { summary?: string };

async function examine(
  wanted: Omit<Frozen, 'fingerprint'> | undefined,
  concerned: readonly Concerned[],
  { driver, content, offline, signal }: Inspection,
): Promise<Examined> {
  const summary = wanted?.summary;
  const selected = concerned
    .filter(({ isSelected, finishedWith }) => isSelected && !finishedWith)
    .map(({ cluster }) => cluster);
  const preflight = wanted && !offline ? await driver.preflight(wanted.content, selected, signal) : [];
  if (preflight.some(({ severity }) => severity === 'Blocker'))
    return { summary, differences: [], findings: preflight };
  const contents = new Map<string | undefined, unknown>();
  for (const digest of new Set(concerned.flatMap(({ applied }) => applied ?? [])))
    contents.set(digest, (await readFrozen(content, digest)).content);
  const cases = concerned.map(({ cluster, isSelected, applied, finishedWith }) => ({
    cluster,
    finishedWith,
    wanted: isSelected ? wanted?.content : undefined,
    applied: contents.get(applied),
  }));
  const { differences, findings } = await driver.compare(cases, signal);
  return { summary, differences, findings: [...preflight, ...findings] };
}

/** Offline, every cluster is taken to pass its preflight, so what cannot be looked at blocks nothing. */
function refusal(error: unknown, offline: boolean): Examined {
  if (!(error instanceof InvalidInput || error instanceof Refused)) throw error;
  const problems = error instanceof InvalidInput ? error.problems : [{ field: undefined, message: error.message }];
  const kind = offline
    ? ({ severity: 'Info', code: 'NotCompared' } as const)
    : ({ severity: 'Blocker', code: 'RevisionRefused' } as const);
  return { differences: [], findings: problems.map(({ field, message }) => ({ ...kind, object: field, message })) };
}

/** Why each of the clusters that do not answer does not. */
export async function findUnreachable(
  clusters: readonly Member[],
  connections: Connections,
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const causes = new Map<string, string>();
  await pLimit(64).map(clusters, (cluster) =>
    connections.probe(cluster, signal).catch((error) => causes.set(cluster.name, messageOf(error))),
  );
  signal.throwIfAborted();
  return causes;
}
