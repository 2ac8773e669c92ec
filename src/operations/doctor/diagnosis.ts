import type { Code } from '../../model/reporting/codes.ts';
import type { Finding } from '../../model/reporting/reason.ts';

/** One result of `sluice doctor`. A check that passed is an Info, and all others have a fix. */
export interface Diagnosis extends Finding {
  readonly fix?: string;
}

export const passedCheck = (code: Code, message: string): Diagnosis => ({ severity: 'Info', code, message });
