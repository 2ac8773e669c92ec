import { messageOf, Withheld } from '../../../model/reporting/errors.ts';
import { digestOfJson, sameJson } from '../../../model/values/digest.ts';
import type { FileSet } from '../../../system/files/file-set.ts';
import type { ReconcilerContext } from '../context.ts';
import type { HelmChartSpec } from '../spec/chart.ts';
import { describeGitChart, type GitChart, gitChartPayloadOf } from '../spec/git-chart.ts';

/** Identifies a chart in Git. A revision keeps the chart of an earlier one with the same digest, even if a tag moves. */
export const gitChartDigestOf = (git: GitChart): string => digestOfJson(gitChartPayloadOf(git));

/** A viewer's plan could otherwise send a stored login to any address, or contact any address that the server can. */
function requireStoredRepository(
  { url, secretRef }: GitChart,
  { stored }: Required<ReconcilerContext>['sealed'],
): void {
  const known = stored
    .flatMap(({ spec }): HelmChartSpec[] => Object(spec).helmCharts ?? [])
    .flatMap((chart) => [chart, ...(chart.overrides ?? [])]);
  if (known.some(({ git }) => git?.url === url && sameJson(git.secretRef, secretRef))) return;
  throw new Withheld(
    `the chart is not fetched, because a viewer's plan may only use a repository that an applied change uses, and none uses ${url} with the same secretRef`,
  );
}

export async function fetchGitChart(git: GitChart, context: ReconcilerContext, signal: AbortSignal): Promise<FileSet> {
  if (context.offline || !context.readGitChart)
    throw new Error(`${describeGitChart(git)} is not fetched offline, so there is no diff`);
  if (context.sealed) requireStoredRepository(git, context.sealed);
  const login = git.secretRef && (await (context.sealed ?? context).secrets.get(git.secretRef.name));
  if (git.secretRef && !login) throw new Error(`there is no Secret "${git.secretRef.name}"`);
  return context.readGitChart(git, login, signal).catch((error) => {
    throw new Error(`cannot fetch ${describeGitChart(git)}: ${messageOf(error)}`);
  });
}
