import { share } from '../referee/records.ts';
import { breaksNetwork, deployed } from './cluster.ts';
import { exclusionOf, isInWindow } from './files.ts';
import { isAtLeast } from './subjects.ts';

/** Two disruptions conflict unless both only restart workloads. */
const clash = (one, other) => !(one === 'Workloads' && other === 'Workloads');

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
export class Conduct {
  #world;
  /** Lists the disruptions under way. Each has its change, its cluster and its end. */
  #underway = [];
  #brokenAtFirst = new Map();
  /** Names the clusters for which a fault has made Sluice lose its records. */
  forgotten = new Set();

  constructor(world) {
    this.#world = world;
  }

  judge(request, cluster, effect) {
    const now = this.#world.clock.now();
    const demand = (rule, holds) => this.#world.referee.require(rule, holds, `${request.id}: ${effect.what}`);
    const deed = { request, cluster, effect, demand, records: this.#world.referee.of(request.change) };
    const isEnded = (each) =>
      each.until <= now ||
      each.isOver?.() ||
      (effect.uninstalls && each.cluster === cluster && each.change === request.change);
    this.#underway = this.#underway.filter((each) => !isEnded(each));
    demand('an effect is had once', !effect.isRepeat);
    if (request.change === 'taint/edge') this.#noteBeginning(request, cluster);
    if (effect.config) this.#world.referee.configuring(request, effect.config);
    if (effect.onNodes) this.#judgeNodes(deed);
    if (this.#world.isInformed && deed.records.change && deed.records.cluster(cluster.name)) {
      this.#judgeCalendar(deed);
      this.#judgeReleases(deed);
      if (effect.disrupts) this.#judgeDisruption(deed);
      if (effect.disrupts) this.#judgeConcurrency(deed);
    }
    if (!effect.disrupts) return;
    const cutInAt =
      effect.disrupts === 'Workloads' && deed.records.cluster(cluster.name) && isUrgent(request, deed.records) && now;
    this.#underway.push({
      change: request.change,
      cluster,
      disrupts: effect.disrupts,
      until: now + effect.lastsMs,
      isOver: effect.isOver,
      cutInAt,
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
  #judgeDisruption({ request, cluster, effect, demand, records }) {
    if (effect.disrupts === 'Workloads' && isUrgent(request, records)) return;
    const others = this.#underway.filter(
      (each) => each.cluster === cluster && each.change !== request.change && each.cutInAt !== this.#world.clock.now(),
    );
    demand('one disruption per cluster', !others.some(({ disrupts }) => clash(disrupts, effect.disrupts)));
  }

  #judgeConcurrency({ request, cluster: { name }, demand, records }) {
    if (isUrgent(request, records)) return;
    const stage = records.stageOf(name);
    const peers = records.members(records.scopeOf(name), stage);
    const disrupted = peers.filter((peer) =>
      this.#underway.some(
        (each) =>
          each.change === request.change &&
          each.cluster === this.#world.clusters.get(peer) &&
          peer !== name &&
          !each.hasNoSlot &&
          !isGoingBack(records.delivery(peer)?.status) &&
          !records.isSwitchedOff(peer),
      ),
    );
    demand(
      'no more clusters are disrupted than maxConcurrency',
      disrupted.length < share(stage.maxConcurrency ?? '100%', peers.length, Math.ceil),
    );
  }

  #judgeCalendar({ request, cluster: { name }, effect, demand, records }) {
    const { spec, status } = records.cluster(name);
    const isExempt = isUrgent(request, records) || (effect.creates && !status.onboarded);
    if (!spec.maintenancePolicy || isExempt || effect.finishes) return;
    const { fleet, wall } = this.#world;
    const time = effect.decidedAt ?? wall.now();
    const { from, until } = exclusionOf(fleet);
    demand('an exclusion stops work', time < from || time >= until);
    if (fleet.onClose === 'Pause') demand('work pauses when its window closes', isInWindow(time));
  }

  #judgeReleases({ request, cluster: { name, state }, effect: { installs, uninstalls, creates }, demand, records }) {
    if (uninstalls?.startsWith('istiod-'))
      demand('no proxy loses its control plane', !state.pods.some(({ proxy }) => `istiod-${proxy}` === uninstalls));
    if (!this.#world.fleet.hasDependency || request.target.intent === 'Restore') return;
    if (installs === 'app' && creates) demand('a dependency comes first', deployed(state, 'base') !== undefined);
    if (uninstalls === 'base' && !records.isSwitchedOff(name) && !this.forgotten.has(name))
      demand('a dependency leaves last', !deployed(state, 'app'));
  }

  #judgeNodes({ request, cluster, effect: { moves, kubelets, deletes, node, edit }, demand }) {
    const { state } = cluster;
    const isTaken = request.change.startsWith('taint/') ? isUpgrading(state) : state.nodes.some(isCordonedByTaint);
    if (!this.forgotten.has(cluster.name)) demand('one change at a time holds the nodes', !isTaken);
    if (moves) demand('Kubernetes is never downgraded', isAtLeast(moves.to, moves.from));
    if (kubelets)
      demand('nodes are never ahead of their control plane', isAtLeast(state.controlPlane.version, kubelets));
    if (deletes)
      demand(
        'pods leave a node only by eviction',
        cluster.nodesOf(deletes).every((each) => cluster.podsOn(each).length === 0),
      );
    if (!edit) return;
    const taints = edit.taints ?? node.spec.taints;
    if (taints.some(({ effect }) => effect === 'NoExecute') && !cluster.isStale)
      // A pod that was created this instant arrived after Sluice observed the node.
      demand(
        'pods leave a node only by eviction',
        cluster.podsOn(node).every(({ since }) => since === this.#world.clock.now()),
      );
    if (node.metadata.labels.theirs)
      demand(
        'Sluice undoes only what it did',
        edit.unschedulable !== false && taints.some(({ key }) => key === 'theirs'),
      );
  }
}
