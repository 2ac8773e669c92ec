import { z } from 'zod';
import type { ComparisonRequest, DriverContext } from '../../changes/driver.ts';
import { parseChangeId } from '../../changes/kind.ts';
import { readResolved } from '../../changes/resolved-revision.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { selects } from '../../model/expressions/selector.ts';
import { difference } from '../../model/reporting/difference.ts';
import { rowsOfDifferences } from '../../model/reporting/difference-summary.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { type Finding, finding } from '../../model/reporting/reason.ts';
import { listNames } from '../../model/reporting/wording.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';
import { inputsEditedBy, isEdit, type Rollout } from '../../model/resources/rollout.ts';
import { requireRole } from '../runtime/access.ts';
import { openDrivers } from '../runtime/drivers.ts';
import { type Runtime, readCache, requireCluster, viewOf } from '../runtime/runtime.ts';
import { reportedDifference } from './comparison.ts';
import {
  comparedRevision,
  comparedRevisionOf,
  contentRevisionOf,
  editedFields,
  editedFieldsBetween,
  requireRevision,
  revisionNumber,
  storedRevisions,
} from './revision-changes.ts';
import { standInSecrets } from './sealed.ts';

export const diffQuery = z.strictObject({
  from: z.coerce.number().int().min(0).optional().describe('Default the revision before `to`. 0 stands for none.'),
  to: revisionNumber.optional().describe('Default the newest.'),
  cluster: z.string().optional().describe('Default every cluster that either revision selects.'),
});

export const diffRequest = diffQuery.extend({ change: z.string() });
export type DiffRequest = z.infer<typeof diffRequest> & {
  /** Renders every group of alike clusters. A server does not. */
  readonly full?: boolean;
};

export const diffReport = z.object({
  change: z.string(),
  from: comparedRevision.optional().describe("There is none before a change's first revision."),
  to: comparedRevision,
  ...editedFields,
  summary: z
    .array(z.object({ label: z.string(), lines: z.array(z.string()) }))
    .describe('The differences summed up in labelled lines, such as Images and Restarts.'),
  differences: z.array(difference),
  findings: z.array(finding),
});
export type DiffReport = z.infer<typeof diffReport>;

/** Returns what differs between two stored revisions, both rendered with today's Secrets, labels and variables. */
export const diff = (runtime: Runtime, request: DiffRequest): Promise<DiffReport> =>
  diffWith(runtime, request, { comparesEveryGroup: request.full });

/** Works like `diff` for someone who may only read. The charts are given stand-ins for all secrets. */
export function diffSealed(runtime: Runtime, request: DiffRequest): Promise<DiffReport> {
  requireRole(runtime, 'viewer');
  const sealed = { stored: [], secrets: runtime.store.secrets };
  return diffWith(runtime, request, { sealed, secrets: standInSecrets(runtime, []) });
}

/** Of a driver's findings, only these are about the two revisions. The others are about delivering one now. */
const ownCodes: readonly Finding['code'][] = ['NotCompared', 'RandomValues'];

async function diffWith(runtime: Runtime, request: DiffRequest, context: Partial<DriverContext>): Promise<DiffReport> {
  const { change } = request;
  const cache = await readCache(runtime);
  const view = viewOf(runtime, cache, change);
  const { from, to } = revisionsOf(view, request);
  const clusters =
    request.cluster === undefined ? cache.clusters.members() : [requireCluster(cache, request.cluster).member];
  const [applied, wanted] = await Promise.all(
    [from, to].map((each) => deliveredBy(contentRevisionOf(view, each), runtime)),
  );
  if (request.cluster && !clusters.some((each) => applied?.selects(each) || wanted?.selects(each)))
    throw new InvalidInput(`neither of these revisions of ${change} selects the cluster ${request.cluster}`);
  const requests = clusters.flatMap((cluster): ComparisonRequest<never>[] => {
    const [before, after] = [applied, wanted].map((each) => (each?.selects(cluster) ? each : undefined));
    if (before?.digest === after?.digest) return [];
    const claims = { claimants: [], releaseClaimants: [] };
    const spec = view.change?.spec as never;
    return [{ change, spec, cluster, ...claims, applied: before?.content, wanted: after?.content, finished: false }];
  });
  const { connections, driverFor } = openDrivers(runtime, runtime.store, {
    ...context,
    offline: true,
    readsCatalog: true,
  });
  try {
    const driver = await driverFor(parseChangeId(runtime.kinds, change).kind);
    const { findings, ...compared } = await driver.compare(requests, runtime.signal);
    const differences = compared.differences.map((each) => reportedDifference({ change, ...each }));
    return {
      change,
      from: from && comparedRevisionOf(from),
      to: comparedRevisionOf(to),
      ...(await editedFieldsBetween(runtime, view, { from, to })),
      summary: rowsOfDifferences(differences, { full: request.full ?? false }),
      differences,
      findings: [
        ...findings.filter(({ code }) => ownCodes.includes(code)),
        ...editFindings(storedRevisions(view), from?.spec.revision ?? 0, to.spec.revision),
      ],
    };
  } finally {
    await connections.close();
  }
}

function revisionsOf(view: ChangeView, request: DiffRequest): { from?: Rollout; to: Rollout } {
  const newest = storedRevisions(view).at(-1);
  if (!newest) throw new InvalidInput(`${view.id} has no revision yet; to see why: sluice status ${view.id}`);
  const to = requireRevision(view, request.to ?? newest.spec.revision);
  const earlier = request.from ?? to.spec.revision - 1;
  return { from: earlier > 0 ? requireRevision(view, earlier) : undefined, to };
}

/** A withdrawal has no content. */
async function deliveredBy(rollout: Rollout | undefined, { store }: Runtime) {
  const { content: digest, clusterSelector = {} } = rollout?.spec ?? {};
  if (!digest) return undefined;
  const { content } = await readResolved(store.content, digest);
  return { digest, content, selects: (cluster: FleetMember) => selects(clusterSelector, cluster) };
}

function editFindings(all: readonly Rollout[], from: number, to: number): Finding[] {
  return all
    .filter(
      (each) => isEdit(each) && each.spec.revision > Math.min(from, to) && each.spec.revision <= Math.max(from, to),
    )
    .map((edit) => {
      const inputs = inputsEditedBy(edit);
      const message = `Revision ${edit.spec.revision} delivers an edit of ${listNames(inputs, inputs.length)}. That does not show here, since both revisions are rendered with today's Secrets, labels and variables.`;
      return { severity: 'Info', code: 'NotCompared', message };
    });
}
