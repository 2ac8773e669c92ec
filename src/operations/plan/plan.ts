import type { DriverContext } from '../../changes/driver.ts';
import { parseChangeId } from '../../changes/kind.ts';
import { openEdit } from '../../controller/revisions/inputs/edits.ts';
import { pinExistingRevisions } from '../../controller/revisions/inputs/pin.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { DryRunCache } from '../../engine/cache/dry-run-cache.ts';
import { Forecast } from '../../engine/forecast/forecast.ts';
import type { Inputs } from '../../load/files.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { PlanReport } from '../../model/reporting/report.ts';
import type { SecretReader } from '../../model/resources/secret.ts';
import { removalsBetween } from '../apply/removals.ts';
import { Staging, secretResult } from '../apply/staging.ts';
import { loadAndValidate, prunableBy, type Validated } from '../apply/validate.ts';
import { openDrivers } from '../runtime/drivers.ts';
import { type Runtime, readCache } from '../runtime/runtime.ts';
import { statusOf } from '../status/status.ts';
import { assumptionsOf } from '../status/timetable.ts';
import { clustersOf, type Inspected, inspect, inspectEdits } from './comparison.ts';
import { draftWriter, PlannedCopies } from './edits.ts';
import { assumptionFindings, catchUpFindings } from './findings.ts';
import { applyTo, assumeReady, markForRefresh, openRevision, unfrozen } from './hypothesis.ts';
import { awaitingBootstrap, permissionFindings } from './permissions.ts';
import { findUnreachable } from './reachability.ts';
import { foreseeRenewal } from './renewal.ts';

export interface PlanOptions {
  /** As for `apply`. */
  readonly set?: string;
  readonly prune?: boolean;
  /** Contact no cluster and no repository. */
  readonly offline?: boolean;
  /** When the files are taken to be applied. */
  readonly now?: number;
  /** How long each cluster's own work takes. */
  readonly assumeMs?: number;
}

export interface PlanRequest extends PlanOptions {
  readonly inputs: Inputs;
}

/** What is planned, and what it may draw on. */
export interface Footing extends Pick<DriverContext, 'content' | 'secrets'> {
  readonly validated: Validated;
  readonly secretResults: PlanReport['resources'];
  /** Where the drivers get less than the connections do. */
  readonly forDrivers?: Pick<DriverContext, 'secrets' | 'sealed'>;
  /** Edits the draft before anything is contacted. Each finding names a cluster that is left alone. */
  confine?(draft: DryRunCache): Finding[];
}

/** What applying the files would change, what would stop it, and when each cluster would get it. Writes nothing. */
export async function plan(runtime: Runtime, request: PlanRequest): Promise<PlanReport> {
  const { store } = runtime;
  const validated = await loadAndValidate(runtime, request.inputs, prunableBy(request));
  const secretResults = await Promise.all(validated.loaded.secrets.map((secret) => secretResult(store, secret)));
  const { content, secrets } = new Staging(store, validated.loaded);
  return planOn(runtime, request, { validated, secretResults, content, secrets });
}

