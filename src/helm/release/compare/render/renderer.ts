import type { Catalog } from '../../../../kube/discovery/catalog.ts';
import { isCustomGroup } from '../../../../model/kubernetes/objects.ts';
import { parseManifest, type RenderedObject } from '../../../manifest.ts';
import { HelmError } from '../../../program/binary.ts';
import { capabilityFlags, type RenderInput, unservedKindsIn } from '../../../program/client.ts';
import type { DesiredRelease } from '../../spec/resolved.ts';
import type { ComparisonServices } from '../request.ts';
import type { ReleaseTransition } from '../transitions.ts';
import { kindsDefinedBy, UpcomingCluster } from './upcoming-cluster.ts';

/** Renders the versions of one release for one cluster. Each method throws HelmError. */
export class ReleaseRenderer {
  /** The CRDs under the wanted chart's crds/, which Sluice applies before it runs helm. */
  readonly definitions: readonly RenderedObject[];
  readonly #transition: ReleaseTransition;
  readonly #services: ComparisonServices;
  readonly #cluster: UpcomingCluster;
  #lacksLookup: boolean;

  private constructor(transition: ReleaseTransition, definitions: RenderedObject[], services: ComparisonServices) {
    this.definitions = definitions;
    this.#transition = transition;
    this.#services = services;
    this.#lacksLookup = services.context.offline === true;
    this.#cluster = new UpcomingCluster(kindsDefinedBy(definitions), transition.kubeVersion);
  }

  static async of(transition: ReleaseTransition, services: ComparisonServices): Promise<ReleaseRenderer> {
    return new ReleaseRenderer(transition, await definitionsOf(transition, transition.wanted, services), services);
  }

  /** The values of the Secrets that the renderings so far have read from the cluster. */
  get lookedUp(): string[] {
    return [...this.#cluster.secretValues];
  }

  /** Whether `render` has had to do without `lookup`. */
  get lacksLookup(): boolean {
    return this.#lacksLookup;
  }

  /** Returns the objects and hooks as delivery would render them or, offline, as `template` does. */
  async render(desired: DesiredRelease): Promise<RenderedObject[]> {
    const { context, helm, signal } = this.#services;
    if (context.offline) return this.template(desired);
    const { cluster, live, fluxHistory } = this.#transition;
    const { client } = await context.connections.of(cluster);
    const input = await this.#inputOf(desired);
    const run = () =>
      helm.preview(input, {
        client,
        isUpgrade: live !== undefined && !fluxHistory,
        intercept: this.#cluster.intercept,
        signal,
      });
    const rendering = run().catch((error) => {
      // Another change may bring the CRDs in time. Whether one does is judged with the whole plan.
      const unserved = error instanceof HelmError ? unservedKindsIn(error) : [];
      const mayCome = unserved.every(({ apiVersion }) => isCustomGroup(apiVersion) || this.#transition.kubeVersion);
      if (unserved.length === 0 || !mayCome) throw error;
      this.#cluster.kinds.push(...unserved);
      return run();
    });
    return rendering.catch((error) => {
      // Sluice may have yet to be granted what the chart needs. Before 3.17, helm cannot render a takeover.
      if (!(error instanceof HelmError && /is forbidden|unknown flag/.test(error.message))) throw error;
      this.#lacksLookup = true;
      return this.template(desired);
    });
  }

  /** Renders without `lookup`, but with the cluster's version and APIs if those may be read. */
  async template(desired: DesiredRelease): Promise<RenderedObject[]> {
    const { helm, signal } = this.#services;
    const { live, applied } = this.#transition;
    const catalog = await catalogFor(desired, this.#transition, this.#services);
    const upcoming = this.#cluster.kinds.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]);
    const flags = [
      ...(catalog ? capabilityFlags(catalog) : []),
      ...upcoming.map((api) => `--api-versions=${api}`),
      ...((this.#services.context.offline ? applied : live) ? ['--is-upgrade'] : []),
    ];
    return parseManifest(await helm.template(await this.#inputOf(desired), signal, flags));
  }

  async #inputOf(desired: DesiredRelease): Promise<RenderInput> {
    const { name, namespace } = this.#transition;
    const { values, options, patches } = desired;
    return { name, namespace, values, options, patches, chart: await this.#services.cache.filesOf(desired) };
  }
}

/** Returns the cluster's APIs, with the version of Kubernetes at which it has or will get the chart. */
export async function catalogFor(
  { chart }: DesiredRelease,
  { cluster, wanted, kubeVersion }: ReleaseTransition,
  { cache, signal }: ComparisonServices,
): Promise<Catalog | undefined> {
  const catalog = await cache.catalogOf(cluster, signal);
  return catalog && kubeVersion && chart === wanted?.chart ? { ...catalog, version: kubeVersion } : catalog;
}

/** Returns the CRDs under a chart's crds/ that Sluice would apply. */
export async function definitionsOf(
  transition: ReleaseTransition,
  desired: DesiredRelease | undefined,
  services: ComparisonServices,
): Promise<RenderedObject[]> {
  if (!desired) return [];
  const catalog = await catalogFor(desired, transition, services);
  return services.riskyObjects.definitionsOf(transition, desired, catalog?.version, services.signal);
}
