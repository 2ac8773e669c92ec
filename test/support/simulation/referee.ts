import { coreTypes } from '../../../src/engine/world.ts';
import { parseDuration } from '../../../src/model/duration.ts';
import { passHoldMs } from './widget.ts';

const share = (amount, total, round) =>
  typeof amount === 'number' ? amount : round((Number.parseInt(amount, 10) * total) / 100);
const singleStage = [{ name: 'all' }];
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * Checks the design's rules just before each write of the controller takes effect. It shares no logic with the
 * engine: it reads the raw resources, and what the simulated clusters really have.
 */
export class Referee {
  violations = [];
  /** How often each rule has been put to the test. */
  checks = {};
  #simulation;
  #stored = new Map();
  #watching = new AbortController();
  #outages = [];
  #sequence;

  constructor(simulation) {
    this.#simulation = simulation;
  }

  start() {
    const { store, kind } = this.#simulation;
    const listener = ({ type, resource }) => {
      if (type === 'put') this.#stored.set(`${resource.kind}/${resource.metadata.name}`, resource);
      if (type === 'removed') this.#stored.delete(`${resource.kind}/${resource.metadata.name}`);
    };
    return store.watch([...coreTypes, kind.type], listener, this.#watching.signal);
  }

  stop() {
    this.#watching.abort();
  }

  controllerStopped() {
    this.#outages.push({ from: this.#now });
  }

  controllerStarted() {
    if (this.#outages.length > 0) this.#outages.at(-1).to ??= this.#now;
  }

  writing(before, status) {
    // A write on an outdated version is refused by the store, and so breaks nothing.
    const current = this.#stored.get(`${before.kind}/${before.metadata.name}`);
    if (current?.metadata.resourceVersion !== before.metadata.resourceVersion || !this.#widget) return;
    if (before.kind === 'Delivery' && this.#cluster(before.spec.cluster)) this.#checkDelivery(before, status);
    if (before.kind === 'Rollout') this.#checkRollout(before, status);
  }

  acting({ cluster, target, checkpoint }) {
    const { status } = this.#delivery(cluster.name) ?? {};
    const isStored = status?.wanted?.revision === target.revision && status.checkpoint?.adopted === checkpoint.adopted;
    this.#require('intent is stored before acting', isStored, cluster.name);
  }

  deleting({ kind, spec }) {
    if (kind !== 'Rollout' || this.#widget?.metadata.deletionTimestamp) return;
    const inUse = this.#all('Delivery').some(
      ({ spec: { cluster }, status }) =>
        this.#cluster(cluster) &&
        this.#scopeOf(cluster) === spec.scope &&
        [status?.lastGood, status?.wanted?.revision].includes(spec.revision),
    );
    this.#require('a last good revision is never pruned', !inUse, spec.revision);
  }

  get #now() {
    return this.#simulation.clock.now();
  }

  get #widget() {
    return this.#stored.get('Widget/w');
  }

  get #stages() {
    this.#sequence = this.#stored.get('Sequence/standard') ?? this.#sequence;
    return this.#widget.spec.sequence ? this.#sequence.spec.stages : singleStage;
  }

  #require(rule, holds, detail) {
    this.checks[rule] = (this.checks[rule] ?? 0) + 1;
    if (!holds) this.violations.push(new Error(`at ${new Date(this.#now).toISOString()}, broken: ${rule} (${detail})`));
  }

  #all(kind) {
    return [...this.#stored.values()].filter((each) => each.kind === kind);
  }

