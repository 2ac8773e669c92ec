import { share } from '../../referee/records.ts';
import { breaksNetwork, deployed } from '../cluster.ts';
import { exclusionOf, isInWindow } from '../files.ts';
import { isAtLeast } from './subjects.ts';

/** Two disruptions conflict unless both only restart workloads. */
const conflicts = (one, other) => !(one === 'Workloads' && other === 'Workloads');

const isUrgent = ({ target, edit = target, cluster }, records) =>
  edit.intent === 'Restore' || records.isSwitchedOff(cluster.name);

const isGoingBack = ({ wanted, work, edits } = {}) =>
  (edits?.find(({ revision }) => revision === work.edit) ?? { wanted }).wanted?.intent === 'Restore';

const isUpgrading = ({ controlPlane, pools, nodes }) =>
  pools.length > 2 ||
  [controlPlane, ...pools].some(({ state }) => state !== 'Ready') ||
  nodes.some(({ metadata }) => metadata.annotations?.['sluice.dev/upgrade']);

const isCordonedByTaint = ({ metadata }) => metadata.annotations?.['taints.sluice.dev/edge']?.includes('"cordoned"');

/**
 * Checks each write to a cluster against what is really happening there, and not against Sluice's records.
 *
 * An effect describes a write. It has a name in `what`. It may say what it `disrupts`, for `lastsMs` or until
 * `isOver()`. It may also say that it only `creates`, that it `finishes` a step, that its step was `decidedAt` an
 * earlier time, or that the cluster already has it (`isRepeat`).
 */
export class WriteRules {
  #simulation;
  /** Lists the disruptions under way. Each has its change, its cluster and its end. */
  #underway = [];
  #brokenAtFirst = new Map();
  /** Names the clusters for which a fault has made Sluice lose its records. */
  forgotten = new Set();

  constructor(simulation) {
    this.#simulation = simulation;
  }

