import type { KubeSession } from '../../../../kube/connections.ts';
import { isDefinitionKind } from '../../../../kube/crds/definition.ts';
import { readCatalog } from '../../../../kube/discovery/catalog.ts';
import { parseManifest, type RenderedObject } from '../../../manifest.ts';
import { observeObject, toObservedObject } from '../../../objects/read.ts';
import { type ObjectName, objectNameOf } from '../../../objects/spec/manifest.ts';
import {
  appliedByLabel,
  appliedByValueOf,
  manifestManager,
  noReleaseMarks,
  ownerMarksOf,
} from '../../../objects/spec/marks.ts';
import { refersTo } from '../../../objects/spec/names.ts';
import { applyObject, transferObject } from '../../../objects/write.ts';
import { HelmError } from '../../../program/binary.ts';
import {
  capabilityFlags,
  type HelmOperation,
  isUnreadableRecordError,
  type RenderInput,
} from '../../../program/client.ts';
import type { ReleaseName } from '../../../spec/release-name.ts';
import { releaseKey } from '../../../spec/release-name.ts';
import { hasRun } from '../../../storage/hooks.ts';
import { keepCrdVersions } from '../../../storage/kept-crds.ts';
import { recordLeftovers } from '../../../storage/leftovers.ts';
import { type ReleaseVersion, readHistory, readRecord, unlock } from '../../../storage/records.ts';
import { repairRemovedApis } from '../../../storage/removed-apis.ts';
import { applyCrds, migrateCrdObjects, partitionCrdsByOwner } from '../../data-loss/crds.ts';
import { isReleaseInstalled, isUninstalled, wasNeverDeployed, writeLabel } from '../../decide/versions.ts';
import { expectedObjectsIn } from '../../observe/expected.ts';
import { obstaclesTo } from '../../observe/obstacles.ts';
import { renderInputOf } from '../../render/desired.ts';
import { onHelmError } from '../../render/risky-objects.ts';
import type { ActionServices, ClusterServices } from '../../services.ts';
import type { ReleaseAction } from '../../spec/actions.ts';
import type { ObservedRelease } from '../../spec/observation.ts';
import { isRollback, type ReleaseRequest } from '../../spec/request.ts';
import { withHistoryForSteps } from '../../steps/available.ts';
import { adoptAsFirstRevision, adoptObject } from '../../takeover/adopt.ts';
import { moveFluxHistory } from '../../takeover/flux-history.ts';
import { successorTestOf } from '../successors.ts';
import { clearHooks, type OperationContext, prepareToInstallAgain } from './cleanup.ts';
import { runAndExplainHooks } from './hook-failure.ts';
import { withDataHooksKept } from './kept-hooks.ts';
import { helmWrites } from './write-interceptor.ts';

/** helm refused to write over these objects, and did nothing. */
export class OwnershipConflict extends Error {
  readonly objects: readonly ObjectName[];

  constructor(objects: readonly ObjectName[]) {
    super('objects of the chart exist already');
    this.objects = objects;
  }
}

export async function actOnRelease(
  request: ReleaseRequest,
  action: ReleaseAction,
  services: ActionServices,
): Promise<void> {
  const { helm, kube, signal } = services;
  const { client } = kube;
  const { release } = action;
  const { latest } = release;
  const operation: HelmOperation = {
    client,
    timeoutMs: request.settings.timeoutMs,
    deleteData: request.settings.deleteData ?? false,
    spares: sparedObjectsOf(request, release, services),
    onKept: services.onKept,
    intercept: helmWrites(request, release, services),
    serverSide: latest?.serverSide ?? true,
    signal,
  };
  const { onFailedContainers } = request;
  const context = { kube, release, operation: withDataHooksKept(operation), onFailedContainers };
  switch (action.verb) {
    case 'unlock':
      return unlock(client, { ...release, ...action.pending }, action.status, signal);
    case 'rollback':
      return rollback({ ...action, options: withHistoryForSteps(request, release, action.options) }, context, services);
    case 'uninstall':
      return uninstall(action, context, services);
    case 'upgrade':
      return upgrade(request, action, context, services);
    case 'adopt':
      return adoptAsFirstRevision(request, action, operation, services);
    case 'moveHistory':
      return moveFluxHistory(release, services);
    case 'test':
      await prepareRecord(latest, 'test', context);
      return runAndExplainHooks(context, (watched) => helm.test(release, watched));
    case 'repair':
      if (latest) await repairRemovedApis(client, release, latest, signal);
      for (const expected of expectedObjectsIn(
        latest && (await readRecord(client, release, latest, signal)),
        release,
        request,
      )) {
        const { apiVersion } = expected.manifest;
        const seen = action.objects.find(({ object }) => refersTo(objectNameOf(expected.manifest), object));
        if (seen) await applyObject({ ...seen, object: { ...seen.object, apiVersion } }, expected, undefined, services);
      }
  }
}

