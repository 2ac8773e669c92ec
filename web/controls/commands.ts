import { call } from '../api/client.ts';
import { type Offer, partsOf } from '../api/types.ts';

/** What a dialog has asked for. */
export interface Answers {
  readonly reason?: string;
  readonly for?: string;
  readonly ignoreExclusions?: boolean;
}

export interface Confirmation {
  readonly question: string;
  readonly consequence: string;
  readonly isDestructive?: boolean;
  readonly needsReason?: boolean;
  readonly alsoAsks?: 'for' | 'ignoreExclusions';
}

export interface Command {
  readonly label: string;
  /** What it is sent to, for whoever cannot see where its button is. */
  readonly subject: string;
  readonly isPrimary?: boolean;
  /** Without one, it is sent at once. */
  readonly confirmation?: Confirmation;
  /** Resolves to what the server says of it. */
  send(answers: Answers): Promise<string>;
}

type Wording = Pick<Command, 'label' | 'isPrimary' | 'confirmation'>;

/** Without a place, it is the soak between two passes. */
const endOfSoak = (rollout: string, place: string | undefined): Confirmation => ({
  question: `End the soak of ${rollout} ${place ?? 'before its next pass'}?`,
  consequence: place
    ? 'The rest of the soak is not waited for, and what follows it may begin at once.'
    : 'The next pass may begin at once. Once one that finalizes has begun, there is no rollback.',
  isDestructive: true,
});

function wordingOf({ control, change, scope, revision, stage, cluster, removals }: Offer): Wording {
  const rollout = `revision ${revision} of ${change}${scope === 'all' ? '' : ` (${scope})`}`;
  const asks = (label: string, confirmation: Confirmation): Wording => ({ label, confirmation });
  switch (control) {
    case 'approve':
      return removals
        ? asks('Approve removals', {
            question: `Take ${change} off the relabelled clusters?`,
            consequence: 'It is withdrawn from every cluster that its selector no longer matches.',
            isDestructive: true,
          })
        : {
            ...asks('Approve', {
              question: `Approve ${rollout} for ${stage}?`,
              consequence: 'The stage opens once those before it have passed. The approval is for this revision only.',
            }),
            isPrimary: true,
          };
    case 'complete':
      return asks('End soak', endOfSoak(rollout, cluster ? `on ${cluster}` : stage && `in ${stage}`));
    case 'skip':
      return asks('Skip', {
        question: `Let ${rollout} go on without ${cluster}?`,
        consequence: 'Its stage no longer waits for it, and does not count its failure.',
        isDestructive: true,
      });
    case 'expedite':
      return asks('Expedite', {
        question: `Expedite ${rollout}?`,
        consequence: 'It no longer waits for maintenance windows. Its approvals and gates stay.',
        isDestructive: true,
        needsReason: true,
        alsoAsks: 'ignoreExclusions',
      });
    case 'cancel':
      return asks('Cancel rollout', {
        question: `Cancel ${rollout}?`,
        consequence: 'No further cluster is given it. Clusters keep what they have.',
        isDestructive: true,
      });
    case 'rollback':
      return asks('Roll back', {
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

/** It names its revision, so that the server refuses it if another has come since the page was drawn. */
export function commandOf(offer: Offer): Command {
  const { control, change, ...aim } = offer;
  return {
    ...wordingOf(offer),
    subject: [change, aim.scope !== 'all' && aim.scope, aim.stage, aim.cluster].filter(Boolean).join(' '),
    async send(answers) {
      const request = { params: partsOf(change), body: { ...aim, ...answers } };
      const { rollouts } = await call(`POST /changes/:kind/:name/${control}`, request);
      return `${change}: ${rollouts.map(({ message }) => message).join(' ')}`;
    },
  };
}

export const pauseAll: Command = {
  label: 'Pause everything',
  subject: '',
  confirmation: {
    question: 'Pause every change on every cluster?',
    consequence: 'No new write goes to any cluster, and no stage moves, until someone resumes.',
    isDestructive: true,
  },
  send: async (body) => (await call('POST /pause', { body })).message,
};

export const resumeAll: Command = {
  label: 'Resume everything',
  subject: '',
  isPrimary: true,
  confirmation: {
    question: 'Resume every change?',
    consequence: 'Rollouts and clusters that were paused by name stay so.',
  },
  send: async (body) => (await call('POST /resume', { body })).message,
};

export const pauseCluster = (cluster: string): Command => ({
  label: 'Pause',
  subject: cluster,
  confirmation: {
    question: `Pause ${cluster}?`,
    consequence: 'No new write goes to it. It holds its stages open until it is resumed or skipped.',
    alsoAsks: 'for',
  },
  send: async (body) => (await call('POST /clusters/:cluster/pause', { params: { cluster }, body })).message,
});

export const resumeCluster = (cluster: string): Command => ({
  label: 'Resume',
  subject: cluster,
  isPrimary: true,
  confirmation: {
    question: `Resume ${cluster}?`,
    consequence: 'It catches up with what its stages have passed, and drift is repaired where an addon asks for that.',
  },
  send: async (body) => (await call('POST /clusters/:cluster/resume', { params: { cluster }, body })).message,
});

export const switchOff = (cluster: string, addon: string): Command => ({
  label: 'Switch off',
  subject: `addon/${addon}`,
  confirmation: {
    question: `Switch addon/${addon} off on ${cluster}?`,
    consequence: 'It is withdrawn from this cluster at once, whatever its window.',
    isDestructive: true,
  },
  send: async (body) =>
    (await call('POST /clusters/:cluster/addons/:addon/disable', { params: { cluster, addon }, body })).message,
});

export const switchOn = (cluster: string, addon: string): Command => ({
  label: 'Switch on',
  subject: `addon/${addon}`,
  send: async (body) =>
    (await call('POST /clusters/:cluster/addons/:addon/enable', { params: { cluster, addon }, body })).message,
});
