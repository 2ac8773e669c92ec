import type { KubeSession } from '../../../kube/connections.ts';
import { acknowledges } from '../../../model/reporting/reason.ts';
import { releaseKey } from '../../spec/release-name.ts';
import type { ReleaseVersion } from '../../storage/records.ts';
import { correctsDrift } from '../decide/drift.ts';
import { nextVersionSteps, type SteppedRelease } from '../decide/next-version-step.ts';
import { isReleaseWantedByOthers, ownershipOfRelease } from '../decide/ownership.ts';
import { baselineDigest, restorableWrite } from '../decide/versions.ts';
import { desiredReleaseFor } from '../render/desired.ts';
import type { ManagedRelease } from '../spec/checkpoint.ts';
import type { ObservedRelease } from '../spec/observation.ts';
import type { ReleaseRequest } from '../spec/request.ts';
import { type AvailableStep, availableSteps, releaseAtStep, revisionsOf } from './available.ts';
import { InstalledCharts } from './installed.ts';

type WantedRelease = Omit<ObservedRelease, 'history' | 'latest'>;

/** Finds the step that each release of one change is to be at on one cluster, from the release's Helm records. */
export class VersionStepObserver {
  readonly #charts = new Map<string, InstalledCharts>();

  /** Returns the releases with `versionStep`. One that has a step to take is desired at that step. */
  async observe(
    releases: readonly WantedRelease[],
    request: ReleaseRequest,
    session: KubeSession,
  ): Promise<WantedRelease[]> {
    const stepped = await Promise.all(releases.map((release) => this.#stepped(release, request, session)));
    const next = nextVersionSteps(stepped, { skipsMissing: acknowledges(request.settings, 'VersionStepMissing') });
    const { cluster, secrets } = request;
    return Promise.all(
      releases.map(async (release, index): Promise<WantedRelease> => {
        const choice = next[index];
        if (!choice || choice.is === 'Target') return { ...release, lastStep: choice?.lastStep };
        if (choice.is !== 'Step') return { ...release, versionStep: choice };
        const { step, ...rest } = choice;
        const desired = await desiredReleaseFor(releaseAtStep(step.of, step, cluster), cluster, secrets);
        return { ...release, desired, versionStep: { ...rest, version: step.chart.version } };
      }),
    );
  }

  async #stepped(
    release: WantedRelease,
    request: ReleaseRequest,
    session: KubeSession,
  ): Promise<SteppedRelease<AvailableStep> | undefined> {
    const key = releaseKey(release);
    const managed = request.checkpoint?.releases[key];
    const available = availableSteps(release, revisionsOf(request), request.settings);
    if (!available || !mayBeWritten(release, request, managed)) return undefined;
    const charts = this.#charts.get(key) ?? new InstalledCharts(release);
    this.#charts.set(key, charts);
    const history = await charts.history(session);
    const installed = await charts.installed(session, history);
    const baseline = managed && baselineIn({ ...release, history }, managed);
    const to = release.desired?.chart ?? (baseline && (await charts.chartOf(baseline, session)));
    return (
      installed && to && { ...release, installed, to, available, started: request.checkpoint?.startedSteps?.[key] }
    );
  }
}

/** Returns false for a release that is left as it is or uninstalled, whichever version it has. */
function mayBeWritten(release: WantedRelease, request: ReleaseRequest, managed: ManagedRelease | undefined): boolean {
  const { desired } = release;
  const { finished, target } = request;
  if (!desired) return target.intent === 'Restore' && !finished && !isReleaseWantedByOthers(request, release);
  const onlyReportsDrift = finished && managed?.writes.at(-1)?.digest === desired.digest && !correctsDrift(request);
  return !onlyReportsDrift && ownershipOfRelease(request, release).is === 'Own';
}

/** Returns the Helm revision that Sluice adopted, or a rollback's copy of it. */
function baselineIn(release: ObservedRelease, managed: ManagedRelease): ReleaseVersion | undefined {
  const number = restorableWrite(release, managed, baselineDigest(managed.baseline))?.version ?? managed.baseline;
  return release.history.find(({ version }) => version === number);
}