/** Makes a version's record readable for helm, and clears the way for the hooks that the operation will run from it. */
async function prepareRecord(
  version: ReleaseVersion | undefined,
  operation: 'rollback' | 'delete' | 'test' | undefined,
  context: OperationContext,
): Promise<ReleaseVersion | undefined> {
  const { client, signal } = context.operation;
  const repaired = version && (await repairRemovedApis(client, context.release, version, signal));
  if (!repaired || !operation) return repaired;
  const hooks = (await readRecord(client, context.release, repaired, signal))?.hooks ?? [];
  await clearHooks(
    hooks.filter(({ events }) => events?.some((event) => event.endsWith(operation))),
    context,
  );
  return repaired;
}

async function rollback(
  { release, to, options }: ReleaseAction & { verb: 'rollback' },
  context: OperationContext,
  { helm, kube, signal }: ClusterServices,
): Promise<void> {
  const listed = release.history.find(({ version }) => version === to);
  const target = await prepareRecord(listed, options?.disableHooks ? undefined : 'rollback', context);
  if (target) await keepCrdVersions(kube.client, release, target, signal);
  const latest = release.latest?.version === to ? undefined : await prepareRecord(release.latest, undefined, context);
  if (latest) await recordLeftovers(kube, release, { earlier: to, latest }, signal);
  await runAndExplainHooks(context, (watched) => helm.rollback({ ...release, options }, to, watched)).catch(
    async (error) => {
      throw await withRecordedCause(error, context);
    },
  );
}

/** When helm cannot clean up after a failed rollback, it reports only that. The cause is in the version's record. */
async function withRecordedCause(
  error: unknown,
  { kube, release, operation: { signal } }: OperationContext,
): Promise<unknown> {
  if (!(error instanceof HelmError && error.message.includes('an error occurred while cleaning up resources')))
    return error;
  const latest = (await readHistory(kube.client, release, signal)).at(-1);
  const record = latest?.status === 'failed' ? await readRecord(kube.client, release, latest, signal) : undefined;
  const cause = record?.info.description;
  return cause ? new HelmError(cause.replaceAll(/\s+/g, ' ')) : error;
}

async function uninstall(
  { release, options }: ReleaseAction & { verb: 'uninstall' },
  context: OperationContext,
  { helm, kube, signal }: ClusterServices,
): Promise<void> {
  // A retry after a failed post-delete hook finds nothing left to uninstall.
  if (isUninstalled(release)) return;
  const latest = await prepareRecord(release.latest, options?.disableHooks ? undefined : 'delete', context);
  const deployed = release.history.slice(0, -1).findLast(({ status }) => status === 'deployed');
  const earlier = (await prepareRecord(deployed, undefined, context))?.version;
  if (latest && earlier) await recordLeftovers(kube, release, { earlier, latest }, signal);
  await runAndExplainHooks(context, (watched) => helm.uninstall({ ...release, options }, watched));
}

async function upgrade(
  request: ReleaseRequest,
  action: ReleaseAction & { verb: 'upgrade' },
  context: OperationContext,
  services: ClusterServices,
): Promise<void> {
  const { release, desired, mark, takes = [] } = action;
  const options = withHistoryForSteps(request, release, desired.options);
  const rendering = await renderInputOf(release, { ...desired, options }, services.context.content);
  const { definitions, templated } = await services.riskyObjects.of(
    { ...release, isUpgrade: isReleaseInstalled(release) },
    desired,
    services,
  );
  // helm finds the objects in its way only after the CRDs are written, and those may be another tool's just as well.
  if (!release.latest && takes.length === 0 && (await existsAlready(definitions[0], services))) {
    const obstacles = await findObstacles(rendering, services).catch(onHelmError(async () => []));
    if (obstacles.length > 0) throw new OwnershipConflict(obstacles);
  }
  for (const each of takes) await adoptObject(each, release, services);
  // An older CRD could drop fields or versions that stored objects use, so a rollback leaves CRDs as they are.
  if (!isRollback(request))
    await applyCrds(release, (await partitionCrdsByOwner(request, release, definitions, services)).writable, services);
  await migrateCrdObjects(await withoutObstacles(release, templated.filter(isDefinitionKind), services), services);
  await writeVersion(release, { rendering, labels: { [writeLabel]: mark } }, context, services).catch(async (error) => {
    const obstacles =
      error instanceof HelmError && error.isOwnershipConflict ? await findObstacles(rendering, services) : [];
    throw obstacles.length > 0 ? new OwnershipConflict(obstacles) : error;
  });
}

