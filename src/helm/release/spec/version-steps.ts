// The versions that a release with `maxVersionStep` goes through. They are stored in a revision, so the fields cannot be
// renamed.

import { z } from 'zod';

export const maxVersionStep = z
  .enum(['Minor', 'Major'])
  .describe(
    'No cluster skips a minor or a major version of the chart: it goes through each, and must be healthy there.',
  );
export type MaxVersionStep = z.infer<typeof maxVersionStep>;

/** A revision stores at most this many steps of one release. */
export const mostVersionSteps = 30;

/** A version of another minor or major that a release has been sent to, and at which it has yet to be seen healthy. */
export interface StartedStep {
  readonly version: string;
  readonly isDowngrade?: boolean;
}
