import type { Inputs } from '../../load/files.ts';
import type { ApplyRequest } from '../../operations/apply/apply.ts';
import type { Invocation } from '../invocation.ts';

export interface FileOptions {
  readonly filename?: string[];
  readonly recursive?: boolean;
  readonly set?: string;
  readonly prune?: boolean;
  readonly reason?: string;
}

export function inputsOf({ io, options }: Invocation<FileOptions>): Inputs {
  return { paths: options.filename ?? [], recursive: options.recursive, stdin: io.stdin, env: io.env };
}

export function applyRequestOf(invocation: Invocation<FileOptions>): ApplyRequest {
  const { set, prune, reason } = invocation.options;
  return { inputs: inputsOf(invocation), set, prune, reason };
}
