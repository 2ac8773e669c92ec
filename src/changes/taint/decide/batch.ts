import { isLive } from '../../../model/kubernetes/pods.ts';
import { keyOf, type Pod } from '../../../model/kubernetes/schemas.ts';
import { blockingTaints } from '../../../model/kubernetes/taints.ts';
import { because } from '../../../model/reporting/reason.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { formatDuration, parseDuration } from '../../../model/values/duration.ts';
import { planDrain } from '../../../nodes/drain/decide/plan.ts';
import type { NodeProgress } from '../../../nodes/drain/decide/types.ts';
import { stepSoakOf } from '../spec/settings.ts';
import { nodeNames, planEdits, planProbeRemoval, reasonUntil, type TaintContext, type TaintPlan } from './context.ts';
import { taintHealthProblem } from './health.ts';
import type { PolicyNode, TaintIntent } from './policy-node.ts';
import { drainFilters, mustMove } from './preflight.ts';
import { probeProblem, probesFor } from './probes.ts';
import type { TaintBatch, TaintStep } from './types.ts';

const steps: readonly TaintStep[] = ['PreferNoSchedule', 'NoSchedule', 'Move', 'NoExecute', 'Verify'];

/**
 * Takes one batch of nodes through the steps. Each method returns the next plan, or undefined once its part is done.
 */
export class BatchPlanner {
  readonly #nodes: readonly PolicyNode[];
  #context: TaintContext;
  #batch: TaintBatch;

  constructor(context: TaintContext, batch: TaintBatch) {
    const names = new Set(batch.nodes);
    this.#nodes = context.nodes.filter(({ name, wanted }) => names.has(name) && wanted.length > 0);
    this.#context = context;
    this.#batch = batch;
  }

  /** Returns what to do next, or undefined once the batch has taken its last step. */
  plan(): TaintPlan | undefined {
    for (const step of steps.slice(steps.indexOf(this.#batch.step))) {
      const { nodes, drain } = this.#batch;
      const isNext = step !== this.#batch.step;
      this.#update(isNext ? { nodes, drain, step, startedAt: this.#context.now } : this.#batch);
      const next = this.#checkHealth() ?? (step === 'Verify' ? this.#verify() : (this.#applyStep() ?? this.#soak()));
      if (next) return next;
    }
    return undefined;
  }

  #update(batch: TaintBatch, more?: Partial<TaintContext['checkpoint']>): TaintContext['checkpoint'] {
    this.#batch = batch;
    this.#context = { ...this.#context, checkpoint: { ...this.#context.checkpoint, ...more, batch } };
    return this.#context.checkpoint;
  }

  /** Holds the batch while the cluster is unhealthy, and restarts its soak afterwards. A rollback is never held. */
  #checkHealth(): TaintPlan | undefined {
    const { request, policy, snapshot, nodes, checkpoint, now } = this.#context;
    const why = policy.isRollback ? undefined : taintHealthProblem(snapshot, nodes, checkpoint.baseline);
    if (!why) return void this.#update(this.#batch, { unhealthySince: undefined });
    const unhealthySince = request.wasAway ? now : (checkpoint.unhealthySince ?? now);
    const failsAt = unhealthySince + timeoutOf(request);
    const unhealthy = this.#update({ ...this.#batch, soakingSince: undefined }, { unhealthySince });
    return now < failsAt
      ? { outcome: 'wait', why: reasonUntil(why, failsAt), checkpoint: unhealthy }
      : { outcome: 'failed', why, checkpoint: unhealthy };
  }

  #applyStep(): TaintPlan | undefined {
    const { step } = this.#batch;
    if (step === 'PreferNoSchedule' && this.#context.policy.isRollback) return undefined;
    if (step === 'PreferNoSchedule' || step === 'NoSchedule') return this.#edit(() => ({ upTo: step }));
    // The NoExecute step checks the drain again, since a pod may have arrived during the soak.
    const closed = this.#edit((node) => ({ upTo: 'NoSchedule', cordon: this.#needsCordon(node) }));
    return closed ?? this.#drain() ?? (step === 'NoExecute' ? this.#edit(() => ({ upTo: 'NoExecute' })) : undefined);
  }

