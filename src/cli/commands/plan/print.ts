import type { Invocation } from '../../invocation.ts';
import { painterFor, print } from '../../output.ts';
import { reviewMarkdown } from './markdown.ts';
import type { Review } from './review.ts';
import { findingsText, reviewText } from './text.ts';

/** Prints a report in the format that was asked for. If it goes into a file, the Blockers also go to standard error. */
export async function printReview<Report>(
  invocation: Invocation<{ readonly full?: boolean }>,
  command: 'plan' | 'diff',
  report: Report,
  reviewOf: (report: Report, options: { full?: boolean }) => Review,
): Promise<void> {
  const { io, options } = invocation;
  const { output, full } = options;
  if (output !== 'table' && output !== 'markdown') return print(invocation, report, String);
  // A comment has no room for whole lists of names, so there `full` only unfolds the diffs.
  const review = reviewOf(report, { full: full && output === 'table' });
  if (output === 'markdown') return void io.stdout.write(reviewMarkdown(review, { command, full }));
  io.stdout.write(reviewText(review, painterFor(io.stdout, io.env), { full }));
  const blockers = review.findings.filter(({ severity }) => severity === 'Blocker');
  if (!io.stdout.isTTY) io.stderr.write(findingsText(blockers, painterFor(io.stderr, io.env)));
}
