export const share = (amount, total, round) =>
  typeof amount === 'number' ? amount : round((Number.parseInt(amount, 10) * total) / 100);

const singleStage = [{ name: 'all' }];

/**
 * Reads the stored resources of one change, with no code of the engine. The `subject` describes the change:
 *
 * - `id`, `kind`, `name` and `killSwitch`, the annotation;
 * - `scopeOf(cluster, spec)`, and `follows(scope, spec)`, the scope before it if there is one;
 * - `holdMs(pass)` and `soaks(pass)`;
 * - `isSound(name, rollout, pass)`: the cluster really has what that phase delivers;
 * - `isMidStep(name)`: it really is where it must not be left;
 * - for a change that reads Secrets or labels: `configOf(name, pass)`, the values that it really has, and
 *   `isHealthy(name, pass)`;
 * - for a change whose stages may pass unchanged without a soak: `versionOf(name)`, the version that it really runs;
 * - optionally `isHeldInPlace(name)`, for one whose dependency is switched off, and `isPermanent`.
 */
export class Records {
  subject;
  referee;
  #sequence;

  constructor(subject, referee) {
    this.subject = subject;
    this.referee = referee;
  }

  get change() {
    return this.referee.get(this.subject.kind, this.subject.name);
  }

  get stages() {
    this.#sequence = this.referee.get('Sequence', 'standard') ?? this.#sequence;
    return this.change.spec.sequence ? this.#sequence.spec.stages : singleStage;
  }

  require(rule, holds, detail) {
    this.referee.require(rule, holds, `${this.subject.id}, ${detail}`);
  }

  cluster(name) {
    return this.referee.get('Cluster', name);
  }

  /** Returns the cluster's Delivery, unless the cluster has been rebuilt since it was written. */
  delivery(name) {
    const delivery = this.#find('Delivery', { cluster: name });
    const [recorded, actual] = [delivery, this.cluster(name)].map((each) => each?.status?.identity);
    return recorded && actual && recorded !== actual ? { spec: delivery.spec } : delivery;
  }

  rollout(scope, revision) {
    return this.#find('Rollout', { scope, revision });
  }

  scopeOf(name) {
    return this.subject.scopeOf(this.cluster(name), this.change.spec);
  }

  stageOf(name) {
    const { stages } = this;
    return stages.find((stage) => stage.name === this.cluster(name).metadata.labels.stage) ?? stages.at(-1);
  }

  members(scope, stage = undefined) {
    const names = this.referee.all('Cluster').map(({ metadata }) => metadata.name);
    return names.filter((name) => this.scopeOf(name) === scope && (!stage || this.stageOf(name) === stage));
  }

  selects({ spec: { clusterSelector } }, name) {
    const { labels } = this.cluster(name).metadata;
    return (
      clusterSelector !== undefined &&
      Object.entries(clusterSelector.matchLabels ?? {}).every(([key, value]) => labels[key] === value)
    );
  }

  isSound(name, rollout, pass) {
    return this.subject.isSound(name, rollout, pass);
  }

  isSwitchedOff(name) {
    return this.cluster(name).metadata.annotations?.[this.subject.killSwitch] === 'false';
  }

  isObserved(name) {
    return [this.cluster(name), this.change].some(({ spec }) => spec.mode === 'Observe');
  }

  isPaused(name) {
    return this.referee.all('Pause').length > 0 || !!this.cluster(name).metadata.annotations?.['sluice.dev/pause'];
  }

  isSkipped(rollout, name) {
    const { spec, status } = this.delivery(name) ?? {};
    const isForced = rollout.spec.completed?.some(({ force, stage }) => force && stage === this.stageOf(name).name);
    return (
      isForced ||
      this.cluster(name).spec.mode === 'Observe' ||
      [spec?.skip?.revision, status?.skipped].includes(rollout.spec.revision)
    );
  }

  hasFailed(rollout, name) {
    const { spec, status } = this.delivery(name) ?? {};
    const attempt = (rollout.spec.retries ?? 0) + (spec?.retries ?? 0);
    return (
      status?.failure?.revision === rollout.spec.revision &&
      status.failure.attempt === attempt &&
      !this.isSkipped(rollout, name)
    );
  }

  isWithinBudget(rollout, stage) {
    const peers = this.members(rollout.spec.scope, stage);
    const failed = peers.filter((name) => this.hasFailed(rollout, name));
    return failed.length <= share(stage.maxFailures ?? 0, peers.length, Math.floor);
  }

  #find(kind, fields) {
    const wanted = Object.entries({ change: this.subject.id, ...fields });
    return this.referee.all(kind).find(({ spec }) => wanted.every(([key, value]) => spec[key] === value));
  }
}
