import { InvalidInput } from '../../../model/reporting/errors.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import type { OutdatedReport } from '../../../operations/outdated/outdated.ts';
import { withBackend } from '../../backends/backend.ts';
import type { Handler } from '../../invocation.ts';
import { type Paint, plain, print, printFindings, table } from '../../output.ts';
import { missingState } from '../../runtime.ts';

export const outdatedHandler: Handler = async (invocation) => {
  const { args, options, io } = invocation;
  const missing = await missingState(invocation);
  if (missing) throw new InvalidInput(missing);
  const report = await withBackend(invocation, (backend) => backend.outdated({ addon: args[0] }), {
    runsPrograms: true,
  });
  await print(invocation, report, outdatedText);
  if (options.output === 'table') printFindings(io, report.findings);
  return report.findings.length > 0 ? 1 : 0;
};

function outdatedText({ charts, behind, findings }: OutdatedReport, paint: Paint): string {
  const section = (headings: string[], rows: string[][], ifNone: string): string =>
    rows.length > 0
      ? table([headings.map((name) => paint('dim', name)), ...rows.map((row) => row.map(plain))])
      : `${ifNone}\n`;
  return [
    section(
      ['ADDON', 'RELEASE', 'REQUESTED', 'CURRENT', 'WANTED', 'LATEST', 'FOLLOW'],
      charts.map((each) => [
        each.addon,
        each.release,
        each.chartVersion,
        each.current,
        each.wanted,
        each.latest,
        each.follow ?? '-',
      ]),
      findings.length > 0 ? 'No chart that could be checked has a newer version.' : 'No chart has a newer version.',
    ),
    section(
      ['ADDON', 'RELEASE', 'RUNNING', 'CURRENT', 'REASON', 'CLUSTERS BEHIND'],
      behind.map((each) => [
        each.addon,
        each.release,
        each.running,
        each.current,
        each.reason,
        listNames(each.clusters, each.clusters.length),
      ]),
      'No cluster is behind its addons.',
    ),
  ].join('\n');
}
