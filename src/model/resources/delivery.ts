import { z } from 'zod';
import { failedContainerRecord } from '../kubernetes/failed-container.ts';
import { optionalReason, reason } from '../reporting/reason.ts';
import { generatedName } from '../values/digest.ts';
import { conditionFields } from './conditions.ts';
import { labelEdit, labelSnapshot } from './inputs.ts';
import { upgradePath } from './kubernetes-terms.ts';
import { newResource, type Resource, type ResourceType, type Stored, timestamp } from './resource.ts';
import { labelOfChange } from './rollout.ts';

const clusterLabel = 'sluice.dev/cluster';

export const labelOfCluster = (cluster: string) => ({ [clusterLabel]: cluster });

/** This revision number stands for what a cluster had before Sluice first changed it, such as an adopted release. */
export const baselineRevision = 0;

export const deliveryState = z.enum([
  'Waiting',
  'Working',
  'Stalled',
  'Unreachable',
  'Paused',
  'Disabled',
  'Skipped',
  'Failed',
  'RollingBack',
  'RolledBack',
  'Done',
]);
export type DeliveryState = z.infer<typeof deliveryState>;

const rolloutControls = z.strictObject({
  skip: z
    .strictObject({
      revision: z.int(),
      leaveOut: z
        .boolean()
        .optional()
        .describe('The cluster does not start before its stage has passed, even if it could.'),
    })
    .optional()
    .describe('That revision does not wait for this cluster, or count its failure.'),
  retries: z.int().min(0).optional().describe('Raise it to try again after a failure.'),
});

const spec = z.strictObject({
  change: z.string(),
  cluster: z.string(),
  ...rolloutControls.shape,
  redeliver: z.boolean().optional().describe('Raising retries delivers the revision again even if it was finished.'),
  completed: z.string().optional().describe('Ends the soak that status.work.soak names.'),
  approveRemoval: timestamp.optional().describe('Approves the removal whose status.removal.since is this time.'),
  edits: z
    .array(rolloutControls.extend({ revision: z.int() }))
    .optional()
    .describe('The skip and the retries for the rollout of each edit.'),
  labels: z
    .array(labelSnapshot)
    .optional()
    .describe("The cluster's labels and variables when revisions were made, oldest first."),
  labelEdits: z.array(labelEdit).optional().describe('How the labels and variables have been edited since.'),
});

/** What a cluster has been admitted to. It is stored before anything is done toward it. */
const target = z.object({
  revision: z.int(),
  pass: z.int().describe('The index of the phase.'),
  intent: z.enum(['Deliver', 'Withdraw', 'Restore']),
  attempt: z.int(),
  undoes: z.int().optional().describe('The revision that a Restore takes back.'),
});
export type DeliveryTarget = z.infer<typeof target>;

/** A part of the work on one cluster: a release, a pool, a batch or a wave. */
export const unit = z.object({
  name: z.string(),
  state: z.string(),
  version: z.string().optional(),
  message: z.string().optional(),
  parts: z
    .array(z.object({ name: z.string(), group: z.string(), state: z.string() }))
    .optional()
    .describe('The first hundred of its nodes or workloads, while they move.'),
});
export type Unit = z.infer<typeof unit>;

export const disruption = z.enum(['None', 'Workloads', 'Restarts', 'Nodes']);
export type Disruption = z.infer<typeof disruption>;

export const gateRecord = z.object({
  name: z.string(),
  question: z.string().describe('A digest of what the gate asks.'),
  result: z.enum(['Pending', 'Passed', 'Failed', 'Inconclusive']),
  message: z.string().optional(),
  checks: z.int(),
  passes: z.int().describe('The checks that have passed since the last failure.'),
  failures: z.int(),
  dueAt: timestamp,
  checkedAt: timestamp.optional(),
});
export type GateRecord = z.infer<typeof gateRecord>;

