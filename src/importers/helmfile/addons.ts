import { escapePlaceholders } from '../../model/expressions/substitution.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { newResource } from '../../model/resources/resource.ts';
import type { Secret } from '../../model/resources/secret.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import { entryOf, unlessEmpty } from '../../model/values/maps.ts';
import { toYaml } from '../../yaml/index.ts';
import type { Converted, ConvertedAddon, Environment } from '../converted.ts';
import { UniqueNames } from '../output/names.ts';
import type { FieldLocation } from '../report.ts';
import type { ConvertedRelease } from './release/release.ts';

/** Each Cluster that is made for a `kubeContext` has its own name under this label. */
const clusterLabel = 'cluster';

/** Collects the releases of all builds, with a Cluster for each context and the Secrets that the releases need. */
export class Addons {
  readonly #addons: ConvertedAddon[] = [];
  readonly #clusters = new Map<string, { name: string; location: FieldLocation }>();
  readonly #clusterNames = new UniqueNames();
  readonly #secrets = new Map<string, Secret>();
  readonly #secretNames = new UniqueNames();

  add(buildName: string, releases: readonly ConvertedRelease[]): void {
    const isOneCluster = new Set(releases.map(({ kubeContext }) => kubeContext)).size === 1;
    for (const release of releases) {
      const { id, location, needs, chart, timeout, takeOwnership } = release;
      const { releaseName, releaseNamespace } = chart;
      this.#addons.push({
        id,
        names: [releaseName, releaseName === releaseNamespace ? releaseName : `${releaseNamespace}-${releaseName}`],
        environment: this.#environmentOf(release, buildName, isOneCluster),
        location,
        dependsOn: needs,
        spec: { timeout, takeOwnership, helmCharts: [this.#chartOf(release, buildName)] },
      });
    }
  }

  get converted(): Converted {
    const resources = [...this.#clusters].map(([context, { name, location }]) => ({
      resource: newResource(clusterType, { name, labels: { [clusterLabel]: name } }, { connection: { context } }),
      location,
    }));
    return { addons: this.#addons, resources, secrets: [...this.#secrets.values()] };
  }

  #environmentOf({ kubeContext, location }: ConvertedRelease, buildName: string, isOneCluster: boolean): Environment {
    if (kubeContext === undefined) return { name: buildName };
    // The context of an EKS cluster is an ARN, which ends in the cluster's name.
    const wishes = [kubeContext.slice(kubeContext.lastIndexOf('/') + 1), kubeContext];
    const { name } = entryOf(this.#clusters, kubeContext, () => ({
      name: this.#clusterNames.take(...wishes),
      location,
    }));
    const parts = [...(buildName === 'default' ? [] : [buildName]), name];
    return {
      name: isOneCluster ? (parts[0] ?? name) : parts.join('-'),
      selector: { matchLabels: { [clusterLabel]: name } },
    };
  }

  #chartOf({ chart, login, secretValues }: ConvertedRelease, buildName: string) {
    const secretOf = (name: string, data: Secret['data']): string =>
      entryOf(this.#secrets, canonicalJson([name, data]), () => ({
        name: this.#secretNames.take(name, `${name}-${buildName}`),
        data,
      })).name;
    const sources = [secretValues ?? []].flat().map((values) => ({
      secretRef: { name: secretOf(`${chart.releaseName}-values`, { values: toYaml(values) }), key: 'values' },
    }));
    const loginName = chart.credentials?.secretRef.name;
    return {
      ...chart,
      credentials: login && loginName ? { secretRef: { name: secretOf(loginName, login) } } : chart.credentials,
      values: unlessEmpty(escapePlaceholders(chart.values)),
      valuesFrom: unlessEmpty([...sources, ...(chart.valuesFrom ?? [])]),
    };
  }
}
