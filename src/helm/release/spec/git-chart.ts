import { z } from 'zod';
import { secretNameRef } from '../../../model/resources/secret.ts';
import { commitHash, gitUrl, pathInRepository, refName } from '../../../model/resources/source-location.ts';

export const gitChart = z
  .strictObject({
    url: gitUrl,
    tag: refName.optional(),
    commit: commitHash.optional(),
    path: pathInRepository.optional().describe("The chart's folder. By default, the root."),
    secretRef: secretNameRef.optional().describe("A Secret like that of a Source's git."),
  })
  .refine(
    ({ tag, commit }) => !tag !== !commit,
    'needs exactly one of tag and commit; to deliver each commit of a branch, put the Addon in that repository, and read it with a Source',
  )
  .describe('A chart in a folder of a Git repository.');
export type GitChart = z.infer<typeof gitChart>;

/** Returns the fields that say which chart it is, without the login. */
export const gitChartPayloadOf = ({ secretRef: _, ...chart }: GitChart) => chart;

export const describeGitChart = ({ url, tag, commit, path = '.' }: GitChart): string =>
  `${path === '.' ? 'the chart' : path} at ${tag ?? commit} from ${url}`;
