import type { DriverContext } from '../../changes/driver.ts';
import { parseChangeId } from '../../changes/kind.ts';
import type { Assumptions } from '../../engine/forecast/assumptions.ts';
import { Forecast } from '../../engine/forecast/forecast.ts';
import type { LoadedBundle } from '../../load/bundle.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { PlanReport } from '../../model/reporting/report.ts';
import { storeBundle } from '../apply/apply.ts';
import { assumeDecrypted } from '../apply/undecrypted.ts';
import { prunableBy, type ValidatedBundle, validateBundle } from '../apply/validate.ts';
import { assumptionsOf } from '../forecast/forecast.ts';
import { openDrivers } from '../runtime/drivers.ts';
import { type DryRun, dryRunOf } from '../runtime/dry-run.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { statusReportOf } from '../status/status.ts';
import { assumeObserved, assumeReady, assumeRefresh, assumeUnchanged, observedRollouts } from './assumptions.ts';
import { type ChangeComparison, compareChange, compareEdits, targetClustersOf } from './comparison.ts';
import { assumptionFindings, catchUpFindings } from './findings.ts';
import { findAwaitingBootstrap, permissionFindings } from './permissions.ts';
import { findUnreachable } from './reachability.ts';
import { plannedResources, withoutUnchanged } from './resources.ts';
import { hasPlaceholder, openMissingRevisions, openRenewal, placeholderDigest } from './revisions.ts';

export interface PlanOptions {
  /** `set` and `prune` mean the same as for `apply`. */
  readonly set?: string;
  readonly prune?: boolean;
  /** If true, no cluster and no repository is contacted. */
  readonly offline?: boolean;
  /** The time at which the bundle is taken to be applied. */
  readonly now?: number;
  /** How long each cluster's own work takes. */
  readonly assumeMs?: number;
}

export interface PlanRequest extends PlanOptions {
  readonly bundle: LoadedBundle;
}

/** The limits of a plan for someone who may only read. */
export interface PlanRestrictions {
  /** This replaces parts of the drivers' context. The connections still get the real Secrets. */
  readonly forDrivers: Pick<DriverContext, 'secrets' | 'sealed'>;
  /** Edits the dry run before anything is contacted. Returns a finding for each cluster that must not be contacted. */
  confine(dryRun: DryRun): Promise<Finding[]>;
}

/**
 * Returns what applying a bundle would change, what would stop it, and when each cluster would get it. The bundle is
 * applied to a throwaway store, so nothing is written.
 */
export async function plan(runtime: Runtime, request: PlanRequest): Promise<PlanReport> {
  const bundle = await assumeDecrypted(runtime, request.bundle);
  return planValidated(runtime, await validateBundle(runtime, bundle, prunableBy(request)), request);
}

export async function planValidated(
  runtime: Runtime,
  validated: ValidatedBundle,
  options: PlanOptions & { readonly restrictions?: PlanRestrictions },
): Promise<PlanReport> {
  const { offline = false, now = runtime.clock.now(), assumeMs, restrictions } = options;
  const dryRun = await dryRunOf(runtime, now);
  const { cache } = dryRun.store;
  const observed = await observedRollouts(dryRun);
  const applied = await storeBundle(dryRun, withoutUnchanged(validated));
  const notContacted = (await restrictions?.confine(dryRun)) ?? [];
  await assumeReady(dryRun, { offline });
  await openMissingRevisions(dryRun);
  await assumeObserved(dryRun, observed);

  const { compared, accessFindings } = await compareFleet(runtime, dryRun, {
    offline,
    notContacted: offline ? [] : notContacted,
    forDrivers: restrictions?.forDrivers,
  });
  const differences = [...compared.values()].flatMap((each) => each.differences);
  for (const { change, clusters } of differences)
    for (const name of clusters) await assumeRefresh(dryRun, change, name);
  const digestOf = assumeUnchanged(dryRun, compared, accessFindings);
  const assumptions = { ...assumptionsOf(cache, assumeMs), ...assumptionsFrom(differences), digestOf };
  const forecast = new Forecast(cache, runtime.kinds, now, assumptions);
  const { rollouts, findings } = statusReportOf(cache, now, { forecast });
  return {
    rollouts: rollouts.map((each) =>
      hasPlaceholder(cache.view(each.change), each.revision)
        ? { ...each, summary: compared.get(each.change)?.summary ?? each.summary }
        : each,
    ),
    findings: [
      ...[...compared.values()].flatMap((each) => each.findings),
      ...validated.findings,
      ...accessFindings,
      ...findings.filter(({ code }) => offline || !['Drifted', 'AwaitingBootstrap'].includes(code)),
      ...cache.views().flatMap((view) => catchUpFindings(view, forecast)),
      ...rollouts.flatMap((rollout) => assumptionFindings(rollout, cache, assumeMs)),
    ],
    resources: plannedResources(validated, applied.resources),
    differences: differences.map(({ creates: _, impact: __, ...difference }) => difference),
    removals: applied.removals,
  };
}

