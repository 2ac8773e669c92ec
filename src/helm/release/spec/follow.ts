import valid from 'semver/functions/valid.js';
import { z } from 'zod';
import { duration } from '../../../model/values/duration.ts';

export const isRange = (chartVersion: string): boolean => valid(chartVersion) === null;

export const follow = z
  .strictObject({
    minAge: duration.optional().describe('How long a version must have been out. Default 0s.'),
  })
  .describe('Make a revision when a range of this chart has a newer version. Editing this makes no revision.');

interface Following {
  readonly follow?: unknown;
  readonly chartVersion?: string;
  readonly overrides?: readonly { readonly chartVersion?: string }[];
}

export function followsARange(chart: Following, context: z.RefinementCtx): void {
  const hasRange = [chart, ...(chart.overrides ?? [])].some(
    ({ chartVersion }) => chartVersion && isRange(chartVersion),
  );
  if (!chart.follow || hasRange) return;
  const message = chart.chartVersion
    ? `needs a range in chartVersion, such as ^${chart.chartVersion}; to stay at ${chart.chartVersion}, remove follow`
    : 'needs a chart from a repository, with a range in chartVersion';
  context.addIssue({ code: 'custom', path: ['follow'], message });
}
