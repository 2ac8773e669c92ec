import { messageOf, Refused, Withheld } from '../../../model/reporting/errors.ts';
import { redactSecretTexts } from '../../../model/secrets/redact.ts';
import { canonicalJson } from '../../../model/values/digest.ts';
import type { HelmBinary } from '../../program/binary.ts';
import { type ChartVersions, listChartVersions, versionsInRange } from '../../program/versions.ts';
import type { ReconcilerContext } from '../context.ts';
import { chartSourceOf } from '../render/resolve.ts';
import type { HelmChartSpec } from '../spec/chart.ts';

export interface RepositoryServices {
  readonly context: ReconcilerContext;
  readonly binary: HelmBinary;
  /** The publication times that this process has read. Some registries count each such read as a pull. */
  readonly knownTimes: Map<string, number | undefined>;
  readonly signal: AbortSignal;
}

/** Answers questions about the versions of charts, and lists each chart only once. Use one for each piece of work. */
export class ChartRepositories {
  readonly #services: RepositoryServices;
  readonly #lists = new Map<string, Promise<ChartVersions>>();

  constructor(services: RepositoryServices) {
    this.#services = services;
  }

  /** Returns all versions of the chart, newest first. */
  async versionsOf(spec: HelmChartSpec): Promise<readonly string[]> {
    return (await this.#list(spec)).all;
  }

  /** Returns the versions that the spec's `chartVersion` allows, newest first. */
  async allowedBy(spec: HelmChartSpec): Promise<string[]> {
    const { binary, signal } = this.#services;
    return versionsInRange(binary, { versions: await this.versionsOf(spec), range: spec.chartVersion ?? '' }, signal);
  }

  /** Returns when the repository says that a version came out, if it does. */
  async publishedAt(spec: HelmChartSpec, version: string): Promise<number | undefined> {
    const { knownTimes } = this.#services;
    const key = canonicalJson([spec.repositoryURL, spec.chartName, version]);
    if (!knownTimes.has(key)) {
      const list = await this.#list(spec);
      const time = await list.publishedAt(version).catch((error) => {
        throw new Error(`cannot read when ${spec.chartName} ${version} came out: ${messageOf(error)}`, {
          cause: error,
        });
      });
      knownTimes.set(key, time);
    }
    return knownTimes.get(key);
  }

  #list(spec: HelmChartSpec): Promise<ChartVersions> {
    const key = canonicalJson([spec.repositoryURL, spec.chartName, spec.plainHTTP, spec.credentials]);
    const list = this.#lists.get(key) ?? this.#read(spec);
    this.#lists.set(key, list);
    return list;
  }

  async #read(spec: HelmChartSpec): Promise<ChartVersions> {
    const { context, binary, signal } = this.#services;
    const source = await chartSourceOf(spec, context);
    try {
      const list = await listChartVersions(binary, source, { env: context.env, signal });
      if (list.all.length === 0) throw new Error('the repository has no version of that chart');
      return list;
    } catch (error) {
      if (error instanceof Refused || error instanceof Withheld || signal.aborted) throw error;
      const cause = redactSecretTexts(messageOf(error), source.login?.password ? [source.login.password] : []);
      throw new Error(`cannot list the versions of ${source.chartName} in ${source.repositoryURL}: ${cause}`);
    }
  }
}
