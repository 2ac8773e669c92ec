import { type Catalog, readCatalog } from '../../../kube/discovery/catalog.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import { entryOf } from '../../../model/values/maps.ts';
import { decodeFileSet, type FileSet } from '../../../system/files/file-set.ts';
import { templateTextOf } from '../../chart.ts';
import type { ReconcilerContext } from '../context.ts';
import type { DesiredRelease } from '../spec/resolved.ts';
import type { KnownDefinitions } from './check/checking-client.ts';

/** What a release's templates and values may use, judged by their text. Each errs on the side of true. */
export interface TemplateUses {
  readonly lookup: boolean;
  /** A function that gives another result on every rendering. */
  readonly randomness: boolean;
  readonly kubeVersion: boolean;
  group(name: string): boolean;
}

const patterns = {
  lookup: /\blookup\s+["$(.]/,
  randomness: /\b(rand[A-Z]\w*|uuidv4|gen(CA|Priv|Self|Sign)\w*|now|htpasswd|bcrypt|shuffle|encryptAES|keys)\b/,
  kubeVersion: /\bKubeVersion\b/,
};

function usesIn(text: string): TemplateUses {
  const groups = new Map<string, boolean>();
  return {
    lookup: patterns.lookup.test(text),
    randomness: patterns.randomness.test(text),
    kubeVersion: patterns.kubeVersion.test(text),
    group: (name) => entryOf(groups, name, () => text.includes(name)),
  };
}

/** Reads each chart, each CRD and each cluster's APIs once for all the comparisons of a plan. Nothing in it expires. */
export class ComparisonCache {
  readonly definitions: KnownDefinitions = new Map();
  readonly #context: ReconcilerContext;
  readonly #files = new Map<string, Promise<FileSet>>();
  readonly #uses = new Map<string, Promise<TemplateUses>>();
  readonly #catalogs = new Map<string, Promise<Catalog | undefined>>();

  constructor(context: ReconcilerContext) {
    this.#context = context;
  }

  filesOf({ chart }: DesiredRelease): Promise<FileSet> {
    return entryOf(this.#files, chart.content, () => this.#context.content.get(chart.content).then(decodeFileSet));
  }

  async usesOf(desired: DesiredRelease): Promise<TemplateUses> {
    const ofChart = await entryOf(this.#uses, desired.chart.content, () =>
      this.filesOf(desired).then(templateTextOf).then(usesIn),
    );
    const ofValues = usesIn(JSON.stringify(desired.values).replaceAll('\\"', '"'));
    return {
      lookup: ofChart.lookup || ofValues.lookup,
      randomness: ofChart.randomness || ofValues.randomness,
      kubeVersion: ofChart.kubeVersion || ofValues.kubeVersion,
      group: (name) => ofChart.group(name) || ofValues.group(name),
    };
  }

  /** Returns undefined offline. A comparison of stored revisions does without the APIs of a cluster that is away. */
  catalogOf(cluster: FleetMember, signal: AbortSignal): Promise<Catalog | undefined> {
    const { connections, offline, readsCatalog } = this.#context;
    const read = async () => readCatalog((await connections.of(cluster)).client, signal);
    return entryOf(this.#catalogs, cluster.name, async () => {
      if (!offline) return read();
      return readsCatalog ? read().catch(() => void signal.throwIfAborted()) : undefined;
    });
  }
}