async function writeVersion(
  release: ObservedRelease,
  { rendering, labels }: { rendering: RenderInput; labels: Record<string, string> },
  context: OperationContext,
  { helm, kube, signal }: ClusterServices,
): Promise<void> {
  const { latest, history } = release;
  // After a rollback, the version whose hook failed is no longer the latest.
  const failed = history.findLast(({ status }) => status === 'failed');
  const failedRecord = failed && (await readRecord(kube.client, release, failed, signal));
  if (!rendering.options?.disableHooks) await clearHooks(failedRecord?.hooks?.filter(hasRun) ?? [], context);
  if (wasNeverDeployed(release)) {
    const next = parseManifest((await helm.dryRunInstall(rendering, context.operation)).manifest ?? '');
    const serverSide = context.operation.serverSide && rendering.options?.serverSideApply !== false;
    await prepareToInstallAgain({ failed: parseManifest(failedRecord?.manifest ?? ''), next, serverSide }, context);
    return runAndExplainHooks(context, (watched) => helm.installAgain(rendering, labels, watched));
  }
  const run = () => runAndExplainHooks(context, (watched) => helm.upgrade(rendering, labels, watched));
  // helm refuses a record with a removed API before it writes anything, so other upgrades are spared the check.
  await run().catch(async (error) => {
    if (!isUnreadableRecordError(error)) throw error;
    await prepareRecord(history.findLast(({ status }) => status === 'deployed') ?? latest, undefined, context);
    return run();
  });
}

const existsAlready = async (object: RenderedObject | undefined, session: KubeSession): Promise<boolean> =>
  object !== undefined && (await observeObject(objectNameOf(object), undefined, session)).found !== undefined;

/** Leaves out the objects over which helm will refuse to write. */
async function withoutObstacles(
  release: ReleaseName,
  objects: readonly RenderedObject[],
  session: KubeSession,
): Promise<RenderedObject[]> {
  const obstacles = await obstaclesTo(release, objects, session);
  return objects.filter((each) => !obstacles.some(({ object }) => refersTo(objectNameOf(each), object)));
}

/**
 * Returns every object in the chart's way. helm names only the first, and looking for them beforehand would cost every
 * upgrade another run of helm.
 */
async function findObstacles(rendering: RenderInput, services: ClusterServices): Promise<ObjectName[]> {
  const { kube, helm, signal } = services;
  const rendered = await helm.template(rendering, signal, capabilityFlags(await readCatalog(kube.client, signal)));
  return (await obstaclesTo(rendering, parseManifest(rendered), services)).map(({ object }) => object);
}

/**
 * Returns the test for the objects that helm must not delete although its record lists them: one that has become
 * another's, that was adopted, or that another change waits for. The last gets `appliedByLabel` in place of helm's
 * marks, which leaves it free to take.
 */
function sparedObjectsOf(
  request: ReleaseRequest,
  release: ReleaseName,
  services: ClusterServices,
): HelmOperation['spares'] {
  const hasSuccessor = successorTestOf(request, services);
  return async (path, live) => {
    if (request.keeps?.(path, live)) return true;
    const marks = ownerMarksOf(live);
    if (!marks.release) return marks.appliedBy !== undefined;
    if (releaseKey(marks.release) !== releaseKey(release)) return true;
    const object = objectNameOf(live as RenderedObject);
    if (!(await hasSuccessor(object))) return marks.isAdopted && request.settings.onWithdraw !== 'Uninstall';
    const tags = {
      ...noReleaseMarks,
      labels: { ...noReleaseMarks.labels, [appliedByLabel]: appliedByValueOf(request.change) },
    };
    await transferObject(
      await toObservedObject({ object }, live, undefined, services),
      tags,
      manifestManager,
      services,
    );
    return true;
  };
}
