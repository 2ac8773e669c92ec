import type { ReactNode } from 'react';

const ring = <circle cx="8" cy="8" r="6" />;

/** Each appearance has its own shape, so that colour is never the only difference between two of them. */
export const appearances = {
  done: {
    tone: 'success',
    states: [
      'Done',
      'Healthy',
      'Ready',
      'Passed',
      'Passing',
      'Proven',
      'Deployed',
      'Applied',
      'Moved',
      'Reachable',
      'Live',
    ],
    shape: (
      <>
        <circle className="solid" cx="8" cy="8" r="6" />
        <path className="cutout" d="m5.3 8.2 1.9 1.9 3.5-4" />
      </>
    ),
  },
  working: {
    tone: 'progress',
    states: [
      'Working',
      'Progressing',
      'Changing',
      'Provisioning',
      'Draining',
      'Deleting',
      'Rolling',
      'Restarting',
      'Moving',
    ],
    shape: (
      <>
        {ring}
        <path className="solid" d="M8 5a3 3 0 0 1 0 6z" />
      </>
    ),
  },
  soaking: {
    tone: 'progress',
    states: ['Soaking', 'BatchSoak', 'FinalSoak'],
    shape: <path d="M4 2.25h8M4 13.75h8M5 2.5C5 7 11 9 11 13.5M11 2.5C11 7 5 9 5 13.5" />,
  },
  waiting: {
    tone: 'neutral',
    states: ['Waiting', 'Pending', 'Connecting'],
    shape: <circle cx="8" cy="8" r="6" strokeDasharray="1.7 3.01" />,
  },
  approval: {
    tone: 'warning',
    states: ['AwaitingApproval', 'RemovalAwaitingApproval', 'AwaitingRestart', 'AwaitingUpgrade'],
    shape: <path className="solid" d="m8 1.75 6.25 6.25L8 14.25 1.75 8z" />,
  },
  warning: {
    tone: 'warning',
    states: [
      'Stalled',
      'Blocked',
      'Drifted',
      'Incomplete',
      'Behind',
      'DiffersFromGit',
      'NotProven',
      'AccountProblem',
      'NoOwner',
      'Holding',
      'Inconclusive',
      'Quarantined',
      'Interrupted',
      'NotReady',
      'Warning',
      'Stale',
    ],
    shape: (
      <>
        <path className="solid" d="m8 2.25 6.25 11H1.75z" />
        <path className="cutout" d="M8 6.25v2.75M8 11.4v.1" />
      </>
    ),
  },
  failed: {
    tone: 'danger',
    states: ['Failed', 'Failing', 'SourceFailing', 'Halted', 'Unhealthy', 'Missing', 'Blocker', 'Error'],
    shape: (
      <>
        <path className="solid" d="M5.5 2h5L14 5.5v5L10.5 14h-5L2 10.5v-5z" />
        <path className="cutout" d="m5.9 5.9 4.2 4.2m0-4.2-4.2 4.2" />
      </>
    ),
  },
  unreachable: {
    tone: 'danger',
    states: ['Unreachable', 'NotDriven'],
    shape: (
      <>
        {ring}
        <path d="m3.9 12.1 8.2-8.2" />
      </>
    ),
  },
  rollback: {
    tone: 'warning',
    states: ['RollingBack', 'RolledBack', 'Returning', 'Evacuating', 'Discarding'],
    shape: <path d="M5.5 2.5 2.5 5.5l3 3M3 5.5h6.5a4 4 0 0 1 0 8H6" />,
  },
  paused: {
    tone: 'paused',
    states: ['Paused', 'AllPaused', 'LongPause', 'Cordoned'],
    shape: <path className="solid" d="M4.5 3.5H6v9H4.5zM10 3.5h1.5v9H10z" />,
  },
  expedited: {
    tone: 'warning',
    states: ['Expedited'],
    shape: <path d="m3 3.5 4.5 4.5L3 12.5M8.5 3.5 13 8l-4.5 4.5" />,
  },
  off: {
    tone: 'neutral',
    states: ['Disabled', 'Skipped', 'Cancelled', 'Superseded', 'Drained', 'NotStarted'],
    shape: (
      <>
        {ring}
        <path d="M5.5 8h5" />
      </>
    ),
  },
  other: { tone: 'neutral', states: [], shape: <circle cx="8" cy="8" r="3" /> },
} satisfies Record<string, { tone: string; states: string[]; shape: ReactNode }>;

type Appearance = keyof typeof appearances;

const appearanceByState = new Map(
  Object.entries(appearances).flatMap(([appearance, { states }]) =>
    states.map((state) => [state.toLowerCase(), appearance as Appearance]),
  ),
);

/** Returns a state's appearance. A state that is not listed here gets a neutral icon. */
export const appearanceOf = (state: string): Appearance => appearanceByState.get(state.toLowerCase()) ?? 'other';

export const toneOf = (state: string): string => appearances[appearanceOf(state)].tone;
