import { callApi } from '../../api/client.ts';
import type { ApiApproval, ApiControl, ApiRolloutOutcome } from '../../api/types.ts';
import { parseChangeId } from '../../lib/change-id.ts';
import { formatCount } from '../../lib/format.ts';

/** A ConfirmationInput holds what the user entered in the confirmation dialog. */
export interface ConfirmationInput {
  readonly reason?: string;
  readonly for?: string;
  readonly ignoreExclusions?: boolean;
  readonly now?: boolean;
  /** The keys of the outcomes that the user has left ticked, in a dialog with `choices`. */
  readonly chosen?: readonly string[];
}

/** What the server says that an action would do, or has done, to one rollout or cluster. */
export type Outcome = Pick<ApiRolloutOutcome, 'message' | 'warnings'> &
  Partial<ApiRolloutOutcome> & { readonly change?: string; readonly isFailure?: boolean };

export const keyOf = ({ change, scope, revision, stage }: Partial<ApiApproval>): string =>
  [change, scope, revision, stage].join();

export interface ControlAction {
  readonly label: string;
  /** The action's target, which screen readers add to the button's label. */
  readonly subject: string;
  /** The part of the target that the button shows too, where the page does not make it plain. */
  readonly shownSubject?: string;
  readonly question: string;
  readonly isPrimary?: boolean;
  readonly isDestructive?: boolean;
  readonly needsReason?: boolean;
  readonly extraField?: 'for' | 'ignoreExclusions' | 'now';
  /** Each outcome has a checkbox, and only the ticked ones are sent. */
  readonly hasChoices?: boolean;
  /** Sends the action. With `dryRun`, the server only says what it would do. */
  send(input: ConfirmationInput & { readonly dryRun?: boolean }): Promise<Outcome[]>;
}

type ActionText = Omit<ControlAction, 'subject' | 'send'>;

function actionTextOf({ control, change, scope, revision, stage, cluster, removals }: ApiControl): ActionText {
  const rollout = `revision ${revision} of ${change}${scope === 'all' ? '' : ` (${scope})`}`;
  const isDestructive = true;
  switch (control) {
    case 'approve':
      return removals
        ? { label: 'Approve removals', question: `Withdraw ${change} from the relabelled clusters?`, isDestructive }
        : { label: 'Approve', question: `Approve ${rollout} for stage ${stage}?`, isPrimary: true };
    case 'complete': {
      const place = cluster ? `on ${cluster}` : stage ? `in stage ${stage}` : 'before its next phase';
      return { label: 'End soak', question: `End the soak of ${rollout} ${place}?`, isDestructive };
    }
    case 'skip':
      return {
        label: 'Skip',
        shownSubject: cluster,
        question: `Let ${rollout} continue without ${cluster}?`,
        isDestructive,
      };
    case 'expedite':
      return {
        label: 'Expedite',
        question: `Expedite ${rollout}?`,
        isDestructive,
        needsReason: true,
        extraField: 'ignoreExclusions',
      };
    case 'cancel':
      return { label: 'Cancel rollout', question: `Cancel ${rollout}?`, isDestructive };
    case 'rollback':
      return { label: 'Roll back', question: `Roll back ${rollout}?`, isDestructive };
    case 'pause':
      return { label: 'Pause', question: `Pause ${rollout}?` };
    case 'resume':
      return { label: 'Resume', question: `Resume ${rollout}?`, isPrimary: true };
    case 'retry':
      return { label: 'Retry', question: `Retry ${rollout}${cluster ? ` on ${cluster}` : ''}?` };
  }
}

/**
 * Returns the action for a rollout's control. The request names the revision, so the server refuses the request if a
 * newer revision has opened since the page was drawn.
 */
export function actionFor(available: ApiControl): ControlAction {
  const { control, change, ...target } = available;
  const { scope, stage, cluster } = target;
  return {
    ...actionTextOf(available),
    subject: (control === 'skip'
      ? [cluster, 'for', change, scope !== 'all' && scope]
      : [change, scope !== 'all' && scope, stage, cluster]
    )
      .filter(Boolean)
      .join(' '),
    async send(input) {
      const request = { params: parseChangeId(change), body: { ...target, ...input } };
      const { rollouts } = await callApi(`POST /changes/:kind/:name/${control}`, request);
      return rollouts.map((outcome) => ({ change, ...outcome }));
    },
  };
}

/** Returns the action that approves these revisions, and no newer ones. */
export const approveSeveral = (awaited: readonly ApiApproval[]): ControlAction => ({
  label: 'Approve several',
  subject: '',
  question: `Approve ${formatCount(awaited.length, 'revision')}?`,
  hasChoices: true,
  async send({ chosen, ...input }) {
    const approvals = awaited.filter((each) => chosen?.includes(keyOf(each)) ?? true);
    const { approved, notApproved } = await callApi('POST /approvals', { body: { ...input, approvals } });
    return [...approved, ...notApproved.map((outcome) => ({ ...outcome, isFailure: true }))];
  },
});

export const pauseAll: ControlAction = {
  label: 'Pause everything',
  subject: '',
  question: 'Pause every change on every cluster?',
  isDestructive: true,
  send: async (body) => [await callApi('POST /pause', { body })],
};

export const resumeAll: ControlAction = {
  label: 'Resume everything',
  subject: '',
  question: 'Resume every change?',
  isPrimary: true,
  send: async (body) => [await callApi('POST /resume', { body })],
};

export const pauseCluster = (cluster: string): ControlAction => ({
  label: 'Pause',
  subject: cluster,
  question: `Pause ${cluster}?`,
  extraField: 'for',
  send: async (body) => [await callApi('POST /clusters/:cluster/pause', { params: { cluster }, body })],
});

export const resumeCluster = (cluster: string): ControlAction => ({
  label: 'Resume',
  subject: cluster,
  question: `Resume ${cluster}?`,
  isPrimary: true,
  send: async (body) => [await callApi('POST /clusters/:cluster/resume', { params: { cluster }, body })],
});

export const switchOff = (cluster: string, addon: string): ControlAction => ({
  label: 'Disable',
  subject: `addon/${addon}`,
  question: `Disable addon/${addon} on ${cluster}?`,
  isDestructive: true,
  send: async (body) => [
    await callApi('POST /clusters/:cluster/addons/:addon/disable', { params: { cluster, addon }, body }),
  ],
});

export const switchOn = (cluster: string, addon: string): ControlAction => ({
  label: 'Enable',
  subject: `addon/${addon}`,
  question: `Enable addon/${addon} on ${cluster}?`,
  extraField: 'now',
  send: async (body) => [
    await callApi('POST /clusters/:cluster/addons/:addon/enable', { params: { cluster, addon }, body }),
  ],
});

/** Returns the action for an addon that is enabled again, and still waits to be installed. */
export const restoreNow = (cluster: string, addon: string): ControlAction => ({
  label: 'Restore now',
  subject: `addon/${addon}`,
  question: `Restore addon/${addon} on ${cluster} now?`,
  needsReason: true,
  send: (input) => switchOn(cluster, addon).send({ ...input, now: true }),
});