const work = z.object({
  progress: z.enum(['Underway', 'Stalled', 'Finished', 'Failed']),
  start: timestamp,
  end: timestamp.optional(),
  slot: z.boolean().describe("Whether the work counts toward the stage's maxConcurrency."),
  safePoint: z.boolean(),
  exempt: z
    .boolean()
    .optional()
    .describe('The work was admitted outside a window, to install what a new cluster lacks.'),
  returnsNow: z
    .boolean()
    .optional()
    .describe('An operator has asked for the withdrawn change back at once, so no window or exclusion holds the work.'),
  disruption: disruption.optional().describe('How the present step disrupts the cluster, whether or not it has begun.'),
  disrupting: z.boolean().optional().describe('That step has begun.'),
  restartsApiServer: z.boolean().optional().describe("That step may take the cluster's API server away for a time."),
  nodeLock: z.boolean().optional().describe("The work holds the cluster's node lock."),
  soaking: z.boolean().optional().describe('The cluster counts toward the soak although its work goes on.'),
  impact: z.enum(['Workloads', 'ControlPlanePatch', 'NodeUpgrade', 'MinorUpgrade']).optional(),
  kubernetes: upgradePath
    .extend({ from: z.string().describe("The control plane's version when the work began.") })
    .optional()
    .describe('How far an upgrade of Kubernetes has come.'),
  half: z
    .enum(['Between', 'Second'])
    .optional()
    .describe('The work has reached the barrier of its stage (Between), or has crossed it (Second).'),
  soak: z.string().optional().describe('The name of a soak within the work that is under way.'),
  soaksMs: z
    .number()
    .optional()
    .describe('How long all the soaks within the work were expected to take when it began.'),
  undoable: z.boolean().optional(),
  objects: z
    .boolean()
    .optional()
    .describe('The cluster has a finalize blocker: it is finished, but not ready for a phase that cannot be undone.'),
  health: z.enum(['Healthy', 'Unhealthy', 'Unknown']),
  drifted: z.boolean().optional().describe('Someone has changed what was delivered, which holds the soak.'),
  unproven: z
    .enum(['Idle', 'Scheduled'])
    .optional()
    .describe('Nothing has run the revision here. With `Scheduled`, something will do so by itself.'),
  gates: z.array(gateRecord).optional(),
  gating: z.enum(['Holding', 'Passing', 'Proven']).optional().describe('The combined result of the gates.'),
  lapse: z
    .object({ totalMs: z.number(), since: timestamp.optional(), last: timestamp })
    .optional()
    .describe('The time that the cluster has been unhealthy since it finished.'),
  refresh: z
    .enum(['Due', 'Failed'])
    .optional()
    .describe('Set while a finished revision is delivered again, to repair drift or for an Immediate Secret.'),
  digest: z.string().optional().describe('Identifies what the finished work has given the cluster.'),
  edit: z.int().optional().describe('The rollout of an edit that this work is for. Default the wanted revision.'),
});
export type DeliveryWork = z.infer<typeof work>;

const removal = z.object({
  since: timestamp,
  verdict: z.enum(['Allowed', 'Held']).optional().describe('A Held removal waits for approval.'),
});
export type Removal = z.infer<typeof removal>;

const precheck = z.object({
  revision: z.int(),
  state: z
    .enum(['Unfit', 'Fit', 'Announced', 'Cleared'])
    .describe('Cleared means that the cluster has been announced for long enough.'),
  why: reason.optional(),
  announced: z.object({ clears: timestamp, why: reason }).optional(),
});
export type PrecheckRecord = z.infer<typeof precheck>;
export type Announcement = NonNullable<PrecheckRecord['announced']>;

const failure = reason.extend({ revision: z.int(), attempt: z.int(), stays: z.boolean().optional() });

