import { callApi } from '../../api/client.ts';
import type { ApiControl } from '../../api/types.ts';
import { parseChangeId } from '../../lib/change-id.ts';

/** A ConfirmationInput holds what the user entered in the confirmation dialog. */
export interface ConfirmationInput {
  readonly reason?: string;
  readonly for?: string;
  readonly ignoreExclusions?: boolean;
}

export interface Confirmation {
  readonly question: string;
  readonly consequence: string;
  readonly isDestructive?: boolean;
  readonly needsReason?: boolean;
  readonly extraField?: 'for' | 'ignoreExclusions';
}

export interface ControlAction {
  readonly label: string;
  /** The action's target, which screen readers add to the button's label. */
  readonly subject: string;
  readonly isPrimary?: boolean;
  /** The dialog to show first. An action without a confirmation is sent at once. */
  readonly confirmation?: Confirmation;
  /** Sends the action, and resolves to the server's message about the result. */
  send(input: ConfirmationInput): Promise<string>;
}

type ActionText = Pick<ControlAction, 'label' | 'isPrimary' | 'confirmation'>;

/** Returns the confirmation for ending a soak. Without a `place`, the soak is the one between two phases. */
const endSoakConfirmation = (rollout: string, place: string | undefined): Confirmation => ({
  question: `End the soak of ${rollout} ${place ?? 'before its next pass'}?`,
  consequence: place
    ? 'The rest of the soak is not waited for, and what follows it may begin at once.'
    : 'The next pass may begin at once. Once one that finalizes has begun, there is no rollback.',
  isDestructive: true,
});

function actionTextOf({ control, change, scope, revision, stage, cluster, removals }: ApiControl): ActionText {
  const rollout = `revision ${revision} of ${change}${scope === 'all' ? '' : ` (${scope})`}`;
  const withConfirmation = (label: string, confirmation: Confirmation): ActionText => ({ label, confirmation });
  switch (control) {
    case 'approve':
      return removals
        ? withConfirmation('Approve removals', {
            question: `Take ${change} off the relabelled clusters?`,
            consequence: 'It is withdrawn from every cluster that its selector no longer matches.',
            isDestructive: true,
          })
        : {
            ...withConfirmation('Approve', {
              question: `Approve ${rollout} for ${stage}?`,
              consequence: 'The stage opens once those before it have passed. The approval is for this revision only.',
            }),
            isPrimary: true,
          };
    case 'complete':
      return withConfirmation(
        'End soak',
        endSoakConfirmation(rollout, cluster ? `on ${cluster}` : stage && `in ${stage}`),
      );
    case 'skip':
      return withConfirmation('Skip', {
        question: `Let ${rollout} go on without ${cluster}?`,
        consequence: 'Its stage no longer waits for it, and does not count its failure.',
        isDestructive: true,
      });
    case 'expedite':
      return withConfirmation('Expedite', {
        question: `Expedite ${rollout}?`,
        consequence: 'It no longer waits for maintenance windows. Its approvals and gates stay.',
        isDestructive: true,
        needsReason: true,
        extraField: 'ignoreExclusions',
      });
    case 'cancel':
      return withConfirmation('Cancel rollout', {
        question: `Cancel ${rollout}?`,
        consequence: 'No further cluster is given it. Clusters keep what they have.',
        isDestructive: true,
      });
    case 'rollback':
      return withConfirmation('Roll back', {
        question: `Roll back ${rollout}?`,
        consequence:
          'Its clusters go back to what they had before, last stage first, with no soak, approval or window. Of an upgrade, only what is under way goes back.',
        isDestructive: true,
      });
    case 'pause':
      return { label: 'Pause' };
    case 'resume':
      return { label: 'Resume', isPrimary: true };
    case 'retry':
      return { label: 'Retry' };
  }
}

/**
 * Returns the action for a rollout's control. The request names the revision, so the server refuses the request if a
 * newer revision has opened since the page was drawn.
 */
export function actionFor(available: ApiControl): ControlAction {
  const { control, change, ...target } = available;
  return {
    ...actionTextOf(available),
    subject: [change, target.scope !== 'all' && target.scope, target.stage, target.cluster].filter(Boolean).join(' '),
    async send(input) {
      const request = { params: parseChangeId(change), body: { ...target, ...input } };
      const { rollouts } = await callApi(`POST /changes/:kind/:name/${control}`, request);
      return `${change}: ${rollouts.map(({ message }) => message).join(' ')}`;
    },
  };
}

export const pauseAll: ControlAction = {
  label: 'Pause everything',
  subject: '',
  confirmation: {
    question: 'Pause every change on every cluster?',
    consequence: 'No new write goes to any cluster, and no stage moves, until someone resumes.',
    isDestructive: true,
  },
  send: async (body) => (await callApi('POST /pause', { body })).message,
};

export const resumeAll: ControlAction = {
  label: 'Resume everything',
  subject: '',
  isPrimary: true,
  confirmation: {
    question: 'Resume every change?',
    consequence: 'Rollouts and clusters that were paused by name stay so.',
  },
  send: async (body) => (await callApi('POST /resume', { body })).message,
};

export const pauseCluster = (cluster: string): ControlAction => ({
  label: 'Pause',
  subject: cluster,
  confirmation: {
    question: `Pause ${cluster}?`,
    consequence: 'No new write goes to it. It holds its stages open until it is resumed or skipped.',
    extraField: 'for',
  },
  send: async (body) => (await callApi('POST /clusters/:cluster/pause', { params: { cluster }, body })).message,
});

export const resumeCluster = (cluster: string): ControlAction => ({
  label: 'Resume',
  subject: cluster,
  isPrimary: true,
  confirmation: {
    question: `Resume ${cluster}?`,
    consequence: 'It catches up with what its stages have passed, and drift is repaired where an addon asks for that.',
  },
  send: async (body) => (await callApi('POST /clusters/:cluster/resume', { params: { cluster }, body })).message,
});

export const switchOff = (cluster: string, addon: string): ControlAction => ({
  label: 'Switch off',
  subject: `addon/${addon}`,
  confirmation: {
    question: `Switch addon/${addon} off on ${cluster}?`,
    consequence: 'It is withdrawn from this cluster at once, whatever its window.',
    isDestructive: true,
  },
  send: async (body) =>
    (await callApi('POST /clusters/:cluster/addons/:addon/disable', { params: { cluster, addon }, body })).message,
});

export const switchOn = (cluster: string, addon: string): ControlAction => ({
  label: 'Switch on',
  subject: `addon/${addon}`,
  send: async (body) =>
    (await callApi('POST /clusters/:cluster/addons/:addon/enable', { params: { cluster, addon }, body })).message,
});
