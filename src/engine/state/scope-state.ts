import type { Calendar } from '../../calendar/calendar.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import type { Claim } from '../../model/resources/resource.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { resolveAmount } from '../../model/values/amount.ts';
import { type RolloutStep, type Scope, type Stage, stepsOf } from '../kind/scope.ts';
import type { ScopesSummary } from '../policies/entry.ts';
import { ClusterSet, StageCohorts } from './cohorts.ts';
import { type DeliveryFacts, isTargetedBy } from './delivery-facts.ts';
import { RolloutHistory } from './rollout-history.ts';
import { type Tally, tallyOf } from './tally.ts';

/** What a track needs to know of the world around it. */
export interface ScopeEnvironment {
  /** Set while a Pause exists. */
  pauseAll(): Reason | undefined;
  /** The change has been edited or deleted, and the revision for that has yet to be opened. */
  needsRevision(): boolean;
  /** Without a name, the calendar of a cluster that has no policy. */
  calendar(policy: string | undefined): Calendar | undefined;
  /** Whether any cluster at all is registered. */
  hasClusters(): boolean;
  /** The tracks of this change. */
  siblings(): readonly ScopeState[];
  scopesSummary(revision: number): ScopesSummary;
  /** The changes that each revision starts after. */
  after(): readonly ChangeId[];
  /** It was written for Sveltos, where each tier names a version of its own. */
  isConverted(): boolean;
  /** Where it is ahead of one of those, and may not be. */
  lead(earlier: ChangeId): Claim | undefined;
  /** Another change. Only the scopes and ledgers of its tracks may be read. */
  neighbour(change: ChangeId): { exists: boolean; isEdited: boolean; scopeStates: readonly ScopeState[] };
  /** Stored health is taken as it is, since this process reads no cluster. */
  readonly trustStored: boolean;
  /** How long the objects of one commit may take to arrive. */
  readonly settleMs: number;
}

/** One scope of one change: its rollouts and the clusters of its stages. The rules are functions of a track. */
export class ScopeState {
  readonly change: string;
  readonly scope: Scope;
  readonly steps: readonly RolloutStep[];
  readonly environment: ScopeEnvironment;
  history: RolloutHistory;
  /** The tracks of the scope's edits, oldest first. */
  edits: readonly ScopeState[] = [];
  /** In the track of an edit: the edit's rollout, and the track of the scope's revisions. */
  readonly edit: Rollout | undefined;
  readonly base: ScopeState | undefined;
  readonly #stageCohorts = new Map<Stage, StageCohorts>();
  readonly #tallies = new Map<Stage, { inputs: unknown[]; tally: Tally }>();
  /** Clusters whose admission is being stored, and whose slot must not be given away meanwhile. */
  readonly #reserved: ReadonlySet<string>;

  constructor(change: string, scope: Scope, environment: ScopeEnvironment, reserved: ReadonlySet<string>) {
    this.change = change;
    this.scope = scope;
    this.steps = stepsOf(scope);
    this.environment = environment;
    this.history = new RolloutHistory(scope, []);
    this.#reserved = reserved;
  }

  /** The command that sends a control to the current rollout. It needs the revision once the scope has edits. */
  command(control: string, ...flags: string[]): string {
    const revision = this.history.current?.spec.revision;
    const isAmbiguous = this.edit !== undefined || this.edits.some(({ history }) => history.current);
    const named = revision && isAmbiguous ? [`--revision ${revision}`] : [];
    return ['sluice', control, this.change, ...flags, ...named].join(' ');
  }

  editRollouts(): Rollout[] {
    return this.edits.flatMap(({ edit }) => edit ?? []);
  }

  /** A cluster's standing as the rules of this track see it. */
  seen(facts: DeliveryFacts): DeliveryFacts {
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

  /** The clusters that a revision goes to, or withdraws the change from. */
  targetedClusters(revision: number, stages = this.scope.stages): ClusterSet {
    return this.clustersIn(...stages).where((facts) => isTargetedBy(facts, revision));
  }

  /** A scope with an entry has the same stages whatever its clusters, so an empty one is not worth a word. */
  isUnused(name: string): boolean {
    const stage = this.scope.stages.find((each) => each.name === name);
    return this.scope.entry !== undefined && stage !== undefined && this.cohorts(stage).size === 0;
  }

  stagesAfter(stage: Stage): Stage[] {
    return this.scope.stages.slice(this.scope.stages.indexOf(stage) + 1);
  }

  /** Every cohort's directive asks for it, so the last is kept until a cluster moves or a Rollout is written. */
  tally(rollout: Rollout, step: RolloutStep): Tally {
    const clusters = this.clustersIn(step.stage);
    const inputs = [clusters, rollout, step.phaseIndex, this.history];
    const known = this.#tallies.get(step.stage);
    if (known?.inputs.every((input, index) => input === inputs[index])) return known.tally;
    const tally = tallyOf(clusters, rollout, step, this.history);
    this.#tallies.set(step.stage, { inputs, tally });
    return tally;
  }

  /** The first step that the rollout has not passed. */
  firstUnpassedStep(rollout: Rollout): RolloutStep | undefined {
    return this.steps.find(({ stage, phaseIndex }) => !this.history.hasPassed(rollout, stage, phaseIndex));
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

/** Where one cluster stands under one change. */
export interface Placement {
  readonly scopeState: ScopeState;
  readonly stage: Stage;
}
