import type { Calendar } from '../../calendar/calendar.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import type { Claim } from '../../model/resources/resource.ts';
import { namedScope, type Rollout } from '../../model/resources/rollout.ts';
import { resolveAmount } from '../../model/values/amount.ts';
import type { PromotionPolicy } from '../kind/policies.ts';
import { type RolloutStep, type Scope, type Stage, stepsOf } from '../kind/scope.ts';
import { ClusterSet, StageCohorts } from './cohorts.ts';
import { type DeliveryFacts, isTargetedBy } from './delivery-facts.ts';
import { RolloutHistory } from './rollout-history.ts';
import { type Tally, tallyOf } from './tally.ts';

/** What the rules of one scope need to know of the rest of the cache. */
export interface ScopeEnvironment {
  /** Returns why everything is paused, or undefined if no Pause exists. */
  pauseAll(): Reason | undefined;
  /** Returns why no rollout may move, if a Source has stored only some of the resources of a commit. */
  partialCommit(): Reason | undefined;
  /** Returns whether the change has been edited or deleted, and the revision for that has yet to be opened. */
  needsRevision(): boolean;
  /** Returns why that revision cannot be opened, if the controller has tried. */
  refusal(): Reason | undefined;
  /** Returns a policy's calendar. Without a name, it returns the calendar of a cluster that has no policy. */
  calendar(policy: string | undefined): Calendar | undefined;
  /** Returns whether any cluster at all is registered. */
  hasClusters(): boolean;
  /** Returns the states of all the scopes of this change, this one among them. */
  siblings(): readonly ScopeState[];
  scopesSummary(revision: number): ScopesSummary;
  /** Lists the changes that each revision starts after. */
  after(): readonly ChangeId[];
  promotion(): PromotionPolicy;
  /** Returns a claim of this change whose version is newer than the one that the change `earlier` has. */
  claimAheadOf(earlier: ChangeId): Claim | undefined;
  /** Describes another change. The caller may read only `scope` and `history` of its states. */
  relatedChange(change: ChangeId): { exists: boolean; isEdited: boolean; scopeStates: readonly ScopeState[] };
  /** Stored health is taken as it is, since this process reads no cluster. */
  readonly trustStored: boolean;
  /** How long the objects of one commit may take to arrive. */
  readonly settleMs: number;
}

/** How far all the scopes of a change have come with one revision. Each scope asks about the others, so they share one. */
export interface ScopesSummary {
  /** The scopes, not deferred, whose prechecks have not all passed. No scope is given notice while there is one. */
  readonly unready: ReadonlySet<string>;
  /** The scopes that no later scope has to wait for. */
  readonly finished: ReadonlySet<string>;
}

/**
 * One scope of one change: its rollouts, and the clusters of its stages. The engine's rules are functions of this
 * state.
 */
export class ScopeState {
  readonly change: string;
  readonly scope: Scope;
  readonly steps: readonly RolloutStep[];
  readonly environment: ScopeEnvironment;
  history: RolloutHistory;
  /** The states of the scope's edits, oldest first. */
  edits: readonly ScopeState[] = [];
  /** In the state of an edit, `edit` is the edit's Rollout and `base` is the state of the scope's revisions. */
  readonly edit: Rollout | undefined;
  readonly base: ScopeState | undefined;
  readonly #stageCohorts = new Map<Stage, StageCohorts>();
  readonly #tallies = new Map<Stage, { inputs: unknown[]; tally: Tally }>();
  /** The clusters whose admission is being stored, and whose slots must not be given away meanwhile. */
  readonly #reserved: ReadonlySet<string>;

  constructor(change: string, scope: Scope, environment: ScopeEnvironment, reserved: ReadonlySet<string>) {
    this.change = change;
    this.scope = scope;
    this.steps = stepsOf(scope);
    this.environment = environment;
    this.history = new RolloutHistory(scope, []);
    this.#reserved = reserved;
  }

  /**
   * Returns the command that sends a control to the current rollout, and to no other. It names the scope unless that is
   * the default, and the revision once the scope has edits.
   */
  command(control: string, ...flags: string[]): string {
    const revision = this.history.current?.spec.revision;
    const isAmbiguous = this.edit !== undefined || this.edits.some(({ history }) => history.current);
    return this.commandFor(isAmbiguous ? revision : undefined, control, ...flags);
  }

