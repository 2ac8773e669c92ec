import { hasStatus, type KubeClient } from '../../../kube/client/client.ts';
import { type Catalog, readCatalog, resourceNameOf } from '../../../kube/discovery/catalog.ts';
import { allow, type PolicyRule, readVerbs } from '../../../model/access/rbac.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import type { SecretReader } from '../../../model/resources/secret.ts';
import { redactSecretTexts } from '../../../model/secrets/redact.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import { decodeFileSet } from '../../../system/files/file-set.ts';
import { lookupsOf } from '../../chart.ts';
import { objectsAndHooksOf, parseManifest, type RenderedObject } from '../../manifest.ts';
import { HelmError } from '../../program/binary.ts';
import { capabilityFlags, type HelmClient, type RenderInput } from '../../program/client.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { isSameRelease, parseReleaseKey, releaseKey } from '../../spec/release-name.ts';
import { readHistory, readRecord } from '../../storage/records.ts';
import type { ReconcilerContext } from '../context.ts';
import { desiredReleaseFor } from '../render/desired.ts';
import { awaitedVersion } from '../render/kube-version.ts';
import { onlyDefinitionsOf } from '../render/risky-objects.ts';
import type { ReleaseCheckpoint } from '../spec/checkpoint.ts';
import type { OwnedObjects } from '../spec/request.ts';
import type { ResolvedRelease } from '../spec/resolved.ts';
import { releasesAtSteps } from '../steps/permissions.ts';
import { rulesToKeepData } from './data-rules.ts';
import { footprintOf, type RbacFootprint, rulesToManage } from './footprint.ts';

/** What a change delivers to one cluster, and what it may have to take back there. */
export interface ReleasePermissionsRequest {
  readonly cluster: FleetMember;
  readonly releases: readonly ResolvedRelease[];
  /** The default is the Secrets as they are now. */
  readonly secrets?: SecretReader;
  readonly checkpoint?: ReleaseCheckpoint;
  /** Releases that may be uninstalled, beside those in the checkpoint. */
  readonly uninstalls?: readonly ReleaseName[];
  readonly ownedObjects?: Pick<OwnedObjects, 'wanted' | 'inventory'>;
  readonly deleteData?: boolean;
}

interface ClusterRequest extends ReleasePermissionsRequest {
  readonly client: KubeClient;
  readonly catalog: Catalog;
  readonly signal: AbortSignal;
}

/** Helm keeps its records in Secrets, and Sluice follows those of all namespaces with one watch. */
const forRecords = allow([...readVerbs, 'create', 'update', 'delete'], 'secrets');

/** These rules let Sluice say why a workload is not ready, and know whether a custom kind reports readiness. */
const forHealth = [allow(['list'], 'pods'), allow(['get'], 'customresourcedefinitions.apiextensions.k8s.io')];

/** These optional rules let Sluice tell a dead node from a bad revision, and learn what only events and logs say. */
const forDiagnosis = [allow(['get', 'list'], 'nodes'), allow(['list'], 'events'), allow(['get'], 'pods/log')];

/** After a scale to zero, only an autoscaler that targets a workload tells that its size is not drift. */
const forAutoscalers = [
  allow(['list'], 'horizontalpodautoscalers.autoscaling'),
  allow(['list'], 'scaledobjects.keda.sh'),
];

/** A StatefulSet's broken pod has to be deleted before it is replaced, and a CronJob is judged by its Jobs. */
const forKinds = new Map([
  ['Deployment', forAutoscalers],
  ['StatefulSet', [...forAutoscalers, allow(['delete'], 'pods')]],
  ['CronJob', [allow(['list'], 'jobs.batch')]],
]);

function forKindsIn(footprints: readonly RbacFootprint[]): PolicyRule[] {
  const present = new Set(footprints.flatMap(({ kinds }) => kinds.map(({ kind }) => kind)));
  return [...forKinds].flatMap(([kind, rules]) => (present.has(kind) ? rules : []));
}

/** Helm 3 creates the release's namespace, and Helm 4 applies it. */
const forNamespace = (name: string): PolicyRule[] => [
  allow(['create'], 'namespaces'),
  allow(['get', 'patch'], 'namespaces', [name]),
];

const maxCachedRenderings = 500;

/** Works out the RBAC rules that a change's releases and objects need. Alike clusters share one run of helm. */
export class ReleasePermissions {
  readonly #context: ReconcilerContext;
  readonly #helm: HelmClient;
  readonly #rendered = new Map<string, Promise<RenderedFootprint>>();

  constructor(context: ReconcilerContext, helm: HelmClient) {
    this.#context = context;
    this.#helm = helm;
  }

