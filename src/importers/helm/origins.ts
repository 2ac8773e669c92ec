import { chartIn, isMadeFrom } from '../../helm/chart.ts';
import { type HelmBinary, HelmError } from '../../helm/program/binary.ts';
import { pullChart } from '../../helm/program/pull.ts';
import type { ReleaseRecord } from '../../helm/storage/records.ts';
import { digestOf } from '../../model/values/digest.ts';
import { encodeFileSet, type FileSet, readArchive } from '../../system/files/file-set.ts';
import type { ChartOrigin } from './addons.ts';

/** Finds the charts of releases. A Helm release record does not name its repository, but holds most charts whole. */
export class ChartOrigins {
  /** The charts that were taken from records, by digest. */
  readonly content = new Map<string, Buffer>();
  readonly #binary: HelmBinary;
  readonly #repositories: readonly string[];
  readonly #signal: AbortSignal;
  readonly #pulled = new Map<string, Promise<FileSet | string>>();

  constructor(binary: HelmBinary, repositories: readonly string[], signal: AbortSignal) {
    this.#binary = binary;
    this.#repositories = repositories;
    this.#signal = signal;
  }

  /**
   * Returns where the release's chart can be had. A repository counts only if it serves the very files that the release
   * was made from, and `misses` says why each of the others does not.
   */
  async of(record: ReleaseRecord): Promise<{ served?: ChartOrigin; stored?: ChartOrigin; misses: string[] }> {
    const { name: chartName, version: chartVersion } = record.chart.metadata;
    const misses: string[] = [];
    for (const repositoryURL of this.#repositories) {
      const key = [repositoryURL, chartName, chartVersion].join(' ');
      const pulling = this.#pulled.get(key) ?? this.#pull({ repositoryURL, chartName, chartVersion });
      this.#pulled.set(key, pulling);
      const chart = await pulling;
      if (typeof chart !== 'string' && isMadeFrom(record, chart)) {
        const bytes = encodeFileSet(chart);
        return { served: { repositoryURL, chartVersion }, stored: this.#keep(bytes), misses };
      }
      misses.push(
        `${repositoryURL}: ${typeof chart === 'string' ? chart : 'its chart of that version has other files'}`,
      );
    }
    const chart = chartIn(record);
    return { stored: chart && this.#keep(encodeFileSet(chart)), misses };
  }

  #keep(bytes: Buffer): ChartOrigin {
    this.content.set(digestOf(bytes), bytes);
    return { content: digestOf(bytes) };
  }

  async #pull(source: Parameters<typeof pullChart>[1]): Promise<FileSet | string> {
    try {
      return await readArchive(await pullChart(this.#binary, source, this.#signal));
    } catch (error) {
      if (error instanceof HelmError) return error.message.replace(" (try 'helm repo update')", '');
      throw error;
    }
  }
}
