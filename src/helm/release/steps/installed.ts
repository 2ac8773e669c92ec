import type { KubeSession } from '../../../kube/connections.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { type ReleaseVersion, readHistory, readRecord } from '../../storage/records.ts';
import type { InstalledChart } from '../decide/next-version-step.ts';
import type { ChartVersion } from '../decide/version-path.ts';

/** Reads which charts the Helm records of one release have. A record is large, so each is read only once. */
export class InstalledCharts {
  readonly #release: ReleaseName;
  readonly #byUid = new Map<string, ChartVersion>();

  constructor({ name, namespace }: ReleaseName) {
    this.#release = { name, namespace };
  }

  async history({ kube, signal }: KubeSession): Promise<ReleaseVersion[]> {
    const history = await readHistory(kube.client, this.#release, signal);
    for (const uid of this.#byUid.keys()) if (!history.some((each) => each.uid === uid)) this.#byUid.delete(uid);
    return history;
  }

  /** Returns undefined if the release is absent, or no install of it has gone through. */
  async installed(session: KubeSession, known?: readonly ReleaseVersion[]): Promise<InstalledChart | undefined> {
    const all = known ?? (await this.history(session));
    const history = all.slice(all.findLastIndex(({ status }) => status === 'uninstalled') + 1);
    // After a failed rollback, no version may be marked as deployed.
    const running =
      history.findLast(({ status }) => status === 'deployed') ??
      history.findLast(({ status }) => status === 'superseded' || status === 'uninstalling');
    if (!running) return undefined;
    const latest = history.at(-1) ?? running;
    const deployed = await this.chartOf(running, session);
    if (!deployed) return this.installed(session);
    return { deployed, attempted: latest === running ? undefined : await this.chartOf(latest, session) };
  }

  /** Returns undefined if the record has been removed since it was listed. */
  async chartOf(version: ReleaseVersion, { kube, signal }: KubeSession): Promise<ChartVersion | undefined> {
    if (!this.#byUid.has(version.uid)) {
      const metadata = (await readRecord(kube.client, this.#release, version, signal))?.chart.metadata;
      if (metadata) this.#byUid.set(version.uid, { name: metadata.name, version: metadata.version });
    }
    return this.#byUid.get(version.uid);
  }
}
