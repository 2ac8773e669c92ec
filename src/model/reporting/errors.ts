/** One thing wrong with what the user gave, and where. */
export interface Problem {
  message: string;
  file?: string;
  line?: number;
  /** The resource, such as `Addon/policy`. */
  object?: string;
  /** The field, such as `spec.stages[0].soak`. */
  field?: string;
  /** The same field as a list of keys, from which a client that has the file can find the line. */
  path?: (string | number)[];
}

export function formatProblem({ file, line, object, field, message }: Problem): string {
  const place = line === undefined ? file : `${file}:${line}`;
  return [place, object, field, message].filter(Boolean).join(': ');
}

export interface HintOptions extends ErrorOptions {
  /** Advice on commands and flags, which is appended to the message. It begins with its own punctuation. */
  readonly hint?: string;
}

/** An error for users. Its `brief` is the message without the hint, for those who are not at a command line. */
export class UserError extends Error {
  readonly brief: string | undefined;

  constructor(message = '', { hint, ...options }: HintOptions = {}) {
    super(message + (hint ?? ''), options);
    this.brief = hint ? message : undefined;
  }
}

/** The request itself is wrong, and nothing was changed. */
export class InvalidInput extends UserError {
  readonly problems: readonly Problem[];

  constructor(problems: string | readonly Problem[], options?: HintOptions) {
    const list = typeof problems === 'string' ? [{ message: problems }] : problems;
    super(list.map(formatProblem).join('\n'), options);
    this.problems = typeof problems === 'string' ? [{ message: this.message }] : list;
  }
}

/** What the request names does not exist. */
export class NotFound extends InvalidInput {}

/** The request is well formed, but the present state does not allow it. Nothing was changed. */
export class Refused extends UserError {}

/** The caller's role does not allow the request. Nothing was changed. */
export class Forbidden extends Refused {}

/** The request needs something that its caller may not see or use. This says nothing about the change. */
export class Withheld extends Refused {}

/** A cluster did not answer, or did not let Sluice in. This says nothing about the change being rolled out. */
export class Unreachable extends Error {}

/** Sluice's account in a cluster lacks a rule. This too says nothing about the change. */
export class MissingPermission extends Error {}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
