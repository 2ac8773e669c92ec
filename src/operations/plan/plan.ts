import type { DriverContext } from '../../changes/driver.ts';
import type { Assumptions } from '../../engine/forecast/assumptions.ts';
import { Forecast } from '../../engine/forecast/forecast.ts';
import type { LoadedBundle } from '../../load/bundle.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { PlanReport } from '../../model/reporting/report.ts';
import { storeBundle } from '../apply/apply.ts';
import { assumeDecrypted } from '../apply/undecrypted.ts';
import { prunableBy, type ValidatedBundle, validateBundle } from '../apply/validate.ts';
import { assumptionsOf } from '../forecast/forecast.ts';
import { type DryRun, dryRunOf } from '../runtime/dry-run.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { statusReportOf } from '../status/status.ts';
import { assumeObserved, assumeReady, assumeRefresh, assumeUnchanged, observedRollouts } from './assumptions.ts';
import { type ChangeComparison, reportedDifference } from './comparison.ts';
import { assumptionFindings, catchUpFindings } from './findings.ts';
import { compareFleet } from './fleet.ts';
import { plannedResources, withoutUnchanged } from './resources.ts';
import { hasPlaceholder, openMissingRevisions } from './revisions.ts';
import { covers, holdUpsOf, type PlanScope, scopeOf } from './scope.ts';
import { stepCountsOf } from './step-counts.ts';
import { jointFindings } from './together/custom-kinds.ts';
import { kubernetesOrderFindings } from './together/order-findings.ts';

export interface PlanOptions {
  /** `set` and `prune` mean the same as for `apply`. */
  readonly set?: string;
  readonly prune?: boolean;
  /** If true, the plan covers every change, and not only what the files change. */
  readonly full?: boolean;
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
  const { full, offline = false, now = runtime.clock.now(), assumeMs, restrictions } = options;
  const dryRun = await dryRunOf(runtime, now);
  const { cache } = dryRun.store;
  const observed = await observedRollouts(dryRun);
  const applied = await storeBundle(dryRun, withoutUnchanged(validated));
  const notContacted = (await restrictions?.confine(dryRun)) ?? [];
  await assumeReady(dryRun, { offline });
  await openMissingRevisions(dryRun);
  await assumeObserved(dryRun, observed);

  const resources = plannedResources(validated, applied.resources);
  const scope = scopeOf(cache, resources, { kinds: runtime.kinds, now, full });
  const { compared, accessFindings, together } = await compareFleet(runtime, dryRun, {
    scope,
    offline,
    notContacted: offline ? [] : notContacted,
    forDrivers: restrictions?.forDrivers ?? { comparesEveryGroup: full },
  });
  const differences = [...compared.values()].flatMap((each) => each.differences);
  for (const { change, clusters } of differences)
    for (const name of clusters) await assumeRefresh(dryRun, change, name);
  const digestOf = assumeUnchanged(dryRun, compared, { scope, accessFindings });
  const assumptions = {
    ...withDifferences(assumptionsOf(cache, assumeMs), differences, scope),
    ...together.assumptions(),
    digestOf,
  };
  const forecast = new Forecast(cache, runtime.kinds, now, assumptions);
  const status = statusReportOf(cache, now, { forecast });
  const holdUps = holdUpsOf(cache, scope, status.rollouts, { now, together });
  const shown = new Set([...scope.keys(), ...holdUps.flatMap(({ by }) => by)]);
  const others = new Set(cache.views().flatMap(({ id }) => (scope.has(id) ? [] : id)));
  const ofWholeFleet = [
    ...validated.findings,
    ...accessFindings,
    ...status.findings.filter(({ code }) => offline || !['Drifted', 'AwaitingBootstrap'].includes(code)),
    ...cache.views().flatMap((view) => catchUpFindings(view, forecast)),
    ...status.rollouts.flatMap((rollout) => assumptionFindings(rollout, cache, assumeMs)),
  ];
  return {
    rollouts: status.rollouts
      .filter(({ change }) => shown.has(change))
      .map((each) =>
        hasPlaceholder(cache.view(each.change), each.revision)
          ? { ...each, summary: compared.get(each.change)?.summary ?? each.summary }
          : each,
      ),
    findings: [
      ...jointFindings(compared, cache),
      ...kubernetesOrderFindings(cache, scope),
      ...ofWholeFleet.filter(({ object = '' }) => !others.has(object)),
    ],
    resources,
    changes: [...scope.keys()],
    holdUps,
    differences: differences.map(reportedDifference),
    removals: applied.removals,
  };
}

/** Tells the forecast how much each cluster's work disrupts, and whether the cluster lacks the change altogether. */
function withDifferences(
  usual: Assumptions,
  differences: ChangeComparison['differences'],
  scope: PlanScope,
): Assumptions {
  const present = new Set(
    differences.flatMap(({ change, clusters, creates }) =>
      creates ? [] : clusters.map((name) => `${change}/${name}`),
    ),
  );
  const impacts = new Map(
    differences.flatMap(({ change, clusters, impact }) => clusters.map((name) => [`${change}/${name}`, impact])),
  );
  return {
    ...usual,
    stepsOf: stepCountsOf(differences),
    impactOf: (change, name) => impacts.get(`${change}/${name}`),
    isAbsent: (change, name) =>
      covers(scope, change, name) ? !present.has(`${change}/${name}`) : usual.isAbsent(change, name),
  };
}
