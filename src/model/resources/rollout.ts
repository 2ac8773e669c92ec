import { z } from 'zod';
import { selector } from '../expressions/selector.ts';
import { optionalReason } from '../reporting/reason.ts';
import { sourceCommit } from '../values/commit.ts';
import { generatedName } from '../values/digest.ts';
import { duration } from '../values/duration.ts';
import type { Labels } from '../values/labels.ts';
import { conditionFields } from './conditions.ts';
import { describeKeys, inputUse, secretPins } from './inputs.ts';
import { kubernetesTerms } from './kubernetes-terms.ts';
import { type ResourceType, type Stored, timestamp } from './resource.ts';

/**
 * Returns the label on a change's Rollouts and Deliveries. A change's id is no valid label value, so a name is
 * generated.
 */
export const labelOfChange = (change: string): Labels => ({ 'sluice.dev/change': generatedName(change) });

export const rolloutState = z.enum([
  'Pending',
  'Progressing',
  'Paused',
  'Halted',
  'RollingBack',
  'RolledBack',
  'Cancelled',
  'Superseded',
  'Done',
]);
export type RolloutState = z.infer<typeof rolloutState>;

export const stageState = z.enum([
  'Pending',
  'AwaitingApproval',
  'Progressing',
  'Soaking',
  'Blocked',
  'Halted',
  'Done',
]);
export type StageState = z.infer<typeof stageState>;

/** One thing that a revision delivers, such as a version of a chart. */
const artifact = z.strictObject({ kind: z.string(), name: z.string().optional(), version: z.string().optional() });
export type Artifact = z.infer<typeof artifact>;

export const describeArtifact = ({ kind, name, version }: Artifact): string =>
  name && version ? `${name}-${version}` : [kind, name, version].filter(Boolean).join(' ');

const revision = z.strictObject({
  change: z.string(),
  revision: z.int().min(1),
  scope: z.string(),
  fingerprint: z.string().describe('A digest of what the user asked to be delivered, and to whom.'),
  summary: z.string(),
  changed: z
    .string()
    .optional()
    .describe('What differs from the revision before, in one line. It is set only if both have the same summary.'),
  commit: sourceCommit.optional(),
  artifacts: z.array(artifact).optional().describe('The charts, versions and other things that the revision delivers.'),
  kubernetes: kubernetesTerms.optional().describe('The versions of Kubernetes that it needs, or upgrades to.'),
  content: z.string().optional().describe('The digest of the resolved content. A withdrawal or an edit has none.'),
  clusterSelector: selector.optional().describe('A withdrawal has none, and so selects no cluster.'),
  followed: z
    .boolean()
    .optional()
    .describe('Sluice made the revision by itself, for a version that the change follows.'),
  uses: z.array(inputUse).optional().describe('The Secrets and labels that its content reads.'),
  secrets: secretPins.optional().describe('For each NAME/KEY, the version of the Secret that it delivers.'),
  edit: z
    .strictObject({
      labels: z.array(z.string()).describe('The labels that were edited. Their values are in the Deliveries.'),
      vars: z.array(z.string()).optional().describe('The variables that were edited, likewise.'),
      supersedes: z.array(z.int()).describe('The unfinished edits of the same inputs, which this one includes.'),
    })
    .optional()
    .describe('It delivers edited Secrets, labels or variables, and each cluster keeps the content that it has.'),
});

const controls = z.strictObject({
  paused: z
    .boolean()
    .optional()
    .describe('Start no more clusters, stop the soak, and stop work at its next safe point.'),
  cancelled: z.boolean().optional().describe('End the rollout. Clusters keep what they have.'),
  approved: z.array(z.string()).optional().describe('Stages that a person has approved.'),
  completed: z
    .array(z.strictObject({ stage: z.string(), pass: z.string(), force: z.boolean().optional() }))
    .optional()
    .describe('Stages whose soak was ended early; with force, without waiting for their clusters.'),
  retries: z.int().min(0).optional().describe('Raise it to try the failed clusters again.'),
  expedite: z
    .strictObject({
      reason: z.string().min(1),
      ignoreExclusions: z.boolean().optional(),
      soak: duration.optional().describe('No stage soaks for longer than this.'),
      from: z.string().optional().describe('The stages before this one pass at once, and catch up beside it.'),
    })
    .optional()
    .describe('This revision does not wait for maintenance windows. Its approvals and gates stay.'),
  rollback: z
    .strictObject({ to: z.int().min(1).optional() })
    .optional()
    .describe("Take this revision back: to the one in `to`, or else to each cluster's last good revision."),
  again: z.boolean().optional().describe('What this revision delivers goes out once more, as a new revision.'),
});
export type RolloutControls = z.infer<typeof controls>;
export const rolloutControlFields: readonly string[] = Object.keys(controls.shape);

const spec = revision.extend(controls.shape);
export type RolloutSpec = z.infer<typeof spec>;

export const soak = z.object({
  start: timestamp,
  elapsedMs: z.number(),
  observedAt: timestamp.optional().describe('Health has held since this time, which elapsedMs does not include yet.'),
  end: timestamp.optional().describe('The soak has elapsed, and each cluster is being read once more.'),
});
export type Soak = z.infer<typeof soak>;

