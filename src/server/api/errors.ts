import { z } from 'zod';
import { Forbidden, InvalidInput, NotFound, Refused, Unreachable, UserError } from '../../model/reporting/errors.ts';
import { Conflict } from '../../store/contract.ts';

export const statusOfCode = {
  InvalidInput: 400,
  Unauthenticated: 401,
  Forbidden: 403,
  NotFound: 404,
  Refused: 409,
  TooLarge: 413,
  TooManyRequests: 429,
  Internal: 500,
  Unavailable: 503,
} as const;
type Code = keyof typeof statusOfCode;

const problem = z.object({
  message: z.string(),
  object: z.string().optional(),
  field: z.string().optional(),
  path: z.array(z.union([z.string(), z.int()])).optional(),
});

export const failure = z.object({
  code: z.enum(Object.keys(statusOfCode) as Code[]),
  message: z.string(),
  brief: z.string().optional().describe('The message without its advice on commands and flags, if it has any.'),
  problems: z.array(problem).optional(),
});
export type Failure = z.infer<typeof failure>;

/** An error that carries its own API code. */
export class HttpError extends Error {
  readonly code: Code;
  readonly problems: Failure['problems'];

  constructor(code: Code, message: string, problems?: Failure['problems']) {
    super(message);
    this.problems = problems;
    this.code = code;
  }
}

/** The first match counts, so a subclass comes before its base. */
const codes = [
  [NotFound, 'NotFound'],
  [InvalidInput, 'InvalidInput'],
  [Forbidden, 'Forbidden'],
  [Refused, 'Refused'],
  [Conflict, 'Refused'],
  [Unreachable, 'Unavailable'],
] as const;

export function expectedFailure(error: Error): Failure | undefined {
  const { message } = error;
  if (error instanceof HttpError) return { code: error.code, message, problems: error.problems };
  const code = codes.find(([type]) => error instanceof type)?.[1];
  const brief = error instanceof UserError ? error.brief : undefined;
  return code && { code, message, brief, problems: error instanceof InvalidInput ? [...error.problems] : undefined };
}

/** Returns the answer for an error. An unexpected error may quote anything, so its message goes only to the log. */
export function failureOf(error: Error & { statusCode?: number }, bodyLimit: number): Failure {
  const expected = expectedFailure(error);
  if (expected) return expected;
  const { message, statusCode = 500 } = error;
  const isFastifys = 'code' in error && String(error.code).startsWith('FST_') && statusCode < 500;
  if (!isFastifys) return { code: 'Internal', message: 'the server had an internal error; see its log for the cause' };
  if (statusCode === 413) return { code: 'TooLarge', message: `the body may have at most ${bodyLimit / 1024} KiB` };
  return { code: 'InvalidInput', message: statusCode === 415 ? 'the body must be application/json' : message };
}
