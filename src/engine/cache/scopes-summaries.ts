import { namesIfFew, progressOfScope } from '../ordering/scopes.ts';
import type { ScopeState, ScopesSummary } from '../state/scope-state.ts';

interface Entry {
  readonly summary: { unready: Set<string>; finished: Set<string> };
  /** The scopes that have changed since the summary was last read. */
  readonly outdated: Set<ScopeState>;
}

function include(names: Set<string>, name: string, isIncluded: boolean): void {
  if (isIncluded) names.add(name);
  else names.delete(name);
}

/** Keeps how far the scopes of a change have come with each revision, and looks again only at those that change. */
export class ScopesSummaries {
  readonly #scopeStates: () => readonly ScopeState[];
  readonly #entries = new Map<number, Entry>();
  /** The different lists of scopes that any scope follows. */
  #followed: (readonly string[])[] | undefined;

  constructor(scopeStates: () => readonly ScopeState[]) {
    this.#scopeStates = scopeStates;
  }

  of(revision: number): ScopesSummary {
    const scopeStates = this.#scopeStates();
    const entry = this.#entries.get(revision) ?? {
      summary: { unready: new Set<string>(), finished: new Set<string>() },
      outdated: new Set(scopeStates),
    };
    this.#entries.set(revision, entry);
    for (const scopeState of entry.outdated) {
      const { isUnready, isFinished } = progressOfScope(scopeState, revision);
      include(entry.summary.unready, scopeState.scope.name, isUnready);
      include(entry.summary.finished, scopeState.scope.name, isFinished);
    }
    entry.outdated.clear();
    return entry.summary;
  }

  /** Returns all that the rules make of the summaries that they have read. Most progress leaves the result the same. */
  waits(): unknown {
    this.#followed ??= [...new Set(this.#scopeStates().map(({ scope }) => scope.follows))];
    const followed = this.#followed;
    return [...this.#entries.keys()].map((revision) => {
      const { unready, finished } = this.of(revision);
      return [namesIfFew(unready), ...followed.map((names) => namesIfFew(names, (name) => !finished.has(name)))];
    });
  }

  markOutdated(scopeState: ScopeState): void {
    for (const { outdated } of this.#entries.values()) outdated.add(scopeState);
  }

  /** Call this when the scopes' states are replaced. */
  clear(): void {
    this.#entries.clear();
    this.#followed = undefined;
  }
}