  #edit(intentOf: (node: PolicyNode) => TaintIntent): TaintPlan | undefined {
    const { step } = this.#batch;
    const next = planEdits(this.#context, this.#nodes, intentOf, (names) =>
      because(
        'Tainting',
        step === 'Move'
          ? `Keeping new pods off ${names} before the drain.`
          : `Tainting ${names} with the effect ${step}.`,
      ),
    );
    return next?.outcome === 'act' ? this.#markActed(next) : next;
  }

  #markActed(next: TaintPlan): TaintPlan {
    return {
      ...next,
      checkpoint: { ...next.checkpoint, batch: { ...this.#batch, hasActed: true, soakingSince: undefined } },
    };
  }

  /** A cordon also keeps out the pods that belong there, so it is used only if the taints alone would let others in. */
  #needsCordon(node: PolicyNode): boolean {
    if (!node.needsSteps) return false;
    const { wanted } = node;
    const halfway = node.taintsAt('NoSchedule');
    const getsIn = (pod: Pod) => isLive(pod) && mustMove(pod, wanted) && blockingTaints(pod.spec, halfway).length === 0;
    return node.isCordonedByPolicy || this.#context.snapshot.pods.some(getsIn);
  }

  /**
   * Evicts the pods that must move. A drain never fails: past its timeout it shows as stalled, and continues when it
   * can.
   */
  #drain(): TaintPlan | undefined {
    const { request, snapshot, now } = this.#context;
    const { startedAt, drain = {} } = this.#batch;
    const due = this.#nodes.filter(({ needsSteps }) => needsSteps);
    const options = drainFilters(due[0]?.wanted ?? [], request.spec);
    const plan = planDrain(
      snapshot,
      { nodes: due.map(({ name }) => ({ name, startedAt })), options, memory: drain },
      now,
    );
    const checkpoint = this.#update({ ...this.#batch, drain: plan.memory });
    const { evictions } = plan;
    if (evictions.length > 0) {
      const why = because('Evicting', `Evicting the pods that do not tolerate the taints from ${nodeNames(due)}.`);
      return this.#markActed({ outcome: 'act', action: { verb: 'evict', evictions }, why, checkpoint });
    }
    const waitsOn = (state: NodeProgress['state']) => plan.nodes.find((node) => node.state === state)?.reasons[0];
    const waiting = waitsOn('Draining');
    const blocked = waitsOn('Blocked') ?? (waiting ? undefined : this.#returned(plan.nodes));
    if (blocked) return { outcome: 'stalled', why: reasonUntil(blocked, plan.wakeAt), checkpoint };
    if (!waiting) return undefined;
    const limit = parseDuration(request.spec.drainTimeout ?? '30m');
    if (now < startedAt + limit)
      return {
        outcome: 'wait',
        why: reasonUntil(waiting, Math.min(plan.wakeAt ?? Infinity, startedAt + limit)),
        checkpoint,
      };
    const message = `The drain has taken more than ${formatDuration(limit)}. ${waiting.message}`;
    return { outcome: 'stalled', why: because('DrainTimeout', message, plan.wakeAt), checkpoint };
  }

  #returned(nodes: readonly NodeProgress[]) {
    const node = nodes.find(({ returned }) => returned.length > 0);
    if (!node || this.#context.request.spec.acknowledge?.includes('PodWouldReturn')) return undefined;
    const message = `Pod ${node.returned[0]} was scheduled on ${node.name} during the drain, and NoExecute would delete it regardless of its PodDisruptionBudget. Narrow the pod's tolerations, or add PodWouldReturn to acknowledge.`;
    return because('PodWouldReturn', message);
  }

  #soak(): TaintPlan | undefined {
    const { request, policy, now } = this.#context;
    const { hasActed, step, soakingSince = now } = this.#batch;
    const endsAt = soakingSince + stepSoakOf(request.spec);
    if (!hasActed || policy.isRollback || now >= endsAt) return undefined;
    const why = because(
      'StepSoaking',
      `Soaking after the ${step} step on ${nodeNames(this.#nodes)}. The next step follows if the cluster stays healthy.`,
      endsAt,
    );
    return { outcome: 'wait', why, checkpoint: this.#update({ ...this.#batch, soakingSince }) };
  }

  #verify(): TaintPlan | undefined {
    const { request, policy, snapshot, checkpoint, now } = this.#context;
    const { verify } = request.spec;
    const { startedAt, isVerified } = this.#batch;
    const node = this.#nodes.find((each) => !each.node.spec?.unschedulable);
    if (!verify || !node || isVerified || policy.isRollback) return planProbeRemoval(this.#context);
    const probes = probesFor(node, { policy: policy.name, since: startedAt, verify }).map((probe) => {
      return { probe, pod: snapshot.pods.find((pod) => keyOf(pod) === keyOf(probe.pod)) };
    });
    const create = probes.flatMap(({ probe, pod }) => (pod ? [] : probe.pod));
    if (create.length > 0) {
      const why = because('Verifying', `Verifying the taints on ${node.name} with two probe pods.`);
      return { outcome: 'act', action: { verb: 'probe', create }, why, checkpoint };
    }
    const problems = probes.flatMap(({ probe, pod }) => (pod && probeProblem(probe, pod)) ?? []);
    const problem = problems.find(({ isFinal }) => isFinal) ?? problems[0];
    if (!problem) {
      this.#update({ ...this.#batch, isVerified: true });
      return planProbeRemoval(this.#context);
    }
    const failsAt = startedAt + timeoutOf(request);
    return problem.isFinal || now >= failsAt
      ? { outcome: 'failed', why: because('VerificationFailed', problem.why.message), checkpoint }
      : { outcome: 'wait', why: reasonUntil(problem.why, failsAt), checkpoint };
  }
}
