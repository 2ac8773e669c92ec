// These rules cover edits of Secrets, labels and variables. They take a rollout's values from the files, not its pins.
import { Records } from './records.ts';

/** Reads the records of one change as they apply to the rollout of one edit. */
export class EditRecords extends Records {
  #whole;
  #edit;

  constructor(whole, edit) {
    super(whole.subject, whole.referee);
    this.#whole = whole;
    this.#edit = edit;
  }

  get stages() {
    return this.#whole.stages;
  }

  statusOf({ edits = [], work, state } = {}) {
    const { wanted, failure, skipped } = edits.find(({ revision }) => revision === this.#edit) ?? {};
    return { wanted, failure, skipped, work, state, lastGood: 0 };
  }

  delivery(name) {
    const { spec, status } = this.#whole.delivery(name) ?? {};
    return { spec: spec?.edits?.find(({ revision }) => revision === this.#edit), status: this.statusOf(status) };
  }

  /**
   * Returns whether the cluster runs an earlier revision that still selects it, and was given the edit or really lacks
   * it.
   */
  selects(rollout, name) {
    const { wanted, removal } = this.#whole.delivery(name)?.status ?? {};
    const revision = wanted && wanted.intent !== 'Withdraw' && this.rollout(rollout.spec.scope, wanted.revision);
    if (!revision || removal || wanted.revision > this.#edit || !this.#whole.selects(revision, name)) return false;
    return this.delivery(name).status.wanted !== undefined || !this.#has(rollout, name);
  }

  hasFailed(rollout, name) {
    return super.hasFailed(rollout, name) && this.selects(rollout, name);
  }

  isSound(name, rollout) {
    return this.#has(rollout, name) && this.subject.isHealthy(name, this.#passOf(name));
  }

  /** Returns the name of the cluster's phase in the revision that it has. */
  #passOf(name) {
    const { revision, pass } = this.#whole.delivery(name).status.wanted;
    const { stages } = this.rollout(this.scopeOf(name), revision).status;
    return [...new Set(stages.map((each) => each.pass))][pass];
  }

  /**
   * Returns whether each edited input that the cluster reads really has the value of this edit or of a later rollout.
   */
  #has({ spec }, name) {
    const isRelabelled = this.#whole.delivery(name)?.spec.labelEdits?.some(({ revision }) => revision === this.#edit);
    const edited = inputsOf(spec).filter((input) => isRelabelled || !clusterKeysOf(spec.edit).includes(input));
    const later = this.referee.inputs.of(this).filter((each) => each.revision >= this.#edit);
    return Object.entries(this.subject.configOf(name, this.#passOf(name)) ?? {}).every(
      ([input, value]) => !edited.includes(input) || later.some((each) => each.valueOf(name, input) === value),
    );
  }
}

/** No test gives a label and a variable the same name. */
const clusterKeysOf = ({ labels, vars = [] }) => [...labels, ...vars];

const inputsOf = ({ secrets = {}, edit }) => [
  ...Object.keys(secrets).map((key) => key.split('/')[0]),
  ...clusterKeysOf(edit),
];

/** The key survives a restore, which a UID does not. */
const keyOf = ({ name, creationTimestamp }) => `${name} ${creationTimestamp}`;

/** Remembers which values were current when each rollout was opened, and which stages it has opened since. */
export class InputHistory {
  /** Each rollout has its `revision`, its `scope`, the `opened` stages, and `valueOf(cluster, input)`. */
  rollouts = [];
  #referee;
  /** Holds the stages that each cluster has been in, and the values that it has run or was registered with. */
  #clusters = new Map();

  constructor(referee) {
    this.#referee = referee;
  }

  /** Returns the rollouts of one change. */
  of({ subject }) {
    return this.rollouts.filter(({ change }) => change === subject.id);
  }

  receive({ kind, metadata, spec, status }) {
    if (kind === 'Cluster') this.#of(metadata.name).stages.add(metadata.labels?.stage);
    // A cluster that is new to the change has no earlier label to keep.
    if (kind === 'Delivery' && !status) {
      const labels = this.#labelsOf(this.#referee.get('Cluster', spec.cluster));
      for (const value of ['', ...Object.values(labels)]) this.#of(spec.cluster).values.add(value);
    }
    if (kind !== 'Rollout') return;
    const known = this.rollouts.find(({ key }) => key === keyOf(metadata)) ?? this.#open(keyOf(metadata), spec);
    for (const { name, start } of status?.stages ?? []) if (start) known.opened.add(name);
  }

  /** Checks that no edit reaches a later stage first, by what is really being written to the cluster. */
  checkWrite(records, { cluster: { name }, target, edit }, config = {}) {
    const { stages, values } = this.#of(name);
    stages.add(records.stageOf(name).name);
    const isGoingBack = !edit && target.intent === 'Restore';
    const isImmediate = (input) =>
      records.change.spec.onSecretChange === 'Immediate' &&
      ![records.change.spec.label, records.change.spec.variable].includes(input);
    for (const [input, value] of Object.entries(config)) {
      const hasOpened = (rollout) =>
        rollout.carries(input) &&
        rollout.valueOf(name, input) === value &&
        [...stages].some((each) => rollout.opened.has(each));
      if (!values.has(value) && !isGoingBack && !isImmediate(input)) {
        const own = this.of(records).filter(({ scope }) => scope === records.scopeOf(name));
        records.require('no edit reaches a later stage first', own.some(hasOpened), `${input}=${value} on ${name}`);
      }
      values.add(value);
    }
  }

  /** Returns whether one of these stored Rollouts has carried each value of `config` to the cluster. */
  areAmong(records, stored, name, config = {}) {
    const { onSecretChange, label, variable } = records.change.spec;
    const keys = stored.map(({ metadata }) => keyOf(metadata));
    const own = this.rollouts.filter(({ key }) => keys.includes(key));
    return Object.entries(config).every(
      ([input, value]) =>
        (onSecretChange === 'Immediate' && ![label, variable].includes(input)) ||
        own.some((each) => each.carries(input) && each.valueOf(name, input) === value),
    );
  }

  #open(key, spec) {
    const secrets = { ...this.#referee.environment.secrets };
    const labels = new Map(this.#referee.all('Cluster').map((each) => [each.metadata.name, this.#labelsOf(each)]));
    // The Rollouts of one revision are created one scope after another.
    const sibling = this.rollouts.findLast(
      (each) => each.change === spec.change && each.revision === spec.revision && each.fingerprint === spec.fingerprint,
    );
    const isSibling = sibling && sibling.scope !== spec.scope && this.#isStored(sibling.key);
    const rollout = {
      key,
      change: spec.change,
      revision: spec.revision,
      fingerprint: spec.fingerprint,
      scope: spec.scope,
      opened: new Set(),
      carries: (input) => !spec.edit || inputsOf(spec).includes(input),
      valueOf: isSibling ? sibling.valueOf : (cluster, input) => secrets[input] ?? labels.get(cluster)?.[input] ?? '',
    };
    this.rollouts.push(rollout);
    return rollout;
  }

  #isStored(key) {
    return this.#referee.all('Rollout').some(({ metadata }) => keyOf(metadata) === key);
  }

  #labelsOf({ metadata, spec } = {}) {
    const fleet = this.#referee.get('Fleet', spec?.fleet ?? 'default');
    return { ...fleet?.metadata.labels, ...metadata?.labels, ...fleet?.spec.vars, ...spec?.vars };
  }

  #of(name) {
    if (!this.#clusters.has(name)) this.#clusters.set(name, { stages: new Set(), values: new Set() });
    return this.#clusters.get(name);
  }
}