  /** Returns the command that sends a control to one revision of this scope. */
  commandFor(revision: number | undefined, control: string, ...flags: string[]): string {
    const named = revision ? [`--revision ${revision}`] : [];
    const scope = namedScope(this.scope.name) ? [`--scope ${this.scope.name}`] : [];
    return ['sluice', control, this.change, ...flags, ...scope, ...named].join(' ');
  }

  editRollouts(): Rollout[] {
    return this.edits.flatMap(({ edit }) => edit ?? []);
  }

  /** Returns a cluster's facts as this state's rollouts see them. Only the state of an edit sees them differently. */
  factsForRollout(facts: DeliveryFacts): DeliveryFacts {
    return facts;
  }

  cohorts(stage: Stage): StageCohorts {
    const cohorts = this.#stageCohorts.get(stage) ?? new StageCohorts();
    this.#stageCohorts.set(stage, cohorts);
    return cohorts;
  }

  clustersIn(...stages: readonly Stage[]): ClusterSet {
    const [only] = stages;
    if (only && stages.length === 1) return this.cohorts(only).all();
    return new ClusterSet(stages.flatMap((stage) => this.cohorts(stage).all().cohorts));
  }

  /** Returns the clusters that a revision goes to, or withdraws the change from. */
  targetedClusters(revision: number, stages = this.scope.stages): ClusterSet {
    return this.clustersIn(...stages).where((facts) => isTargetedBy(facts, revision));
  }

  /** Returns whether a stage is an empty one of an optional scope, which is not worth reporting. */
  isUnusedStage(name: string): boolean {
    const stage = this.scope.stages.find((each) => each.name === name);
    return this.scope.optional === true && stage !== undefined && this.cohorts(stage).size === 0;
  }

  placements(): Placement[] {
    return this.scope.stages.map((stage) => ({ scopeState: this, stage }));
  }

  stagesAfter(stage: Stage): Stage[] {
    return this.scope.stages.slice(this.scope.stages.indexOf(stage) + 1);
  }

  /**
   * Sorts a step's clusters by outcome. Every cohort's directive needs this, so the last result is kept until a cluster
   * moves or a Rollout is written.
   */
  tally(rollout: Rollout, step: RolloutStep): Tally {
    const clusters = this.clustersIn(step.stage);
    const inputs = [clusters, rollout, step.phaseIndex, this.history];
    const known = this.#tallies.get(step.stage);
    if (known?.inputs.every((input, index) => input === inputs[index])) return known.tally;
    const tally = tallyOf(clusters, rollout, step, this.history);
    this.#tallies.set(step.stage, { inputs, tally });
    return tally;
  }

  /** Returns the first step that the rollout has not passed. */
  firstUnpassedStep(rollout: Rollout): RolloutStep | undefined {
    return this.steps.find(({ stage, phaseIndex }) => !this.history.hasPassed(rollout, stage, phaseIndex));
  }

  /** Returns the last step that `promoteThrough` lets a rollout reach. */
  lastPermittedStep(): RolloutStep | undefined {
    return this.steps.findLast(({ stage }) => stage.permitted);
  }

  concurrency(stage: Stage): number {
    const total = this.targetedClusters(this.history.current?.spec.revision ?? 0, [stage]).size;
    return Math.max(1, resolveAmount(stage.maxConcurrency, total, Math.ceil));
  }

  isReserved(cluster: string): boolean {
    return this.#reserved.has(cluster);
  }

  freeSlots(stage: Stage): number {
    const cohorts = this.cohorts(stage);
    const held = this.clustersIn(stage).where(({ slot }) => slot).size;
    const reserved = [...this.#reserved].filter((cluster) => cohorts.cohortOf(cluster)?.facts.slot === false).length;
    return this.concurrency(stage) - held - reserved;
  }
}

/** The scope and the stage that one cluster is in under one change. */
export interface Placement {
  readonly scopeState: ScopeState;
  readonly stage: Stage;
}
