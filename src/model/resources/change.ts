import { z } from 'zod';
import { selector } from '../expressions/selector.ts';
import { optionalReason } from '../reporting/reason.ts';
import { parseDuration, positiveDuration } from '../values/duration.ts';
import { mode } from './cluster.ts';
import { conditionFields } from './conditions.ts';
import { gateReferences, gates } from './gate.ts';
import {
  dnsLabel,
  type Reference,
  type Resource,
  referenceTo,
  resourceName,
  type Stored,
  timestamp,
} from './resource.ts';
import { rolloutState } from './rollout.ts';
import { sequenceSpec } from './sequence.ts';

/** This finalizer keeps a deleted change in the store until it has been withdrawn from its clusters. */
export const withdrawalFinalizer = 'sluice.dev/withdrawal';

/** This annotation names what a change was converted from, such as `ClusterProfile/policy`. */
export const convertedAnnotation = 'sluice.dev/converted-from';

/** This annotation holds the digest of a revision that `apply` has resolved, so that nothing is fetched twice. */
export const resolvedAnnotation = 'sluice.dev/frozen';

/** The name of a change of the same kind, or `kind/name` for one of any kind. */
const changeName = z
  .string()
  .regex(/^([a-z]+\/)?[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$/, 'must be a name such as policy or addon/policy');

const failurePolicy = z.enum(['RollBackCluster', 'RollBackAll', 'Halt']);
export type FailurePolicy = z.infer<typeof failurePolicy>;

/** The `acknowledge` field. Each kind of change narrows `code` to the Blockers that it can go on after. */
export const acknowledgeField = <Code extends z.ZodType<string>>(code: Code) =>
  z
    .array(code)
    .optional()
    .describe('The codes of blockers that you accept. They then only warn, for later revisions too.');

/** The fields that every kind of change has. All but `clusterSelector` say how it travels, and make no revision. */
export const changeSpec = z.strictObject({
  clusterSelector: selector.describe('The clusters that get the change. {} means every cluster.'),
  sequence: resourceName
    .optional()
    .describe('The Sequence to follow. Without one, all clusters are in a single stage, named "all".'),
  promoteThrough: dnsLabel.optional().describe('The last stage that the change may reach. By default it reaches all.'),
  onFailure: failurePolicy
    .optional()
    .describe(
      'What to roll back after a failure: the failed clusters, all clusters or nothing. Default RollBackCluster.',
    ),
  onNewRevision: z
    .enum(['Supersede', 'Queue'])
    .optional()
    .describe('Whether a new revision replaces the rollout under way, or waits for it. Default Supersede.'),
  timeout: positiveDuration
    .optional()
    .describe(
      'How long a cluster may go without progress toward health, or be unhealthy during a soak. For charts, it also limits each Helm hook. Default 5m.',
    ),
  gates: gates.optional().describe("Gates for every stage, in addition to the stage's own."),
  mode: mode.optional(),
  dependsOn: z
    .array(changeName)
    .optional()
    .describe('Changes that must be done and healthy on a cluster before this one starts there.'),
  after: z
    .array(changeName)
    .optional()
    .describe(
      'Changes that must pass their last stage, or the one in their promoteThrough, before a revision of this one starts.',
    ),
  acknowledge: acknowledgeField(z.string()),
});
export type ChangeSpec = z.infer<typeof changeSpec>;

export const changeReferences = (spec: ChangeSpec): Reference[] => [
  ...referenceTo('Sequence', spec.sequence, ['sequence']),
  ...gateReferences(spec.gates, ['gates']),
];

export const timeoutOf = ({ spec }: { spec: ChangeSpec }): number => parseDuration(spec.timeout ?? '5m');

export const changeStatus = z.object({
  ...conditionFields,
  revision: z.int().optional(),
  state: rolloutState.optional(),
  lastSequence: sequenceSpec
    .optional()
    .describe('The stages that the withdrawal follows if the Sequence is deleted together with the change.'),
  firstSeen: z
    .record(z.string(), timestamp)
    .optional()
    .describe('When Sluice first saw each followed version for which the repository gives no time.'),
  ...optionalReason,
  stages: z.array(
    z.object({ scope: z.string(), name: z.string(), passed: z.int().optional(), candidate: z.int().optional() }),
  ),
});
export const changeColumns = {
  Sequence: '.spec.sequence',
  Revision: '.status.revision',
  State: '.status.state',
  Reason: '.status.reason',
};

export type ChangeStatus = z.infer<typeof changeStatus>;
export type Change<Spec extends ChangeSpec = ChangeSpec> = Stored<Spec, ChangeStatus>;

/** The name by which commands, Rollouts and Deliveries refer to a change, such as `addon/policy`. */
export type ChangeId = string;

export const changeId = (prefix: string, change: Resource): ChangeId => `${prefix}/${change.metadata.name}`;