  judge(request, cluster, effect) {
    const now = this.#simulation.clock.now();
    const requireRule = (rule, holds) => this.#simulation.referee.require(rule, holds, `${request.id}: ${effect.what}`);
    const write = { request, cluster, effect, requireRule, records: this.#simulation.referee.of(request.change) };
    const isEnded = (each) =>
      each.until <= now ||
      each.isOver?.() ||
      (effect.uninstalls && each.cluster === cluster && each.change === request.change);
    this.#underway = this.#underway.filter((each) => !isEnded(each));
    requireRule('an effect is had once', !effect.isRepeat);
    if (request.change === 'taint/edge') this.#noteBeginning(request, cluster);
    if (effect.config) this.#simulation.referee.configuring(request, effect.config);
    if (effect.onNodes) this.#judgeNodes(write);
    if (this.#simulation.isInformed && write.records.change && write.records.cluster(cluster.name)) {
      this.#judgeCalendar(write);
      this.#judgeReleases(write);
      if (effect.disrupts) this.#judgeDisruption(write);
      if (effect.disrupts) this.#judgeConcurrency(write);
    }
    if (!effect.disrupts) return;
    const urgentAt =
      effect.disrupts === 'Workloads' && write.records.cluster(cluster.name) && isUrgent(request, write.records) && now;
    this.#underway.push({
      change: request.change,
      cluster,
      disrupts: effect.disrupts,
      until: now + effect.lastsMs,
      isOver: effect.isOver,
      urgentAt,
      revision: request.target.revision,
    });
  }

  /** Ends the disruptions that no longer count against Sluice, given a Delivery that was stored or removed. */
  follow({ spec, status: { state, reason, work, wanted } }, isRemoved) {
    const isLeftAlone = state === 'Skipped' || reason === 'ObserveOnly';
    // A change that is deleted stays on a cluster that was skipped, or is only observed.
    if (isRemoved && isLeftAlone) this.excuse(spec.cluster);
    const own = this.#underway.filter(({ change, cluster }) => change === spec.change && cluster.name === spec.cluster);
    for (const each of own) {
      // Work that has stalled or failed holds nothing back. An unavailable cluster takes no slot.
      if (['Stalled', 'Failed'].includes(work?.progress)) each.until = 0;
      // A taint policy's drain that is given up for another revision holds nothing back.
      if (spec.change === 'taint/edge' && each.revision !== wanted?.revision) each.until = 0;
      // Work that lost its slot while its cluster was unavailable, and then finds none free, holds nothing back.
      if (each.hasNoSlot && reason === 'AwaitingSlot') each.until = 0;
      each.hasNoSlot ||= isLeftAlone || ['Unreachable', 'Paused'].includes(state) || reason === 'PlannedOutage';
    }
  }

  /** Returns whether the network was broken before this revision of the taint policy first wrote to the cluster. */
  wasBrokenBefore(cluster, revision) {
    return this.#brokenAtFirst.get(`${cluster} ${revision}`);
  }

  #noteBeginning({ target }, { name, state }) {
    const key = `${name} ${target.revision}`;
    if (!this.#brokenAtFirst.has(key)) this.#brokenAtFirst.set(key, state.nodes.some(breaksNetwork));
  }

  /** Stops blaming Sluice for what was under way in these clusters, and for what it has left there. */
  excuse(...names) {
    for (const name of names) this.forgotten.add(name);
    for (const key of this.#brokenAtFirst.keys())
      if (names.includes(key.split(' ')[0])) this.#brokenAtFirst.delete(key);
    this.#underway = this.#underway.filter(({ cluster }) => !names.includes(cluster.name));
  }

  /** The rollback or the kill switch of a release waits for no drain, and may overtake a step that was just decided. */
  #judgeDisruption({ request, cluster, effect, requireRule, records }) {
    if (effect.disrupts === 'Workloads' && isUrgent(request, records)) return;
    const others = this.#underway.filter(
      (each) =>
        each.cluster === cluster && each.change !== request.change && each.urgentAt !== this.#simulation.clock.now(),
    );
    requireRule('one disruption per cluster', !others.some(({ disrupts }) => conflicts(disrupts, effect.disrupts)));
  }

  #judgeConcurrency({ request, cluster: { name }, requireRule, records }) {
    if (isUrgent(request, records)) return;
    const stage = records.stageOf(name);
    const peers = records.members(records.scopeOf(name), stage);
    const disrupted = peers.filter((peer) =>
      this.#underway.some(
        (each) =>
          each.change === request.change &&
          each.cluster === this.#simulation.clusters.get(peer) &&
          peer !== name &&
          !each.hasNoSlot &&
          !isGoingBack(records.delivery(peer)?.status) &&
          !records.isSwitchedOff(peer),
      ),
    );
    requireRule(
      'no more clusters are disrupted than maxConcurrency',
      disrupted.length < share(stage.maxConcurrency ?? '100%', peers.length, Math.ceil),
    );
  }

  #judgeCalendar({ request, cluster: { name }, effect, requireRule, records }) {
    const { spec, status } = records.cluster(name);
    // The referee has checked this mark against the operator's request.
    const isReturning = records.delivery(name)?.status?.work?.returnsNow;
    const isExempt = isUrgent(request, records) || isReturning || (effect.creates && !status.onboarded);
    if (!spec.maintenancePolicy || isExempt || effect.finishes) return;
    const { fleet, wall } = this.#simulation;
    const time = effect.decidedAt ?? wall.now();
    const { from, until } = exclusionOf(fleet);
    requireRule('an exclusion stops work', time < from || time >= until);
    if (fleet.onClose === 'Pause') requireRule('work pauses when its window closes', isInWindow(time));
  }

  #judgeReleases({
    request,
    cluster: { name, state },
    effect: { installs, uninstalls, creates },
    requireRule,
    records,
  }) {
    if (uninstalls?.startsWith('istiod-'))
      requireRule(
        'no proxy loses its control plane',
        !state.pods.some(({ proxy }) => `istiod-${proxy}` === uninstalls),
      );
    if (!this.#simulation.fleet.hasDependency || request.target.intent === 'Restore') return;
    if (installs === 'app' && creates) requireRule('a dependency comes first', deployed(state, 'base') !== undefined);
    if (uninstalls === 'base' && !records.isSwitchedOff(name) && !this.forgotten.has(name))
      requireRule('a dependency leaves last', !deployed(state, 'app'));
  }

  #judgeNodes({ request, cluster, effect: { moves, kubelets, deletes, node, edit }, requireRule }) {
    const { state } = cluster;
    const isTaken = request.change.startsWith('taint/') ? isUpgrading(state) : state.nodes.some(isCordonedByTaint);
    if (!this.forgotten.has(cluster.name)) requireRule('one change at a time holds the nodes', !isTaken);
    if (moves) requireRule('Kubernetes is never downgraded', isAtLeast(moves.to, moves.from));
    if (kubelets)
      requireRule('nodes are never ahead of their control plane', isAtLeast(state.controlPlane.version, kubelets));
    if (deletes)
      requireRule(
        'pods leave a node only by eviction',
        cluster.nodesOf(deletes).every((each) => cluster.podsOn(each).length === 0),
      );
    if (!edit) return;
    const taints = edit.taints ?? node.spec.taints;
    if (taints.some(({ effect }) => effect === 'NoExecute') && !cluster.isStale)
      // A pod that was created this instant arrived after Sluice observed the node.
      requireRule(
        'pods leave a node only by eviction',
        cluster.podsOn(node).every(({ since }) => since === this.#simulation.clock.now()),
      );
    if (node.metadata.labels.theirs)
      requireRule(
        'Sluice undoes only what it did',
        edit.unschedulable !== false && taints.some(({ key }) => key === 'theirs'),
      );
  }
}
