// A Source owns the set of its name. These rules keep Sources and people from overwriting each other by accident.
import type { LoadedBundle } from '../../load/bundle.ts';
import { InvalidInput, type Problem } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { sourceType } from '../../model/resources/source.ts';
import { titleOf } from '../../model/validation/consistency.ts';
import type { ExistingResources, ValidatedBundle } from './validate.ts';
import type { AppliedResource } from './write.ts';

const isSource = ({ sets }: ExistingResources, set: string | undefined): boolean =>
  sets.has(`${sourceType.kind}/${set}`);

/** Throws InvalidInput if the bundle of a Source has a resource or Secret that another Source or set has applied. */
export function refuseTakeover(source: string, bundle: LoadedBundle, existing: ExistingResources): void {
  const messageFor = (title: string): string[] => {
    const owner = existing.sets.get(title) ?? source;
    if (owner === source) return [];
    const named = `${isSource(existing, owner) ? 'Source' : 'the set'} ${owner}`;
    return [`was applied by ${named}; rename it, or hand it over with: sluice apply -f FILE --set ${source}`];
  };
  const problems: Problem[] = [
    ...bundle.resources.flatMap(({ resource, problemAt }) =>
      messageFor(titleOf(resource)).map((message) => problemAt({ path: ['metadata', 'name'], message })),
    ),
    ...bundle.secrets.flatMap(({ name }) =>
      messageFor(`Secret/${name}`).map((message) => ({ object: `Secret/${name}`, message })),
    ),
  ];
  if (problems.length > 0) throw new InvalidInput(problems);
}

/** Refuses `apply --prune` of a Source's set. The files at hand may be only those that set the Source up. */
export function refuseToPruneSource({ existing, removed }: ValidatedBundle, { set }: { set?: string }): void {
  if (removed.length === 0 || !isSource(existing, set)) return;
  throw new InvalidInput(
    `the set ${set} belongs to Source ${set}, and --prune would delete what that Source has applied; give --set another name`,
  );
}

/** Warns of each resource that a person has just changed, although a Source applies it. */
export const overwriteWarnings = (existing: ExistingResources, applied: readonly AppliedResource[]): Finding[] =>
  applied.flatMap(({ kind, name, result }): Finding | [] => {
    const source = existing.sets.get(`${kind}/${name}`);
    if (result !== 'configured' || !isSource(existing, source)) return [];
    const message = `Source ${source} applied this before, and may still have it in its files. Make the same change there, or its next commit may undo yours.`;
    return { severity: 'Warning', code: 'AppliedBySource', object: `${kind}/${name}`, message };
  });
