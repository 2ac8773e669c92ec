import { obstacleTo } from '../../engine/clusters/locks.ts';
import type { Directive, Precheck } from '../../engine/delivery/directive.ts';
import type { Decision } from '../../engine/kind/decision.ts';
import { disruptionOf, recordDecision } from '../../engine/records/decision.ts';
import { bestRecords, hasNewCrash, withFailedContainers } from '../../engine/records/failed-containers.ts';
import { precheckPassed, recordPrecheck } from '../../engine/records/precheck.ts';
import { recordPreview } from '../../engine/records/status.ts';
import { type FailedContainer, hasExited } from '../../model/kubernetes/failed-container.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';
import type { DeliveryStatus, Disruption } from '../../model/resources/delivery.ts';
import { sameJson } from '../../model/values/digest.ts';
import { NoOwner, type RequestData, type Worker } from '../../worker/contract.ts';
import type { Owners } from '../owners/owners.ts';
import type { Permits } from '../owners/permits.ts';
import { parseDeliveryKey } from '../runtime/delivery-key.ts';
import type { Assignment, Instructions } from './assignments.ts';
import type { Continuation, DeliveryClient } from './client.ts';
import { checkDueGates, type GateCheckOptions, type GateResults } from './gate-checks.ts';
import type { ScopeTotals } from './scope-totals.ts';

/** Takes what a driver reports while its action runs. */
export interface ActionListener {
  onWait(why: Reason | undefined): void;
  onFailedContainers(containers: readonly FailedContainer[]): Promise<void>;
}

export interface RunnerOptions extends GateCheckOptions {
  readonly owners: Owners;
  readonly scopeTotals: ScopeTotals;
  /** The actions that are running, by the keys of their Deliveries. */
  readonly actions: Map<string, ActionListener>;
  readonly signal: AbortSignal;
}

/**
 * Returns whether a decision made under one set of instructions holds under the other. A precheck or a preview stores
 * no target, so only its directive tells of a newer revision. What was seen before a soak ended does not count after it.
 */
function asksTheSame(one: Instructions, other: Instructions): boolean {
  const essence = ({ directive, status }: Instructions) => [
    directive.do,
    directive.target,
    directive.do === 'drive' ? directive.soakEnds : undefined,
    status,
  ];
  return sameJson(essence(one), essence(other));
}

const restsOnWatches = (decision: Decision): boolean =>
  decision.outcome === 'failed' || (decision.outcome === 'done' && decision.unhealthy !== undefined);

/**
 * Has a cluster's owner observe and decide, stores the decision, and only then has the owner act. It lives for one
 * reconciliation. It asks for its instructions again after every wait, so it never acts on old ones.
 */
export class DeliveryRunner {
  /** When the Delivery must be reconciled again, even without an event. */
  wakeAt: number | undefined;
  readonly #key: string;
  readonly #cluster: string;
  readonly #client: DeliveryClient;
  readonly #options: RunnerOptions;
  /** The owner that keeps an action which it has not been told to take. */
  #keeperOfAction: Worker | undefined;
  /** The permits of the owner that was asked for one. */
  #permits: Permits | undefined;
  /** The directive under which the driver last had nothing to do. */
  #idleUnder: Directive | undefined;
  #hasDeclinedAction = false;
  /** What the last action would have disrupted, if another change's lock kept it from running. */
  #blockedStep: Disruption | undefined;
  #hasReread = false;

  constructor(key: string, client: DeliveryClient, options: RunnerOptions) {
    this.#key = key;
    this.#cluster = parseDeliveryKey(key).cluster;
    this.#client = client;
    this.#options = options;
  }