/** The progress of one stage in one phase. */
const stageRecord = z.object({
  name: z.string(),
  pass: z.string().describe('The name of the phase.'),
  state: stageState,
  start: timestamp.optional(),
  end: timestamp.optional(),
  soak: soak.optional(),
  unasked: z
    .boolean()
    .optional()
    .describe('The stage had no cluster, and opened without its approval. A cluster that joins needs that approval.'),
  ...optionalReason,
});
export type StageRecord = z.infer<typeof stageRecord>;

const halt = z.object({
  stage: z.string(),
  failed: z.int().describe('The most clusters seen failed. Removing a failed cluster does not lift the halt.'),
  retries: z.int().describe('spec.retries at the time; a higher one lifts the halt.'),
  rollBackAll: z.boolean(),
  calledOff: z.boolean().optional().describe('Nothing failed. The halt is lifted with the deferral or the rollback.'),
});
export type Halt = z.infer<typeof halt>;

const degradation = z.object({
  start: timestamp,
  report: z
    .object({
      time: timestamp,
      count: z.int(),
      clusters: z.array(z.string()).describe('The first few of them.'),
      message: z.string().optional().describe('What is wrong with the first.'),
    })
    .optional()
    .describe('What receivers of notifications were last told.'),
  clearSince: timestamp.optional().describe('No cluster has been degraded since this time.'),
  end: timestamp.optional(),
});
export type Degradation = z.infer<typeof degradation>;

export const failedClusters = z.object({
  count: z.int(),
  first: z
    .array(z.object({ cluster: z.string(), stage: z.string(), message: z.string() }))
    .describe('The first few of them.'),
});
export type FailedClusters = z.infer<typeof failedClusters>;

const ending = z.object({
  time: timestamp,
  stages: z.array(
    z.object({
      name: z.string(),
      pass: z.string(),
      counts: z.record(z.string(), z.int()).describe("The stage's clusters, by state."),
    }),
  ),
  failed: failedClusters.optional().describe('The clusters on which the revision had failed.'),
});
export type Ending = z.infer<typeof ending>;

const status = z.object({
  ...conditionFields,
  state: rolloutState,
  ...optionalReason,
  stages: z.array(stageRecord),
  halt: halt.optional(),
  degradation: degradation
    .optional()
    .describe('The last period in which clusters were failed or unhealthy at this revision, after their stage passed.'),
  ending: ending.optional().describe('How the clusters stood when the rollout ended, or was replaced.'),
  noticeGiven: timestamp.optional().describe('When the notice period began.'),
  aside: z.boolean().optional().describe('The rollout is inactive: its scope is withheld, or has no cluster.'),
});
export type RolloutStatus = z.infer<typeof status>;
export type Rollout = Stored<RolloutSpec, RolloutStatus>;

/** A Rollout is one revision of a change in one scope. Its spec holds the revision and its controls. */
export const rolloutType: ResourceType<RolloutSpec, RolloutStatus> = {
  kind: 'Rollout',
  plural: 'rollouts',
  shortNames: ['sro'],
  columns: {
    Change: '.spec.change',
    Revision: '.spec.revision',
    Scope: '.spec.scope',
    State: '.status.state',
    Reason: '.status.reason',
    Content: '.spec.summary',
  },
  author: 'sluice',
  spec,
  status,
};

export const rolloutName = ({ change, revision, scope }: Pick<RolloutSpec, 'change' | 'revision' | 'scope'>): string =>
  generatedName(change, revision, scope);

/** Says what a revision delivers, and what was edited if the revision before has the same summary. */
export const describeContent = ({ summary, changed }: Pick<RolloutSpec, 'summary' | 'changed'>): string =>
  changed ? `${summary} (${changed})` : summary;

export const isEdit = ({ spec }: Rollout): boolean => spec.edit !== undefined;

/** Names each Secret key, label and variable that an edit changes. */
export const inputsEditedBy = ({ spec: { secrets = {}, edit } }: Rollout): string[] => [
  ...Object.keys(secrets).map((key) => `secret ${key}`),
  ...describeKeys(edit),
];

/** Returns those of the edits, which come oldest first, that have an input which no later one has edited again. */
export const notEditedSince = (edits: readonly Rollout[]): Rollout[] =>
  edits.filter((edit, index) => {
    const editedSince = edits.slice(index + 1).flatMap(inputsEditedBy);
    return inputsEditedBy(edit).some((each) => !editedSince.includes(each));
  });

export const isWithdrawal = (rollout: Rollout): boolean => rollout.spec.content === undefined && !isEdit(rollout);

/** Returns a scope's name, or undefined for the single scope of a change that has no others. */
export const namedScope = (scope: string): string | undefined => (scope === 'all' ? undefined : scope);

/** Returns the words that follow a rollout's name in a sentence, such as ` in retail`. */
export const inScope = (scope: string): string => (namedScope(scope) ? ` in ${scope}` : '');
