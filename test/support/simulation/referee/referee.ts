import { coreTypes } from '../../../../src/engine/cache/cache.ts';
import { checkDelivery } from './admissions.ts';
import { EditRecords, InputHistory } from './edits.ts';
import { Records } from './records.ts';
import { checkRollout } from './stages.ts';

/** Reports a rule that did not hold. */
export class Violation extends Error {
  constructor(rule, detail) {
    super(`broken: ${rule} (${detail})`);
    this.rule = rule;
  }
}

/**
 * Checks the engine's rules just before each write of the controller takes effect. It shares no logic with the engine:
 * it reads the raw resources, and what the simulated clusters really have.
 *
 * `environment` has the `store`, the true `clock`, Sluice's own clock as `wall`, the `kinds`, the `subjects` (see
 * Records), and `isInWindow(policy)`, which returns undefined for an unknown policy. `secrets`, with values by name,
 * and `onStored` are optional.
 */
export class Referee {
  violations = [];
  /** Counts how often each rule has been checked. */
  checks = {};
  /** Lists the periods in which no controller ran. */
  outages = [];
  environment;
  inputs = new InputHistory(this);
  #stored = new Map();
  #firstSeen = new Map();
  #watching = new AbortController();
  #records;

  constructor(environment) {
    this.environment = environment;
    this.#records = new Map(environment.subjects.map((subject) => [subject.id, new Records(subject, this)]));
  }

  /** Starts watching the store. Call it again when the store has been replaced. */
  start() {
    const { store, kinds } = this.environment;
    this.stop();
    this.#stored.clear();
    this.#watching = new AbortController();
    const types = [...coreTypes, ...kinds.map(({ type }) => type)];
    return store.watch(types, (event) => event.resource && this.#receive(event), this.#watching.signal);
  }

  stop() {
    this.#watching.abort();
  }

  get now() {
    return this.environment.clock.now();
  }

  require(rule, holds, detail) {
    this.checks[rule] = (this.checks[rule] ?? 0) + 1;
    if (!holds) this.violations.push(new Violation(rule, `${detail}, at ${new Date(this.now).toISOString()}`));
  }

  of(change) {
    return this.#records.get(change);
  }

  get(kind, name) {
    return this.#stored.get(kind)?.get(name);
  }

  all(kind) {
    return [...(this.#stored.get(kind)?.values() ?? [])];
  }

  /** Returns when a stage or its soak really started, whatever the controller's clock said. */
  trueTimeOf(timestamp) {
    return this.#firstSeen.get(timestamp) ?? this.now;
  }

  controllerStopped() {
    if (this.outages.at(-1)?.to !== undefined || this.outages.length === 0)
      this.outages.push({ from: this.now, offset: this.environment.wall.now() - this.now });
  }

  controllerStarted() {
    const outage = this.outages.at(-1);
    if (!outage || outage.to !== undefined) return;
    // A process measures an outage by its clock, and cannot tell that the clock was set back meanwhile.
    const setBackMs = Math.max(0, outage.offset - (this.environment.wall.now() - this.now));
    Object.assign(outage, { to: this.now, setBackMs });
  }

  writing(before, status) {
    const records = this.of(before.spec.change);
    // A write on an outdated version is refused by the store, and so breaks nothing.
    const isCurrent =
      this.get(before.kind, before.metadata.name)?.metadata.resourceVersion === before.metadata.resourceVersion;
    if (isCurrent && status.owner?.moving && !before.status.owner.moving) this.#checkMove(before.metadata.name);
    if (!isCurrent || !records?.change) return;
    if (before.kind === 'Delivery' && records.cluster(before.spec.cluster))
      checkDelivery(records, before.spec.cluster, status);
    if (before.kind === 'Rollout')
      checkRollout(before.spec.edit ? new EditRecords(records, before.spec.revision) : records, before, status);
  }

  configuring(request, config) {
    const records = this.of(request.change);
    if (records?.change && records.cluster(request.cluster.name)) this.inputs.checkWrite(records, request, config);
  }

  acting({ change, cluster: { name }, target, edit, checkpoint }) {
    const records = this.of(change);
    if (!records?.change || !records.cluster(name)) return;
    const { wanted, work, edits, checkpoint: stored } = records.delivery(name)?.status ?? {};
    const wantedEdit = edits?.find(({ revision }) => revision === work.edit)?.wanted;
    const isStored = JSON.stringify([wanted, wantedEdit, stored]) === JSON.stringify([target, edit, checkpoint]);
    this.require('intent is stored before acting', isStored, `${change} on ${name}`);
    this.require('Observe writes nothing', !records.isObserved(name), `${change} on ${name}`);
    this.require('a pause stops writes', !records.isPaused(name), `${change} on ${name}`);
  }

  deleting({ kind, spec }) {
    const records = this.of(spec.change);
    if (kind !== 'Rollout' || !records?.change || records.change.metadata.deletionTimestamp) return;
    const inUse = records.members(spec.scope).some((name) => {
      const { lastGood, wanted } = records.delivery(name)?.status ?? {};
      return [lastGood, wanted?.revision].includes(spec.revision);
    });
    this.require('a last good revision is never pruned', !inUse, `${spec.change} ${spec.revision}`);
  }

  /** Work that has stalled may wait for a person for good, and does not tie its cluster to one replica. */
  #checkMove(name) {
    for (const records of this.#records.values()) {
      if (records.delivery(name)?.status?.work?.progress === 'Underway')
        this.require('a cluster moves only at a safe point', !records.subject.isMidStep(name), name);
    }
  }

  #receive({ type, resource }) {
    const { kind, metadata, status } = resource;
    if (!this.#stored.has(kind)) this.#stored.set(kind, new Map());
    if (type === 'removed') this.#stored.get(kind).delete(metadata.name);
    else this.#stored.get(kind).set(metadata.name, resource);
    if (type === 'put') this.inputs.receive(resource);
    this.environment.onStored?.(type, resource);
    const timestamps =
      kind === 'Rollout' ? (status?.stages ?? []).flatMap(({ start, soak }) => [start, soak?.start]) : [];
    for (const each of timestamps)
      if (each && !this.#firstSeen.has(each))
        this.#firstSeen.set(each, Date.parse(each) + this.now - this.environment.wall.now());
  }
}