  async rulesFor(request: ReleasePermissionsRequest, signal: AbortSignal): Promise<PolicyRule[]> {
    const kube = await this.#context.connections.of(request.cluster);
    const { client } = kube;
    const onCluster = { ...request, client, catalog: await readCatalog(client, signal), signal };
    const rules = [...forHealth];
    const footprints: RbacFootprint[] = [];
    const atSteps = await Promise.all(request.releases.map((each) => releasesAtSteps(each, request, { kube, signal })));
    for (const release of [...request.releases, ...atSteps.flat()]) {
      const { footprint, lookups } = await this.#render(release, onCluster);
      footprints.push(footprint, ...(await installedFootprints(release, onCluster)));
      rules.push(forRecords, ...forNamespace(release.namespace));
      for (const { apiVersion, kind } of lookups)
        rules.push(allow(['get', 'list'], resourceNameOf(onCluster.catalog, apiVersion, kind)));
    }
    const held = Object.keys(request.checkpoint?.releases ?? {}).map(parseReleaseKey);
    for (const release of [...(request.uninstalls ?? []), ...held]) {
      if (request.releases.some((wanted) => isSameRelease(wanted, release))) continue;
      footprints.push(...(await installedFootprints(release, onCluster)));
      rules.push(forRecords);
    }
    const manifests = request.ownedObjects?.wanted() ?? [];
    // The objects that were applied before may have to be pruned.
    const applied = (request.ownedObjects?.inventory ?? []).map(({ apiVersion, kind }) => ({ apiVersion, kind }));
    const ofManifests = footprintOf(manifests as RenderedObject[], 'default');
    footprints.push({ ...ofManifests, kinds: [...ofManifests.kinds, ...applied] });
    if (manifests.some(({ metadata }) => metadata.namespace)) rules.push(allow(['create'], 'namespaces'));
    rules.push(...rulesToKeepData(footprints));
    const optional = [...forDiagnosis, ...forKindsIn(footprints)];
    rules.push(...optional.map((rule) => ({ ...rule, isOptional: true })));
    return [...rules, ...(await rulesToManage(footprints, { ...onCluster, deleteData: request.deleteData ?? false }))];
  }

  async #render(release: ResolvedRelease, onCluster: ClusterRequest): Promise<RenderedFootprint> {
    const { cluster, client, catalog, signal, secrets: reader = this.#context.secrets } = onCluster;
    const { name, namespace } = release;
    const { chart, values, options, patches, runsTests, digest, secrets } = await desiredReleaseFor(
      release,
      cluster,
      reader,
    );
    const render = async (): Promise<RenderedFootprint> => {
      const files = decodeFileSet(await this.#context.content.get(chart.content));
      const version = awaitedVersion(files, catalog.version) ?? catalog.version;
      const flags = ['--include-crds', ...capabilityFlags({ ...catalog, version })];
      // helm renders tests only together with the other hooks.
      const disableHooks = options?.disableHooks && !runsTests;
      const input = { name, namespace, chart: files, values, patches, options: { ...options, disableHooks } };
      const offline = async (rendering: RenderInput) =>
        parseManifest(await this.#helm.template(rendering, signal, flags));
      const objects = await offline(input).catch(async (error) => {
        if (!(error instanceof HelmError)) throw error;
        return [
          ...(await offline(await onlyDefinitionsOf(input))),
          ...(await this.#helm.dryRun(input, client, signal)),
        ];
      });
      return { footprint: footprintOf(objects, namespace, { runsTests }), lookups: await lookupsOf(files) };
    };
    const key = digestOfJson([name, namespace, digest, runsTests, catalog.version, catalog.apis]);
    if (this.#rendered.size > maxCachedRenderings) this.#rendered.clear();
    const rendering = this.#rendered.get(key) ?? render();
    this.#rendered.set(key, rendering);
    return rendering.catch((error) => {
      this.#rendered.delete(key);
      signal.throwIfAborted();
      throw new Error(
        `release ${releaseKey(release)} does not render: ${redactSecretTexts(messageOf(error), secrets)}`,
      );
    });
  }
}

interface RenderedFootprint {
  readonly footprint: RbacFootprint;
  readonly lookups: readonly Pick<RenderedObject, 'apiVersion' | 'kind'>[];
}

/**
 * Returns the footprints of the deployed, the newest and an adopted version. An upgrade may have to delete their
 * objects, and a rollback to bring them back.
 */
async function installedFootprints(
  release: ReleaseName,
  { client, checkpoint, signal }: ClusterRequest,
): Promise<RbacFootprint[]> {
  // If the credential may not read records, the rule for records already reports that.
  const history = await readHistory(client, release, signal).catch((error) => {
    if (hasStatus(error, 403)) return [];
    throw error;
  });
  const deployed = history.findLast(({ status }) => status === 'deployed')?.version;
  const baseline = checkpoint?.releases[releaseKey(release)]?.baseline;
  return Promise.all(
    history
      .filter(({ version }) => [deployed, history.at(-1)?.version, baseline].includes(version))
      .map(async (version) =>
        footprintOf(objectsAndHooksOf(await readRecord(client, release, version, signal)), release.namespace),
      ),
  );
}