export async function planOn(runtime: Runtime, options: PlanOptions, footing: Footing): Promise<PlanReport> {
  const { offline = false, now = runtime.clock.now(), assumeMs } = options;
  const { validated } = footing;
  const stored = await readCache(runtime);
  const draft = new DryRunCache(runtime.kinds, stored.resources());
  draft.cache.setTime(now);
  const copies = new PlannedCopies();
  const writerFor = ({ id }: ChangeView, secrets: SecretReader) =>
    draftWriter(draft, parseChangeId(runtime.kinds, id).kind, copies.beside(secrets, footing.content));
  for (const view of draft.cache.views()) await pinExistingRevisions(view, writerFor(view, runtime.store.secrets));
  const resources = [...footing.secretResults, ...applyTo(draft, validated, now)];
  const leftAlone = footing.confine?.(draft) ?? [];
  assumeReady(draft, { offline });
  for (const view of draft.cache.views()) {
    await pinExistingRevisions(view, writerFor(view, footing.secrets));
    await openEdit(view, writerFor(view, footing.secrets), now);
    openRevision(runtime, draft, view);
  }

  const { secrets } = copies.beside(footing.secrets, footing.content);
  const { inspected, access } = await inspectAll(
    runtime,
    draft,
    { ...footing, secrets },
    {
      leftAlone: offline ? [] : leftAlone,
      offline,
      now,
    },
  );
  const differences = [...inspected.values()].flatMap((each) => each.differences);
  for (const { change, clusters } of differences) for (const name of clusters) markForRefresh(draft, change, name, now);
  const present = new Set(
    differences.flatMap(({ change, clusters, creates }) =>
      creates ? [] : clusters.map((name) => `${change}/${name}`),
    ),
  );
  const impacts = new Map(
    differences.flatMap(({ change, clusters, impact }) => clusters.map((name) => [`${change}/${name}`, impact])),
  );
  const assumptions = {
    ...assumptionsOf(draft.cache, assumeMs),
    impactOf: (change: string, name: string) => impacts.get(`${change}/${name}`),
    isAbsent: (change: string, name: string) => !present.has(`${change}/${name}`),
  };
  const forecast = new Forecast(draft.cache, runtime.kinds, now, assumptions);
  const { rollouts, findings } = statusOf(draft.cache, now, { forecast });
  return {
    rollouts: rollouts.map((each) =>
      each.summary === unfrozen ? { ...each, summary: inspected.get(each.change)?.summary ?? 'not fetched' } : each,
    ),
    findings: [
      ...[...inspected.values()].flatMap((each) => each.findings),
      ...validated.findings,
      ...access,
      ...findings.filter(({ code }) => offline || !['Drifted', 'AwaitingBootstrap'].includes(code)),
      ...draft.cache.views().flatMap((view) => catchUpFindings(view, forecast)),
      ...rollouts.flatMap((rollout) => assumptionFindings(rollout, draft.cache, assumeMs)),
    ],
    resources,
    differences: differences.map(({ creates: _, impact: __, ...difference }) => difference),
    removals: removalsBetween(runtime.kinds, stored, draft.cache),
  };
}

async function inspectAll(
  runtime: Runtime,
  draft: DryRunCache,
  { content, secrets, forDrivers }: Footing,
  { leftAlone, offline, now }: { leftAlone: Finding[]; offline: boolean; now: number },
) {
  const { kinds, signal } = runtime;
  const { cache } = draft;
  const { connections, driverFor } = openDrivers(runtime, { content, secrets }, { offline, ...forDrivers });
  const inspected = new Map<string, Inspected>();
  try {
    const concerned = new Set(
      offline ? [] : cache.views().flatMap((view) => clustersOf(cache, view, now).map(({ cluster }) => cluster)),
    );
    const check = { cache, kinds, driverFor, content, connections, secrets, signal };
    const unreachable = [...leftAlone, ...(await awaitingBootstrap([...concerned], check))];
    const others = () => [...concerned].filter(({ name }) => !unreachable.some(({ cluster }) => cluster === name));
    unreachable.push(...(await findUnreachable(others(), connections, signal)));
    const permissions = await permissionFindings(others(), check);
    for (const view of cache.views()) {
      const { kind } = parseChangeId(kinds, view.id);
      const driver = await driverFor(kind);
      const tools = { kind, driver, content, signal };
      const renewed = offline ? undefined : await foreseeRenewal(runtime, draft, view, tools);
      const frozen = renewed ?? view.newest()?.spec.content;
      const inspection = {
        cache,
        driver,
        content,
        secrets: forDrivers?.secrets ?? secrets,
        unreachable: new Set(unreachable.flatMap(({ cluster }) => cluster ?? [])),
        offline,
        now,
        signal,
      };
      const own = await inspect(view, frozen === unfrozen ? undefined : frozen, inspection);
      const edits = await inspectEdits(view, inspection);
      inspected.set(view.id, {
        summary: own.summary,
        differences: [...edits.differences, ...own.differences],
        findings: [...edits.findings, ...own.findings],
      });
    }
    return { inspected, access: [...unreachable, ...permissions] };
  } finally {
    await connections.close();
  }
}
