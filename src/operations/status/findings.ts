import { parseChangeId } from '../../changes/kind.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { heldRemovals } from '../../engine/clusters/removals.ts';
import type { Forecast } from '../../engine/forecast/forecast.ts';
import { layoutProblem } from '../../engine/status/layout-problem.ts';
import { selects } from '../../model/expressions/selector.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { hasStagePassed, type RolloutReport, type StatusReport } from '../../model/reporting/report.ts';
import { listNames } from '../../model/reporting/wording.ts';
import type { Runtime } from '../runtime/runtime.ts';

export function reminderFindings({ kinds }: Runtime, cache: Cache, { rollouts }: StatusReport): Finding[] {
  return [...new Set(rollouts.map(({ change }) => change))].flatMap((id) => {
    const { kind } = parseChangeId(kinds, id);
    const spec = cache.view(id).change?.spec;
    if (!spec || !kind.reminders) return [];
    const clusters = cache.clusters.members().filter((member) => selects(spec.clusterSelector, member));
    return kind.reminders(spec, clusters).map((finding) => ({ ...finding, object: id }));
  });
}

export function removalFindings(view: ChangeView, forecast: Forecast | undefined): Finding[] {
  const held = forecast?.heldRemovals(view.id) ?? heldRemovals(view);
  const message = `Label edits would remove ${view.id} from too many clusters within a day, so these keep it for now: ${listNames(held, held.length, 20)}. Correct their labels, or approve the removal: sluice approve ${view.id} --removals`;
  return held.length > 0 ? [{ severity: 'Warning', code: 'RemovalAwaitingApproval', object: view.id, message }] : [];
}

/** Returns a Blocker if the change cannot be laid out, or its revision was refused. */
export function blockerFindings(view: ChangeView): Finding[] {
  const { change, id } = view;
  if (!change) return [];
  const { reason, message } = layoutProblem(view) ?? view.refusal() ?? {};
  return reason && message ? [{ severity: 'Blocker', code: reason, object: id, message }] : [];
}

/**
 * Returns a filter that drops repeated findings about a cluster, which is listed under a revision and under its edits.
 */
export function deduplicator(): (finding: Finding) => boolean {
  const seen = new Set<string>();
  return (finding) => !finding.cluster || seen.size < seen.add(JSON.stringify(finding)).size;
}

/** Returns the reasons that finished stages and their clusters carry, which the state Done would otherwise hide. */
export function warningsOfDoneStages({ change, stages }: RolloutReport): Finding[] {
  return stages.flatMap((stage) => {
    const hasEnded = hasStagePassed(stage) || (stage.state === 'RolledBack' && stage.end);
    const warned = hasEnded ? [{ ...stage, name: undefined }, ...stage.clusters] : [];
    return warned.flatMap(({ name, state, reason, message }): Finding[] => {
      const states = name ? ['Done', 'Failed', 'RolledBack', 'Unhealthy', 'Drifted'] : ['Done', 'Disabled', 'Behind'];
      const isNotable = states.includes(state) && reason !== undefined && message !== undefined;
      return isNotable && reason !== 'NotAffected'
        ? [{ severity: 'Warning', code: reason, cluster: name, object: change, message }]
        : [];
    });
  });
}

/** Returns the findings stored on Clusters, which are about calendar projections and about Sluice's account. */
export const clusterStatusFindings = ({ clusters }: Cache): Finding[] =>
  clusters.names().flatMap((cluster) => {
    const { projected, credential } = clusters.get(cluster)?.resource.status ?? {};
    return [...(projected?.findings ?? []), ...(credential?.findings ?? [])].map((each) => ({ ...each, cluster }));
  });
