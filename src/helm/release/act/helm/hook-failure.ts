import type { ApiRequest } from '../../../../kube/client/repeated-writes.ts';
import type { KubeSession } from '../../../../kube/connections.ts';
import { judgeJob } from '../../../../kube/health/decide/jobs.ts';
import { judgePod, type PodWithStatus } from '../../../../kube/health/decide/pods.ts';
import { diagnoseJobOrPod } from '../../../../kube/health/diagnosis.ts';
import type { KubeObject } from '../../../../model/kubernetes/objects.ts';
import { isHook, parseManifest, type RenderedObject } from '../../../manifest.ts';
import { HelmError } from '../../../program/binary.ts';
import type { HelmOperation } from '../../../program/client.ts';
import type { RelayInterceptor } from '../../../relay/relay.ts';
import { failedHookOf, isTestHook } from '../../../storage/hooks.ts';
import { readHistory, readRecord } from '../../../storage/records.ts';
import { findLive, type OperationContext } from './cleanup.ts';

/**
 * Returns what keeps a hook's Job or Pod from succeeding. If its pods or events cannot be read, only its own status is
 * used.
 */
async function problemOf(live: KubeObject, session: KubeSession): Promise<string | undefined> {
  const { kind = '' } = live;
  if (kind !== 'Job' && kind !== 'Pod') return undefined;
  const verdict = kind === 'Job' ? judgeJob(live as Parameters<typeof judgeJob>[0]) : judgePod(live as PodWithStatus);
  const diagnosis = await diagnoseJobOrPod(kind, live, verdict, session).catch(() => ({ verdict }));
  return diagnosis.verdict.message;
}

/**
 * Runs helm. If it stops at a hook or a test, the error names that hook and what is wrong with its pod, of which helm
 * itself says no more than that it failed or timed out.
 */
export async function runAndExplainHooks(
  context: OperationContext,
  run: (operation: HelmOperation) => Promise<void>,
): Promise<void> {
  const { kube, operation } = context;
  const session = { kube, signal: operation.signal };
  // helm stamps its hooks with this machine's own clock.
  const since = Date.now();
  // With the policy hook-failed, the evidence is gone by the time helm ends.
  const whenDeleted = new Map<string, string | undefined>();
  const spares: HelmOperation['spares'] = async (path, live) => {
    if (isHook(live as RenderedObject))
      whenDeleted.set(`${live.kind} ${live.metadata.name}`, await problemOf(live, session));
    return (await operation.spares?.(path, live)) ?? false;
  };
  // An uninstall deletes the record, and with it the note of which post-delete hook ran last.
  let lastHook: RenderedObject | undefined;
  const intercept: RelayInterceptor = (request, upstream) => {
    lastHook = postDeleteHookIn(request) ?? lastHook;
    return operation.intercept ? operation.intercept(request, upstream) : upstream.send(request);
  };
  try {
    await run({ ...operation, spares, intercept });
  } catch (error) {
    if (!(error instanceof HelmError) || error.isLocked || error.isOwnershipConflict) throw error;
    const isAfterDeletion = /^uninstallation completed with 1 error\(s\): (?!uninstall: Failed to purge)/.test(
      error.message,
    );
    const failed =
      isAfterDeletion && lastHook
        ? { object: lastHook, noun: 'post-delete hook' }
        : await recordedFailure(context, since);
    if (!failed) throw error;
    throw new HelmError(`${await describe(failed, context, whenDeleted)}. helm says: ${error.message}`);
  }
}

function postDeleteHookIn({ method, body }: ApiRequest): RenderedObject | undefined {
  if ((method !== 'POST' && method !== 'PATCH') || !body?.includes('post-delete')) return undefined;
  return parseManifest(String(body)).find(({ metadata }) =>
    metadata.annotations?.['helm.sh/hook']?.includes('post-delete'),
  );
}

interface FailedHook {
  readonly object: RenderedObject;
  readonly noun: string;
}

async function recordedFailure(
  { kube, release, operation }: OperationContext,
  since: number,
): Promise<FailedHook | undefined> {
  const { signal } = operation;
  const latest = (await readHistory(kube.client, release, signal)).at(-1);
  const record = latest && (await readRecord(kube.client, release, latest, signal));
  const hook = record && failedHookOf(record, since);
  const [object] = parseManifest(hook?.manifest ?? '');
  return hook && object && { object, noun: isTestHook(hook) ? 'test' : 'hook' };
}

async function describe(
  { object, noun }: FailedHook,
  context: OperationContext,
  whenDeleted: ReadonlyMap<string, string | undefined>,
): Promise<string> {
  const title = `${object.kind} ${object.metadata.name}`;
  const found = await findLive(object, context).catch(() => undefined);
  const isDeleted = !found || found.live.metadata.deletionTimestamp;
  const session = { kube: context.kube, signal: context.operation.signal };
  const problem = isDeleted ? whenDeleted.get(title) : await problemOf(found.live, session);
  const subject = `The ${noun} ${title} did not succeed`;
  return problem ? `${subject}: ${problem.replace(/\.$/, '')}` : subject;
}
