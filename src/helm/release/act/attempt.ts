import { actOnManifests } from '../../../changes/addon/driver/act.ts';
import type { AddonAction, AddonCheckpoint, AddonRequest, AddonTools } from '../../../changes/addon/spec/types.ts';
import { RetriesExhausted } from '../../../kube/client/retrier.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { secretTextsIn } from '../../objects/spec/declared.ts';
import { isRejection, ObjectChanged, ObjectRejected } from '../../objects/write.ts';
import { HelmError } from '../../program/binary.ts';
import { redactSecretTexts, secretsToHide } from '../render/desired.ts';
import { droppedWebhookRemover } from './dropped-webhooks.ts';
import { actOnRelease, OwnershipConflict } from './helm/actions.ts';
import { blamingWebhook, reasonFor, retryPolicyOf } from './retries.ts';
import { shorten } from './shorten.ts';
import { deleteStuckPods } from './stuck-pods.ts';
import { waitOutTerminatingNamespace } from './terminating-namespace.ts';

export async function actOnAddon(
  request: AddonRequest,
  action: AddonAction,
  given: AddonTools,
): Promise<AddonCheckpoint | undefined> {
  const { checkpoint } = request;
  const kept = new Set(checkpoint?.effort?.kept);
  const secrets = await secretsIn(action, request);
  const hide = (text: string): string => redactSecretTexts(text, secrets);
  const shared = await given.context.connections.of(request.cluster);
  const direct = { ...given, kube: shared };
  const onWebhookFailure = droppedWebhookRemover({ request, action, tools: direct });
  const retries = retryPolicyOf(request, direct, { hide, onWebhookFailure });
  const kube = { ...shared, client: shared.client.withRetries(retries) };
  const tools = { ...given, kube, onKept: (description: string) => void kept.add(description) };
  if (action.verb === 'deletePods') return void (await deleteStuckPods(action.pods, tools));
  try {
    const objects = action.release
      ? await actOnRelease(request, action, tools)
      : await actOnManifests(request, action, tools);
    const effort = checkpoint?.effort && kept.size > 0 && { ...checkpoint.effort, kept: [...kept] };
    if (!checkpoint || !(objects || effort)) return undefined;
    return completed({ ...checkpoint, ...(objects && { objects }), ...(effort && { effort }) }, action);
  } catch (error) {
    if (await waitOutTerminatingNamespace(error, timeoutOf(request), tools)) return undefined;
    return checkpointAfter(await blamingWebhook(error, request, tools), action, { checkpoint, hide });
  }
}

/** Counts an attempt at manifests that was not interrupted. If several of those have no effect, the step fails. */
function completed(checkpoint: AddonCheckpoint, action: AddonAction): AddonCheckpoint {
  const { effort } = checkpoint;
  if (!effort || action.release) return checkpoint;
  return { ...checkpoint, effort: { ...effort, completedTries: (effort.completedTries ?? 0) + 1 } };
}

/** helm and the API server can refuse without leaving a record, so that goes into the checkpoint. Other errors are thrown on. */
function checkpointAfter(
  error: unknown,
  action: AddonAction,
  { checkpoint, hide }: { checkpoint: AddonCheckpoint | undefined; hide(text: string): string },
): AddonCheckpoint | undefined {
  if (error instanceof ObjectChanged) return checkpoint && completed(checkpoint, action);
  if (error instanceof HelmError && error.isLocked) return undefined;
  if (!checkpoint?.effort || action.verb === 'unlock') throw error;
  const { effort } = checkpoint;
  // A lost connection is thrown on, so that the cluster is probed.
  if (error instanceof RetriesExhausted && error.retryReason.cause !== 'Connection')
    return {
      ...checkpoint,
      effort: { ...effort, tries: effort.tries - 1, holdup: reasonFor(error.retryReason, hide) },
    };
  if (error instanceof OwnershipConflict) return { ...checkpoint, effort: { ...effort, obstacles: error.objects } };
  const isChartsFault = action.verb !== 'repair' && action.release && isRejection(error);
  if (!(error instanceof HelmError || error instanceof ObjectRejected || isChartsFault)) throw error;
  return {
    ...checkpoint,
    effort: { ...effort, error: shorten(hide(messageOf(error))) },
  };
}

async function secretsIn(action: AddonAction, request: AddonRequest): Promise<readonly string[]> {
  if (action.verb === 'apply') return action.objects.flatMap(({ desired }) => secretTextsIn(desired.manifest));
  return action.release ? secretsToHide(request, action.release) : [];
}
