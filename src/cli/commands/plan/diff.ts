import { InvalidInput } from '../../../model/reporting/errors.ts';
import type { DiffRequest } from '../../../operations/plan/diff.ts';
import { withBackend } from '../../backends/backend.ts';
import type { Handler } from '../../invocation.ts';
import { missingState } from '../../runtime.ts';
import { printReview } from './print.ts';
import { reviewOfDiff } from './review.ts';

export const diffHandler: Handler<Omit<DiffRequest, 'change'>> = async (invocation) => {
  const [change = ''] = invocation.args;
  const { from, to, cluster, full } = invocation.options;
  const missing = await missingState(invocation);
  if (missing) throw new InvalidInput(missing);
  const request = { change, from, to, cluster, full };
  const report = await withBackend(invocation, (backend) => backend.diff(request), { runsPrograms: true });
  await printReview(invocation, 'diff', report, reviewOfDiff);
};
