import type { Programs } from '../programs/install.ts';

/** What the supervisor is given, as its only argument. */
export interface SandboxPlan {
  readonly stateDirectory: string;
  readonly clusters: readonly string[];
  readonly programs: Programs;
  readonly nodeQuota?: number;
  /** End with the process that started it, instead of going on in the background. */
  readonly attached: boolean;
}

/** What it tells the process that started it. */
export type SupervisorMessage =
  { type: 'progress'; step: string } | { type: 'ready' } | { type: 'failed'; message: string };

/**
 * How to reach it later. A connection that sends `stopToken` shuts the sandbox down, and is closed when that is
 * done. Asking the supervisor, instead of signalling a recorded process id, cannot hit a process that reuses the id.
 */
export interface SupervisorRecord {
  readonly pid: number;
  readonly port: number;
  /** What it says first on every connection. */
  readonly greeting: string;
  readonly stopToken: string;
}