/** Tells the forecast how much each cluster's work disrupts, and whether the cluster lacks the change altogether. */
function assumptionsFrom(differences: ChangeComparison['differences']): Pick<Assumptions, 'impactOf' | 'isAbsent'> {
  const present = new Set(
    differences.flatMap(({ change, clusters, creates }) =>
      creates ? [] : clusters.map((name) => `${change}/${name}`),
    ),
  );
  const impacts = new Map(
    differences.flatMap(({ change, clusters, impact }) => clusters.map((name) => [`${change}/${name}`, impact])),
  );
  return {
    impactOf: (change, name) => impacts.get(`${change}/${name}`),
    isAbsent: (change, name) => !present.has(`${change}/${name}`),
  };
}

/**
 * Probes the clusters that the changes concern, checks Sluice's permissions there, and compares each change with
 * what its clusters have. The drivers keep the real clock, since they judge live objects.
 */
async function compareFleet(
  runtime: Runtime,
  dryRun: DryRun,
  options: { offline: boolean; notContacted: Finding[]; forDrivers?: PlanRestrictions['forDrivers'] },
): Promise<{ compared: Map<string, ChangeComparison>; accessFindings: Finding[] }> {
  const { kinds, signal } = runtime;
  const { offline, notContacted, forDrivers } = options;
  const { cache, content, secrets } = dryRun.store;
  const now = dryRun.clock.now();
  const { connections, driverFor } = openDrivers(runtime, dryRun.store, { offline, ...forDrivers });
  const compared = new Map<string, ChangeComparison>();
  try {
    const targets = new Set(
      offline ? [] : cache.views().flatMap((view) => targetClustersOf(view, now).map(({ cluster }) => cluster)),
    );
    const check = { cache, kinds, driverFor, content, connections, secrets, signal };
    const unreachable = [...notContacted, ...(await findAwaitingBootstrap([...targets], check))];
    const others = () => [...targets].filter(({ name }) => !unreachable.some(({ cluster }) => cluster === name));
    unreachable.push(...(await findUnreachable(others(), connections, signal)));
    const permissions = await permissionFindings(others(), check);
    for (const view of cache.views()) {
      const { kind } = parseChangeId(kinds, view.id);
      const driver = await driverFor(kind);
      if (!offline) await openRenewal(dryRun, view, { kind, driver, content, signal });
      const digest = view.newest()?.spec.content;
      const compareOptions = {
        cache,
        kinds,
        driver,
        content,
        secrets: forDrivers?.secrets ?? secrets,
        unreachable: new Set(unreachable.flatMap(({ cluster }) => cluster ?? [])),
        offline,
        now,
        signal,
      };
      const own = await compareChange(view, digest === placeholderDigest ? undefined : digest, compareOptions);
      const edits = await compareEdits(view, compareOptions);
      compared.set(view.id, {
        summary: own.summary,
        differences: [...edits.differences, ...own.differences],
        findings: [...edits.findings, ...own.findings],
      });
    }
    return { compared, accessFindings: [...unreachable, ...permissions] };
  } finally {
    await connections.close();
  }
}