  /** Returns whether the driver would only repeat itself. A declined action is asked for again once it may be taken. */
  isIdle({ directive, locks, needsReread }: Instructions): boolean {
    if (needsReread) return false;
    // The other change may have finished while the wait for it was being stored, and then no event is left to come.
    if (this.#blockedStep && !obstacleTo(locks, this.#blockedStep)) return false;
    const essence = (each: Directive | undefined) => each && { ...each, notice: undefined, act: undefined };
    const mayActNow = directive.do === 'drive' && directive.act !== 'Never' && this.#hasDeclinedAction;
    return !mayActNow && sameJson(essence(this.#idleUnder), essence(directive));
  }

  /** Call when the cluster is admitted, so that the driver is asked again even under a directive that it has seen. */
  reset(): void {
    this.#idleUnder = undefined;
  }

  /** Takes one of the permits of the cluster's owner. A Delivery that gets none is woken later. */
  tryTakePermit(): boolean {
    const { permits } = this.#options.owners.require(this.#cluster);
    if (permits !== this.#permits) this.#permits?.release(this.#key);
    this.#permits = permits;
    return permits.tryTake(this.#key, { isUrgent: this.#client.isUrgent() });
  }

  /** Call when the reconciliation ends. */
  end(): void {
    this.#keeperOfAction?.discardAction(this.#key);
    (this.#permits ?? this.#options.owners.find(this.#cluster)?.permits)?.release(this.#key);
  }

  stopWatching(): void {
    this.#options.owners.stopWatching(this.#key);
    this.#options.scopeTotals.remove(this.#key);
    this.#client.watchOtherChanges(false);
  }

  /** Returns the version that the cluster's API server reports. */
  readVersion(cluster: FleetMember): Promise<string | undefined> {
    return this.#callOwner((owner) => owner.readVersion({ cluster }));
  }

  /** Observes the cluster once, and carries out what the driver decides. */
  async run(assignment: Assignment): Promise<Continuation> {
    const { directive } = assignment;
    if (directive.do === 'precheck' && !directive.asksDriver)
      return this.#storePrecheck(assignment, directive, precheckPassed);
    const { request } = assignment;
    if (assignment.needsReread) await this.#callOwner((owner) => owner.reread({ cluster: request.cluster }));
    const { worker: observer, watched } = this.#options.owners.require(this.#cluster);
    watched.add(this.#key);
    const decision = await this.#callOwner((owner) => owner.decide(request));
    this.#keeperOfAction = decision.outcome === 'act' ? observer : undefined;
    // When a cluster finishes, only that is stored. Its gates are then due at once, and are checked the next time.
    const isGated = decision.outcome === 'done' ? request.finished : decision.gatedSince !== undefined;
    const hasGates = directive.do === 'drive' && directive.gates.length > 0;
    const gates = isGated && hasGates ? await checkDueGates(assignment, this.#options, decision.gatedSince) : undefined;
    const instructions = this.#client.instructions();
    const isSameOwner = this.#options.owners.find(this.#cluster)?.worker === observer;
    const isCurrent = isSameOwner && instructions !== undefined && asksTheSame(instructions, assignment);
    if (!isCurrent || decision.outcome !== 'done') this.#client.discardObservation();
    return isCurrent ? this.#carryOut(instructions, request, decision, gates) : 'again';
  }

  /** Stores a decision, and then takes its action if the instructions allow it. */
  async #carryOut(
    instructions: Instructions,
    request: RequestData,
    decision: Decision,
    gates: GateResults | undefined,
  ): Promise<Continuation> {
    const { clock } = this.#options;
    const { directive, rules, locks, status: before } = instructions;
    this.#blockedStep = undefined;
    if (directive.do === 'precheck') return this.#storePrecheck(instructions, directive, decision);
    if (directive.do === 'preview') {
      this.#idleUnder = directive;
      return this.#client.saveOrEnd(recordPreview(before, decision));
    }
    // Nothing is awaited between this check of the locks and `save`, so no other change can take them meanwhile.
    const obstacle = obstacleTo(locks, disruptionOf(decision));
    const { status, act, wakeAt } = recordDecision(before, decision, {
      drive: directive,
      rules,
      now: clock.now(),
      gates: gates?.records,
      obstacle,
    });
    const isFailing = status.work?.progress === 'Failed' && before.work?.progress !== 'Failed';
    if (isFailing && restsOnWatches(decision) && !this.#hasReread) {
      // Time may have run out only because the watches have gone silent.
      this.#hasReread = true;
      await this.#callOwner((owner) => owner.reread({ cluster: request.cluster }));
      return 'again';
    }
    if (act && !this.tryTakePermit()) return 'end';
    this.wakeAt = wakeAt;
    this.#client.watchOtherChanges(decision.awaitsOtherChange === true);
    this.#idleUnder = act ? undefined : directive;
    this.#hasDeclinedAction = decision.outcome === 'act' && !act && !status.work?.slot;
    if (decision.outcome === 'act' && obstacle) this.#blockedStep = disruptionOf(decision);
    if (status.work?.health === 'Healthy') this.#client.confirm();
    await this.#client.save(status);
    this.#client.confirmReread(directive.soakEnds);
    // The cluster is admitted to its rollback only after this call has returned, so the pods are still there.
    await this.#keepLogsIfDue(request, [decision, gates], { status, isFailing });
    if (act) await this.#act({ ...request, checkpoint: status.checkpoint }, decision);
    return 'again';
  }

  /**
   * Stores a container's log when its crash is first seen, and again when the cluster fails. The log of a container
   * that is still running is stored only when the cluster fails.
   */
  async #keepLogsIfDue(
    request: RequestData,
    sources: readonly (Pick<Decision, 'failedContainers'> | undefined)[],
    { status, isFailing }: { status: DeliveryStatus; isFailing: boolean },
  ): Promise<void> {
    const containers = sources.flatMap((each) => each?.failedContainers ?? []);
    if (isFailing && containers.length > 0) await this.#keepLogs(request, containers);
    else if (hasNewCrash(containers, status)) await this.#keepLogs(request, containers.filter(hasExited));
  }

  async #keepLogs(request: RequestData, containers: readonly FailedContainer[]): Promise<void> {
    const records = await this.#options.ownerOf(this.#cluster).storeLogs(request, containers);
    await this.#client.amend((status) => withFailedContainers(status, bestRecords(records, status)));
  }

  async #storePrecheck(
    { status: before, announcement }: Instructions,
    directive: Precheck,
    decision: Decision,
  ): Promise<Continuation> {
    const { status, wakeAt } = recordPrecheck(before, decision, {
      directive,
      announcement,
      now: this.#options.clock.now(),
    });
    this.#idleUnder = directive;
    this.wakeAt = wakeAt;
    await this.#client.save(status);
    // Confirming before the write would let a result from before a restart count for a moment.
    this.#client.confirm();
    return 'again';
  }

  async #act(request: RequestData, decision: Decision): Promise<void> {
    if (decision.outcome !== 'act') return;
    const { signal, actions } = this.#options;
    const { id, cluster } = request;
    signal.throwIfAborted();
    let storingNotes = Promise.resolve();
    // The action must go on even if its note cannot be stored.
    const store = (write: () => Promise<void>): Promise<void> => {
      storingNotes = storingNotes.then(write).catch(() => {});
      return storingNotes;
    };
    const listener: ActionListener = {
      onWait: (why) => void store(() => this.#client.amend((status) => ({ ...status, note: why ?? decision.why }))),
      onFailedContainers: (containers) => store(() => this.#keepLogs(request, containers)),
    };
    const checkpoint = await this.#callOwner((owner) => {
      this.#keeperOfAction = undefined;
      actions.set(id, listener);
      return owner.act({ id, cluster, checkpoint: request.checkpoint }).finally(() => {
        actions.delete(id);
        return storingNotes;
      });
    });
    if (checkpoint !== undefined) this.#client.keepCheckpoint(checkpoint);
  }

  /** Calls the cluster's owner. An error is stored in the Delivery's status, and thrown on so that the queue retries. */
  async #callOwner<Result>(call: (owner: Worker) => Promise<Result>): Promise<Result> {
    try {
      return await call(this.#options.ownerOf(this.#cluster));
    } catch (error) {
      this.#options.signal.throwIfAborted();
      if (!(error instanceof NoOwner)) await this.#client.reportError(error);
      throw error;
    }
  }
}
