import { type Catalog, readCatalog } from '../../../kube/discovery/catalog.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import { entryOf } from '../../../model/values/maps.ts';
import { isHook, parseManifest, type RenderedObject } from '../../manifest.ts';
import { capabilityFlags } from '../../program/client.ts';
import { releaseKey } from '../../spec/release-name.ts';
import type { ReleaseServices } from '../services.ts';
import type { ResolvedRelease } from '../spec/resolved.ts';
import { desiredReleaseFor, renderInputOf } from './desired.ts';
import { awaitedVersion } from './kube-version.ts';

/** A release as a cluster would get it. Its objects may hold secrets, and must not be shown. */
export interface RenderedRelease {
  /** The namespace and name. */
  readonly release: string;
  readonly chart: { readonly name: string; readonly version: string };
  /** The CRDs of crds/ are among them, and hooks are not. An object that names no namespace has the release's. */
  readonly objects: readonly RenderedObject[];
}

const maxCachedRenderings = 100;

/** Renders releases for the checks of other changes. Clusters that would get the same share one run of helm. */
export class ComingReleases {
  readonly #catalogs = new Map<string, Promise<Catalog>>();
  readonly #rendered = new Map<string, Promise<RenderedRelease>>();

  async render(
    release: ResolvedRelease,
    cluster: FleetMember,
    { context, helm, signal }: ReleaseServices,
  ): Promise<RenderedRelease> {
    const desired = await desiredReleaseFor(release, cluster, context.secrets);
    const { client } = await context.connections.of(cluster);
    const catalog = await entryOf(this.#catalogs, cluster.name, () => readCatalog(client, signal));
    const render = async (): Promise<RenderedRelease> => {
      const input = await renderInputOf(release, desired, context.content);
      const version = awaitedVersion(input.chart, catalog.version) ?? catalog.version;
      const flags = ['--skip-tests', '--include-crds', ...capabilityFlags({ ...catalog, version })];
      const objects = parseManifest(await helm.template(input, signal, flags)).filter((each) => !isHook(each));
      return {
        release: releaseKey(release),
        chart: desired.chart,
        objects: objects.map((each) => ({
          ...each,
          metadata: { ...each.metadata, namespace: each.metadata.namespace || release.namespace },
        })),
      };
    };
    const key = digestOfJson([releaseKey(release), desired.digest, catalog.version, catalog.apis]);
    if (this.#rendered.size > maxCachedRenderings) this.#rendered.clear();
    return entryOf(this.#rendered, key, render);
  }
}
