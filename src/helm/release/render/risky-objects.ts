import type { KubeSession } from '../../../kube/connections.ts';
import { isDefinitionKind } from '../../../kube/crds/definition.ts';
import { isStatefulSet } from '../../../kube/deletion/stateful-sets.ts';
import { readCatalog } from '../../../kube/discovery/catalog.ts';
import { isCustomGroup } from '../../../model/kubernetes/objects.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import { decodeFileSet } from '../../../system/files/file-set.ts';
import { chartMentions, withoutTemplates } from '../../chart.ts';
import { parseManifest, type RenderedObject } from '../../manifest.ts';
import { HelmError } from '../../program/binary.ts';
import { capabilityFlags, type HelmClient, type RenderInput } from '../../program/client.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import type { ChartStore } from '../context.ts';
import type { DesiredRelease } from '../spec/resolved.ts';
import { renderInputOf } from './desired.ts';
import { awaitedVersion } from './kube-version.ts';

/** The objects of a chart that can lose data by being written. */
export interface RiskyObjects {
  /** The CRDs under crds/, unless they are skipped. */
  readonly definitions: readonly RenderedObject[];
  /** The CRDs, StatefulSets and custom resources under templates/. */
  readonly templated: readonly RenderedObject[];
}

/** A chart that has neither of these words, in its files or its values, has no risky objects and is not rendered. */
const riskyWords = /CustomResourceDefinition|whenScaled/;

/** The cache is small, since the CRDs of one chart can take megabytes. */
const maxCachedRenderings = 16;

/**
 * Renders the risky objects of charts. Alike clusters, and the check and the action on one cluster, share a run of
 * helm.
 */
export class RiskyObjectRenderer {
  readonly #content: ChartStore;
  readonly #helm: HelmClient;
  /** Whether a chart's files match `riskyWords`, by the chart's digest. */
  readonly #mayHaveRiskyObjects = new Map<string, boolean>();
  readonly #rendered = new Map<string, Promise<RenderedObject[]>>();

  constructor(content: ChartStore, helm: HelmClient) {
    this.#content = content;
    this.#helm = helm;
  }

  /** Throws HelmError if crds/ cannot be rendered. */
  async of(
    release: ReleaseName & { isUpgrade: boolean },
    desired: DesiredRelease,
    session: KubeSession,
  ): Promise<RiskyObjects> {
    const { kube, signal } = session;
    const mentionsRiskyWords = await this.#mentionsRiskyWords(desired.chart.content);
    if (!mentionsRiskyWords && !riskyWords.test(JSON.stringify([desired.values, desired.patches])))
      return { definitions: [], templated: [] };
    const rendering = await renderInputOf(release, desired, this.#content);
    const present = await readCatalog(kube.client, signal);
    const catalog = { ...present, version: awaitedVersion(rendering.chart, present.version) ?? present.version };
    const definitions = await this.definitionsOf(release, desired, catalog.version, signal);
    const flags = ['--skip-tests', ...(release.isUpgrade ? ['--is-upgrade'] : []), ...capabilityFlags(catalog)];
    const templated = await this.#render({ release, desired, flags }, async () => rendering, signal)
      .catch(onHelmError(async () => riskyAmong(await this.#helm.dryRun(rendering, kube.client, signal))))
      // A chart that renders neither without the cluster nor with it fails its upgrade, which reports why.
      .catch(onHelmError(async () => []));
    return { definitions, templated };
  }

  /** Returns the CRDs under crds/, unless they are skipped. Throws HelmError. */
  async definitionsOf(
    release: ReleaseName,
    desired: DesiredRelease,
    kubeVersion: string | undefined,
    signal: AbortSignal,
  ): Promise<RenderedObject[]> {
    if (!desired.chart.hasDefinitions || desired.options?.skipCRDs) return [];
    const flags = ['--include-crds', ...(kubeVersion ? [`--kube-version=${kubeVersion}`] : [])];
    const input = async () => onlyDefinitionsOf(await renderInputOf(release, desired, this.#content));
    return (await this.#render({ release, desired, flags }, input, signal)).filter(isDefinitionKind);
  }

  #render(
    { release, desired, flags }: { release: ReleaseName; desired: DesiredRelease; flags: string[] },
    input: () => Promise<RenderInput>,
    signal: AbortSignal,
  ): Promise<RenderedObject[]> {
    return this.#once(digestOfJson([release.namespace, release.name, desired.digest, flags]), async () =>
      riskyAmong(parseManifest(await this.#helm.template(await input(), signal, flags))),
    );
  }

  async #mentionsRiskyWords(digest: string): Promise<boolean> {
    const mentionsRiskyWords =
      this.#mayHaveRiskyObjects.get(digest) ??
      (await chartMentions(decodeFileSet(await this.#content.get(digest)), riskyWords));
    this.#mayHaveRiskyObjects.set(digest, mentionsRiskyWords);
    return mentionsRiskyWords;
  }

  #once(key: string, render: () => Promise<RenderedObject[]>): Promise<RenderedObject[]> {
    const rendering = this.#rendered.get(key) ?? render();
    // A Map keeps the order of insertion, so its first key is the one that was used longest ago.
    this.#rendered.delete(key);
    this.#rendered.set(key, rendering);
    const [oldest = ''] = this.#rendered.keys();
    if (this.#rendered.size > maxCachedRenderings) this.#rendered.delete(oldest);
    return rendering.catch((error) => {
      this.#rendered.delete(key);
      throw error;
    });
  }
}

/** Returns an input that renders just the CRDs under crds/, to which patches do not apply. */
export const onlyDefinitionsOf = async (rendering: RenderInput): Promise<RenderInput> => ({
  ...rendering,
  chart: await withoutTemplates(rendering.chart),
  patches: undefined,
});

export const riskyAmong = (objects: readonly RenderedObject[]): RenderedObject[] =>
  objects.filter((object) => isDefinitionKind(object) || isStatefulSet(object) || isCustomGroup(object.apiVersion));

export const onHelmError =
  <Result>(instead: () => Promise<Result>) =>
  (error: unknown): Promise<Result> => {
    if (error instanceof HelmError) return instead();
    throw error;
  };
