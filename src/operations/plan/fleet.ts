import pLimit from 'p-limit';
import type { DriverContext } from '../../changes/driver.ts';
import { parseChangeId } from '../../changes/kind.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { openDrivers } from '../runtime/drivers.ts';
import type { DryRun } from '../runtime/dry-run.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type ChangeComparison, compareChange, compareEdits, targetClustersOf } from './comparison.ts';
import { findAwaitingBootstrap, permissionFindings } from './permissions.ts';
import { findUnreachable } from './reachability.ts';
import { openRenewal, placeholderDigest } from './revisions.ts';
import type { PlanScope } from './scope.ts';
import { ChangesTogether } from './together/together.ts';

interface FleetOptions {
  readonly scope: PlanScope;
  readonly offline: boolean;
  /** There is one for each cluster that must not be contacted. */
  readonly notContacted: readonly Finding[];
  readonly forDrivers: Partial<DriverContext>;
}

/**
 * Probes the clusters that the plan is about, checks Sluice's permissions there, and compares each of its changes with
 * what the clusters have. The drivers keep the real clock, since they judge live objects.
 */
export async function compareFleet(
  runtime: Runtime,
  dryRun: DryRun,
  { scope, offline, notContacted, forDrivers }: FleetOptions,
): Promise<{ compared: Map<string, ChangeComparison>; accessFindings: Finding[]; together: ChangesTogether }> {
  const { kinds, signal } = runtime;
  const { cache, content, secrets } = dryRun.store;
  const now = dryRun.clock.now();
  const views = cache.views().filter(({ id }) => scope.has(id));
  const { connections, driverFor } = openDrivers(runtime, dryRun.store, { offline, ...forDrivers });
  try {
    const targets = new Set(
      offline
        ? []
        : views.flatMap((view) => targetClustersOf(view, now, scope.get(view.id)).map(({ cluster }) => cluster)),
    );
    const check = { cache, kinds, driverFor, content, connections, secrets, signal };
    const unreachable = [...notContacted, ...(await findAwaitingBootstrap([...targets], check))];
    const others = () => [...targets].filter(({ name }) => !unreachable.some(({ cluster }) => cluster === name));
    unreachable.push(...(await findUnreachable(others(), connections, signal)));
    const permissions = await permissionFindings(others(), check);
    for (const view of offline ? [] : views) {
      const { kind } = parseChangeId(kinds, view.id);
      await openRenewal(dryRun, view, { kind, driver: await driverFor(kind), content, signal });
    }
    const silent = new Set(unreachable.flatMap(({ cluster }) => cluster ?? []));
    const reachable = new Set(others().map(({ name }) => name));
    const together = await ChangesTogether.prepare(dryRun, { driverFor, connections, reachable }, silent);
    const compareView = async (view: ChangeView): Promise<[string, ChangeComparison]> => {
      const compareOptions = {
        ...{ cache, kinds, content, together, offline, now, signal },
        driver: await driverFor(parseChangeId(kinds, view.id).kind),
        secrets: forDrivers.secrets ?? secrets,
        unreachable: silent,
        among: scope.get(view.id),
      };
      const digest = view.newest()?.spec.content;
      const own = await compareChange(view, digest === placeholderDigest ? undefined : digest, compareOptions);
      const edits = await compareEdits(view, compareOptions);
      const differences = [...edits.differences, ...own.differences];
      return [view.id, { summary: own.summary, differences, findings: [...edits.findings, ...own.findings] }];
    };
    // A server's plan has little memory.
    const compared = await pLimit(runtime.helmMebibytes ? 1 : 4).map(views, compareView);
    return { compared: new Map(compared), accessFindings: [...unreachable, ...permissions], together };
  } finally {
    await connections.close();
  }
}