/** How far the cluster has come with the rollout of one edit. It has the edit while `wanted` is to deliver it. */
const editRecord = z.object({
  revision: z.int(),
  wanted: target.optional(),
  failure: failure.optional(),
  skipped: z.int().optional(),
});
export type EditRecord = z.infer<typeof editRecord>;

/** An object or a release that someone has changed outside Sluice. */
const drift = z.object({
  object: z.string(),
  how: z.string().describe('Whether it was deleted, or else which fields were edited and by which field manager.'),
});
export type Drift = z.infer<typeof drift>;

const status = z.object({
  ...conditionFields,
  state: deliveryState,
  ...optionalReason,
  stage: z.string().optional(),
  identity: z.string().optional().describe('The kube-system UID of the cluster that this status is about.'),
  vetting: precheck.optional().describe('The result of the precheck for a revision that the cluster has yet to begin.'),
  wanted: target.optional(),
  applied: z.int().optional().describe('The last revision that was finished here.'),
  lastGood: z.int().optional().describe('The revision that a rollback of the wanted one returns to.'),
  passed: z
    .object({ revision: z.int(), digest: z.string() })
    .optional()
    .describe('What the cluster last had that its stage had passed. A revision that gives the same needs no soak.'),
  work: work.optional(),
  note: reason.optional().describe("The latest report from the cluster's work."),
  failure: failure.optional(),
  failedContainers: z
    .array(failedContainerRecord)
    .optional()
    .describe('The containers behind the present trouble, or behind the failure that was rolled back.'),
  edits: z.array(editRecord).optional().describe('Edits of Secrets and labels, on top of the wanted revision.'),
  unavailableSince: timestamp.optional(),
  removal: removal
    .optional()
    .describe('Set while the labels of the cluster no longer match a revision that it was given.'),
  skipped: z.int().optional().describe('The revision that stopped waiting for it after skipUnavailableAfter.'),
  drift: z.array(drift).optional().describe('What has been changed outside Sluice, and is not undone yet.'),
  units: z.array(unit).optional(),
  checkpoint: z.unknown().optional().describe("The driver's own record. The engine stores it without reading it."),
});

export type DeliverySpec = z.infer<typeof spec>;
export type DeliveryStatus = z.infer<typeof status>;
export type Delivery = Stored<DeliverySpec, DeliveryStatus>;

/**
 * A Delivery is one change on one cluster. Its spec holds the controls for that cluster, and its status the progress.
 */
export const deliveryType: ResourceType<DeliverySpec, DeliveryStatus> = {
  kind: 'Delivery',
  plural: 'deliveries',
  shortNames: ['dlv'],
  columns: {
    Change: '.spec.change',
    Cluster: '.spec.cluster',
    State: '.status.state',
    Wanted: '.status.wanted.revision',
    Applied: '.status.applied',
    Reason: '.status.reason',
  },
  author: 'sluice',
  spec,
  status,
};

export function newDelivery(
  change: string,
  cluster: string,
  more?: Pick<DeliverySpec, 'labels'>,
): Resource<DeliverySpec> {
  const labels = { ...labelOfChange(change), ...labelOfCluster(cluster) };
  return newResource(deliveryType, { name: generatedName(change, cluster), labels }, { change, cluster, ...more });
}

/** How far work has come with the barrier of its stage. Before the barrier it has no such state. */
export type BarrierState = 'Reached' | 'Crossed';

/** A BarrierState is stored as `work.half`, under these names. */
export const storedBarrierState = { Reached: 'Between', Crossed: 'Second' } as const;

export const barrierStateOf = (work: DeliveryWork | undefined): BarrierState | undefined =>
  work?.half && (work.half === storedBarrierState.Reached ? 'Reached' : 'Crossed');

/** Returns whether drift was last seen on a cluster. Its `reason` may instead say what a newer revision waits for. */
export const hasDrift = (status: DeliveryStatus | undefined): boolean =>
  status?.reason === 'Drifted' || (status?.state === 'Waiting' && status.note?.reason === 'Drifted');
