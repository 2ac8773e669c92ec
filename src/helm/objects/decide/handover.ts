import type { ForeignClaim } from '../../../model/reporting/foreign-claim.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { shellCommand } from '../../../model/values/shell.ts';
import type { ObjectName } from '../spec/manifest.ts';
import { type ForeignOwner, releasedAnnotation } from '../spec/marks.ts';
import { objectTitleOf, qualifiedKind } from '../spec/names.ts';
import type { ObservedObject } from '../spec/observed.ts';

/** Why something may not be written. A `ManagedElsewhere` for a plan lists all that manages the objects. */
export type Refusal = Reason & { readonly managedBy?: ForeignClaim[] };

interface ManagedObject {
  readonly object: ObjectName;
  readonly owner: ForeignOwner;
}

/** Returns those of Sluice's objects that another tool has marked as its own again. */
export const takenBack = (objects: readonly ObservedObject[]): ObservedObject[] =>
  objects.filter(({ found }) => found?.marks.foreign && !found.marks.isForeignOutdated);

/** Returns the steps that make each tool give up its objects without deleting anything. */
function handoverStepsOf({ tool, kind, name }: ForeignOwner): string {
  if (tool === 'Sveltos')
    return `Set stopMatchingBehavior: LeavePolicies on the ${kind}, and only then take this cluster out of its selector`;
  if (tool === 'Argo CD')
    return `Make sure that no parent creates the Application again, and run \`${shellCommand(['argocd', 'app', 'delete', name.replace('_', '/'), '--cascade=false'])}\``;
  return `Commit spec.suspend: true on the ${kind}, and only then delete it, so that Flux removes nothing`;
}

/** Returns the arguments of the kubectl commands. Objects of one namespace with the same marks share a command. */
function commandsToRemoveMarks(managed: readonly ManagedObject[]): string[][] {
  const edits = managed.flatMap(({ object, owner }) => {
    const removals = (keys: readonly string[]): string[] => keys.map((key) => `${key}-`);
    const released = owner.needsReleasedMark ? [`${releasedAnnotation}=true`] : [];
    const scope = object.namespace ? ['-n', object.namespace] : [];
    return [
      { object, command: ['label', ...scope], changes: removals(owner.labels) },
      { object, command: ['annotate', ...scope], changes: [...removals(owner.annotations), ...released] },
    ].filter(({ changes }) => changes.length > 0);
  });
  return [...groupBy(edits, ({ command, changes }) => [command, changes].join()).values()].map((alike) => [
    ...alike[0].command,
    ...alike.map(({ object }) => `${qualifiedKind(object)}/${object.name}`),
    ...alike[0].changes,
  ]);
}

/**
 * Returns the Blocker for objects that another tool manages. The tool may run in another cluster, so only its marks
 * tell, and removing them is the last step. `maxNamed` keeps the command within the length of a stored message.
 */
export function handoverBlockerOf(observedObjects: readonly ObservedObject[], maxNamed = 3): Refusal | undefined {
  const all = observedObjects.flatMap(({ object, found }) =>
    found?.marks.foreign ? { object, owner: found.marks.foreign } : [],
  );
  const byOwner = [...groupBy(all, ({ owner }) => `${owner.kind} ${owner.name}`).values()];
  const [managed] = byOwner;
  if (!managed) return undefined;
  const [{ object, owner }] = managed;
  const subject = objectTitleOf(object) + (managed.length > 1 ? ` and ${managed.length - 1} more` : '');
  const commands = commandsToRemoveMarks(managed.slice(0, maxNamed)).map((args) => shellCommand(['kubectl', ...args]));
  const message = `${owner.tool} manages ${subject}, through the ${owner.kind} ${owner.name}. ${handoverStepsOf(owner)}. Then remove ${owner.tool}'s marks: \`${commands.join(' && ')}\`. sluice handover prints the commands for all objects.`;
  if (maxNamed !== Infinity) return because('ManagedElsewhere', message);
  const managedBy = byOwner.map((some) => {
    const { tool, kind, name } = some[0].owner;
    return { tool, kind, name, removeMarks: commandsToRemoveMarks(some) };
  });
  return { reason: 'ManagedElsewhere', message, managedBy };
}
