import { createInterface } from 'node:readline/promises';
import { Readable } from 'node:stream';
import { Refused } from '../model/reporting/errors.ts';
import type { Invocation } from './invocation.ts';

/**
 * Asks for confirmation if a person is at a terminal and has not given --yes. Unless the answer is yes, it throws
 * Refused with `otherwise`, which says what then stays as it is.
 */
export async function confirm(
  { io: { stdin, stderr, signal }, options }: Invocation<{ yes?: boolean }>,
  question: string,
  otherwise: string,
): Promise<void> {
  if (options.yes || options.output !== 'table') return;
  if (!(stdin instanceof Readable && 'isTTY' in stdin && stderr.isTTY)) return;
  const prompt = createInterface({ input: stdin, output: stderr, terminal: false });
  const answer = await prompt.question(`${question} [y/N] `, { signal }).finally(() => prompt.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new Refused(`not confirmed, so ${otherwise}`);
}
