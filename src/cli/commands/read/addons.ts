import { withBackend } from '../../backends/backend.ts';
import type { Handler } from '../../invocation.ts';
import { print, printFindings } from '../../output.ts';
import { clusterAddonsText, matrixText } from './addons-view.ts';

export const addonsHandler: Handler<{ fleet?: string }> = async (invocation) => {
  const { args, options, io } = invocation;
  const [cluster] = args;
  const report = await withBackend(invocation, (backend) => backend.addons({ cluster, fleet: options.fleet }));
  await print(invocation, report, (_, paint) =>
    cluster === undefined ? matrixText(report, paint, Date.now()) : clusterAddonsText(report, cluster, paint),
  );
  if (options.output === 'table') printFindings(io, report.findings);
};
