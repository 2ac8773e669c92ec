import type { AddonsReport } from '../../../changes/addon/operations/report.ts';
import { withBackend } from '../../backends/backend.ts';
import type { Handler } from '../../invocation.ts';
import { print, printFindings } from '../../output.ts';
import { clusterAddonsText, matrixText } from './addons-view.ts';

function onlyBehind(report: AddonsReport): AddonsReport {
  const addons = Object.entries(report.addons).flatMap(([name, addon]) => {
    const cells = Object.entries(addon.clusters).filter(([, { behind }]) => behind);
    return cells.length > 0 ? [[name, { ...addon, clusters: Object.fromEntries(cells) }] as const] : [];
  });
  const clusters = report.clusters.filter((name) => addons.some(([, addon]) => Object.hasOwn(addon.clusters, name)));
  return { ...report, clusters, addons: Object.fromEntries(addons) };
}

export const addonsHandler: Handler<{ fleet?: string; behind?: boolean }> = async (invocation) => {
  const { args, options, io } = invocation;
  const [cluster] = args;
  const whole = await withBackend(invocation, (backend) => backend.addons({ cluster, fleet: options.fleet }));
  const report = options.behind ? onlyBehind(whole) : whole;
  await print(invocation, report, (_, paint) => {
    if (options.behind && report.clusters.length === 0)
      return `${cluster ? `${cluster} is not` : 'No cluster is'} behind.\n`;
    return cluster === undefined ? matrixText(report, paint, Date.now()) : clusterAddonsText(report, cluster, paint);
  });
  if (options.output === 'table') printFindings(io, report.findings);
};
