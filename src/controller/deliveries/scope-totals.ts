import type { ScopeUsage } from '../../changes/driver.ts';

interface Totals {
  readonly members: Map<string, ScopeUsage['amounts']>;
  readonly sums: Record<string, number>;
  /** Which limits were exceeded at the last report. */
  exceeded: string;
}

/** Adds up what the Deliveries of each scope report. See `DeliveryRequest.sumOverScope`. */
export class ScopeTotals {
  readonly #scopes = new Map<string, Totals>();
  readonly #scopeOf = new Map<string, string>();
  readonly #wake: (key: string) => void;

  constructor(wake: (key: string) => void) {
    this.#wake = wake;
  }

  add(key: string, scope: string, { amounts, limits }: ScopeUsage): ScopeUsage['amounts'] {
    const totals: Totals = this.#scopes.get(scope) ?? { members: new Map(), sums: {}, exceeded: '' };
    this.remove(key);
    addTo(totals.sums, amounts, 1);
    const exceeded = limits.flatMap(({ amount, max }, index) => ((totals.sums[amount] ?? 0) > max ? index : [])).join();
    if (exceeded !== totals.exceeded) for (const other of totals.members.keys()) this.#wake(other);
    totals.exceeded = exceeded;
    totals.members.set(key, amounts);
    this.#scopes.set(scope, totals);
    this.#scopeOf.set(key, scope);
    return { ...totals.sums };
  }

  remove(key: string): void {
    const scope = this.#scopeOf.get(key) ?? '';
    const totals = this.#scopes.get(scope);
    if (!totals) return;
    addTo(totals.sums, totals.members.get(key) ?? {}, -1);
    totals.members.delete(key);
    this.#scopeOf.delete(key);
    if (totals.members.size === 0) this.#scopes.delete(scope);
  }
}

function addTo(sums: Record<string, number>, amounts: ScopeUsage['amounts'], sign: 1 | -1): void {
  for (const [name, amount] of Object.entries(amounts)) sums[name] = (sums[name] ?? 0) + sign * amount;
}
