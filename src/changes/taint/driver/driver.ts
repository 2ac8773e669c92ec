import type { Snapshot } from '../../../nodes/scheduling/snapshot/snapshot.ts';
import type { Driver, DriverContext, PermissionsRequest } from '../../driver.ts';
import { Observers } from '../../observers.ts';
import { decideTaints } from '../decide/decide.ts';
import type { TaintAction, TaintCheckpoint, TaintComparisonRequest, TaintRequest } from '../decide/types.ts';
import { type TaintContent, type TaintPolicySpec, taintContentOf } from '../spec/schema.ts';
import { actOnTaints } from './act.ts';
import { compareTaints, describeTaints } from './compare.ts';
import { TaintObserver } from './observer.ts';
import { taintRules } from './permissions.ts';

/** The driver of TaintPolicy. It taints nodes in batches, one effect at a time. */
export class TaintDriver implements Driver<TaintPolicySpec, TaintContent, Snapshot, TaintAction, TaintCheckpoint> {
  readonly decide = decideTaints;
  readonly #context: DriverContext;
  readonly #observers = new Observers((id) => new TaintObserver(id, this.#context));

  constructor(context: DriverContext) {
    this.#context = context;
  }

  async resolve(spec: TaintPolicySpec) {
    return { content: taintContentOf(spec), summary: describeTaints(spec) };
  }

  /** Finds nothing, since a blocker stops only its own cluster. `compare` reports it, and `decide` stalls on it. */
  async preflight() {
    return [];
  }

  compare(cases: readonly TaintComparisonRequest[], signal: AbortSignal) {
    return compareTaints(cases, { context: this.#context, signal });
  }

  async permissions(usage: PermissionsRequest<TaintPolicySpec, TaintContent>) {
    return taintRules(usage);
  }

  observe(request: TaintRequest, wake: () => void) {
    return this.#observers.of(request.id).observe(request, wake);
  }

  act(request: TaintRequest, action: TaintAction, signal: AbortSignal) {
    return actOnTaints(request, action, { context: this.#context, signal });
  }

  forget(requestId: string): void {
    this.#observers.forget(requestId);
  }
}