  #cluster(name) {
    return this.#stored.get(`Cluster/${name}`);
  }

  /** One that is about a cluster since rebuilt does not count. */
  #delivery(name) {
    const delivery = this.#all('Delivery').find(({ spec }) => spec.cluster === name);
    const identity = delivery?.status?.identity;
    return identity && identity !== this.#cluster(name)?.status?.identity ? { spec: delivery.spec } : delivery;
  }

  #scopeOf(name) {
    return this.#widget.spec.regional
      ? this.#cluster(name).metadata.labels.region === 'east'
        ? 'east'
        : 'west'
      : 'all';
  }

  #stageOf(name) {
    return (
      this.#stages.find((stage) => stage.name === this.#cluster(name).metadata.labels.stage) ?? this.#stages.at(-1)
    );
  }

  #peers(scope, stage) {
    const names = this.#all('Cluster').map(({ metadata }) => metadata.name);
    return names.filter((name) => this.#scopeOf(name) === scope && this.#stageOf(name) === stage);
  }

  #rollout(scope, revision) {
    return this.#all('Rollout').find(({ spec }) => spec.scope === scope && spec.revision === revision);
  }

  #selects({ spec: { clusterSelector } }, name) {
    const { labels } = this.#cluster(name).metadata;
    return (
      clusterSelector !== undefined &&
      Object.entries(clusterSelector.matchLabels ?? {}).every(([key, value]) => labels[key] === value)
    );
  }

  #isSwitchedOff(name) {
    return this.#cluster(name).metadata.annotations?.['widgets.sluice.dev/enable-w'] === 'false';
  }

  #isSkipped(rollout, name) {
    const { spec, status } = this.#delivery(name) ?? {};
    const isForced = rollout.spec.completed?.some(({ force, stage }) => force && stage === this.#stageOf(name).name);
    return (
      isForced ||
      this.#cluster(name).spec.mode === 'Observe' ||
      [spec?.skip?.revision, status?.skipped].includes(rollout.spec.revision)
    );
  }

  #hasFailed(rollout, name) {
    const { spec, status } = this.#delivery(name) ?? {};
    const attempt = (rollout.spec.retries ?? 0) + (spec?.retries ?? 0);
    return (
      status?.failure?.revision === rollout.spec.revision &&
      status.failure.attempt === attempt &&
      !this.#isSkipped(rollout, name)
    );
  }

  #isWithinBudget(rollout, stage) {
    const peers = this.#peers(rollout.spec.scope, stage);
    return (
      peers.filter((name) => this.#hasFailed(rollout, name)).length <=
      share(stage.maxFailures ?? 0, peers.length, Math.floor)
    );
  }

  #checkDelivery({ spec: { cluster: name } }, after) {
    const before = this.#delivery(name)?.status;
    const isAdmission = after.wanted && !same(before?.wanted, after.wanted);
    const isIntent = after.note?.reason === 'Acting' && !after.work.safePoint && !same(before?.note, after.note);
    if (isAdmission || isIntent) {
      const { spec, metadata } = this.#cluster(name);
      this.#require('Observe writes nothing', spec.mode !== 'Observe' && this.#widget.spec.mode !== 'Observe', name);
      this.#require(
        'a pause stops writes',
        this.#all('Pause').length === 0 && !metadata.annotations?.['sluice.dev/pause'],
        name,
      );
    }
    const isRecovery =
      (after.wanted?.intent === 'Restore' && after.failure?.revision === after.wanted.undoes) ||
      this.#isSwitchedOff(name);
    if (after.work?.slot && !before?.work?.slot && !(isAdmission && isRecovery)) this.#checkSlots(name);
    if (isAdmission && after.wanted.intent === 'Restore') this.#checkRestore(name, after);
    else if (isAdmission && !this.#isSwitchedOff(name)) {
      this.#checkWindow(name, after.work);
      this.#checkAdmission(name, before, after.wanted);
    }
  }

  #checkWindow(name, { exempt }) {
    const { spec, status } = this.#cluster(name);
    if (spec.maintenancePolicy !== 'mornings') return;
    const hour = new Date(this.#now).getUTCHours();
    this.#require('work starts inside a window', (hour >= 2 && hour < 6) || (exempt && !status.onboarded), name);
  }

  #checkSlots(name) {
    const stage = this.#stageOf(name);
    const peers = this.#peers(this.#scopeOf(name), stage);
    const atWork = peers.filter((peer) => this.#delivery(peer)?.status?.work?.slot).length;
    this.#require(
      'maxConcurrency holds',
      atWork < share(stage.maxConcurrency ?? '100%', peers.length, Math.ceil),
      name,
    );
  }

  #checkAdmission(name, before, { revision, pass }) {
    const stage = this.#stageOf(name);
    const rollout = this.#rollout(this.#scopeOf(name), revision);
    const { spec, status } = rollout;
    this.#require('no cluster is downgraded', revision >= (before?.wanted?.revision ?? 0), name);
    this.#require(
      'work gives way only at a safe point',
      !this.#simulation.clusters.get(name).draining || !before?.wanted,
      name,
    );
    this.#require('a rollback holds', !spec.rollback || this.#widget.spec.irreversible, name);
    const own = status.stages.filter((each) => each.name === stage.name)[pass];
    if (status.state === 'Done' || own.state === 'Done') return;
    const earlier = status.stages.slice(0, status.stages.indexOf(own));
    this.#require('a stage admits only once open', own.start && earlier.every(({ state }) => state === 'Done'), name);
    this.#require('a stopped rollout admits nobody', !spec.paused && !spec.cancelled && !status.halt, name);
    this.#require('admission ends past maxFailures', this.#isWithinBudget(rollout, stage), name);
    this.#require('a superseded revision admits nobody', status.state !== 'Superseded', name);
  }

  #checkRestore(name, { wanted, failure }) {
    const scope = this.#scopeOf(name);
    const { spec, status } = this.#rollout(scope, wanted.undoes);
    const isOwnFailure = failure?.revision === wanted.undoes;
    this.#require(
      'nothing is rolled back without cause',
      isOwnFailure || spec.rollback || status.halt?.rollBackAll,
      name,
    );
    if (isOwnFailure) return;
    const later = this.#stages
      .slice(this.#stages.indexOf(this.#stageOf(name)) + 1)
      .flatMap((stage) => this.#peers(scope, stage));
    const stillOnIt = later.filter((peer) => {
      const { wanted: theirs, lastGood, state } = this.#delivery(peer)?.status ?? {};
      const hasWayBack = !spec.rollback?.to && lastGood === wanted.revision && theirs?.intent === 'Deliver';
      return theirs?.revision === wanted.undoes && hasWayBack && state === 'Done' && this.#isAtHand(peer);
    });
    this.#require('rollback goes last stage first', stillOnIt.length === 0, `${name} before ${stillOnIt}`);
  }

  #isAtHand(name) {
    const { metadata, spec, status } = this.#cluster(name);
    return (
      !status?.unreachable &&
      !metadata.annotations?.['sluice.dev/pause'] &&
      spec.mode !== 'Observe' &&
      !metadata.labels.opted
    );
  }

  #checkRollout(rollout, after) {
    for (const [index, record] of after.stages.entries()) {
      const before = rollout.status?.stages.find(({ name, pass }) => name === record.name && pass === record.pass);
      const stage = this.#stages.find(({ name }) => name === record.name);
      if (!stage || rollout.status?.state === 'Done') continue;
      if (record.start && !before?.start) this.#checkOpening(rollout, stage, after.stages.slice(0, index + 1));
      if (record.state === 'Done' && before?.state !== 'Done' && !['Forced', 'Expedited'].includes(record.reason))
        this.#checkPassing(rollout, stage, record);
    }
  }

  #checkOpening(rollout, stage, records) {
    const { spec } = rollout;
    const [record, previous] = records.toReversed();
    const title = `${spec.scope} ${stage.name} of revision ${spec.revision}`;
    const hasClusters = this.#peers(spec.scope, stage).some((name) => this.#selects(rollout, name));
    const limit = this.#stages.findIndex(({ name }) => name === this.#widget.spec.promoteThrough);
    this.#require(
      'stages open in order',
      records.slice(0, -1).every(({ state }) => state === 'Done'),
      title,
    );
    this.#require(
      'approval comes first',
      !stage.approval || !hasClusters || spec.approved?.includes(stage.name),
      title,
    );
    this.#require('promoteThrough holds', limit < 0 || this.#stages.indexOf(stage) <= limit || !spec.content, title);
    if (spec.scope === 'west' && !previous)
      this.#require('a scope follows another', this.#rollout('east', spec.revision).status.state === 'Done', title);
    const wasEnded = spec.completed?.some(({ pass }) => pass === record.pass);
    if (previous && previous.pass !== record.pass && spec.content && !wasEnded)
      this.#require('a pass waits out its hold', this.#now >= Date.parse(previous.end) + passHoldMs, title);
  }

  #checkPassing(rollout, stage, record) {
    const { spec } = rollout;
    const title = `${spec.scope} ${stage.name} of revision ${spec.revision}`;
    const judged = this.#peers(spec.scope, stage).filter(
      (name) =>
        this.#selects(rollout, name) &&
        !this.#isSwitchedOff(name) &&
        !this.#isSkipped(rollout, name) &&
        !this.#hasFailed(rollout, name),
    );
    this.#require('a stage passes within maxFailures', this.#isWithinBudget(rollout, stage), title);
    for (const name of judged) {
      const real = this.#simulation.clusters.get(name);
      const has =
        record.pass === 'prepare'
          ? real.staged === spec.summary
          : real.version === spec.summary && real.isHealthy(this.#now);
      const isAhead = this.#delivery(name)?.status?.wanted?.revision > spec.revision || real.changedAt === this.#now;
      this.#require(
        'a stage passes only when its clusters really are healthy',
        (has && real.reachable) || isAhead,
        `${title}, ${name}`,
      );
    }
    const wasCut = spec.completed?.some((each) => each.stage === stage.name && each.pass === record.pass);
    const mayBeShort =
      wasCut || spec.expedite?.soak || stage.soak?.includes('bd') || stage.gates?.some(({ passAfter }) => passAfter);
    if (judged.length === 0 || mayBeShort || record.pass === 'prepare') return;
    const start = Date.parse(record.start);
    const blind = this.#outages
      .map(({ from, to }) => (to ?? this.#now) - Math.max(from, start))
      .filter((length) => length > parseDuration('5m'))
      .reduce((total, length) => total + length, 0);
    this.#require(
      'a soak lasts its time, observed',
      this.#now - start - blind >= parseDuration(stage.soak ?? '0s'),
      title,
    );
  }
}
