import { because, type Reason } from '../../../model/reporting/reason.ts';
import type { ForeignOwner } from '../spec/marks.ts';
import { objectTitleOf, qualifiedKind } from '../spec/names.ts';
import type { ObservedObject } from '../spec/observed.ts';

const shellWord = (text: string): string => (/^[-\w./:=]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);

/** How each tool is made to let go without deleting anything. */
function lettingGo({ tool, kind, name }: ForeignOwner): string {
  if (tool === 'Sveltos')
    return 'Set stopMatchingBehavior: LeavePolicies on it, and only then take this cluster out of its selector';
  if (tool === 'Argo CD')
    return `See that no parent creates it again, and run \`argocd app delete ${shellWord(name.replace('_', '/'))} --cascade=false\``;
  return kind === 'HelmRelease'
    ? 'Commit spec.suspend: true on it, and only then delete it, which uninstalls nothing'
    : 'Commit spec.prune: false on it, and only then take the objects out of its source';
}

function unmarking(managed: readonly ObservedObject[]): string {
  const commands = new Map<string, string[]>();
  for (const { object, found } of managed) {
    for (const [verb, keys = []] of [
      ['label', found?.marks.foreign?.labels],
      ['annotate', found?.marks.foreign?.annotations],
    ] as const) {
      if (keys.length === 0) continue;
      const scope = object.namespace ? ` -n ${object.namespace}` : '';
      const form = `kubectl ${verb}${scope}\0${keys.map((key) => `${key}-`).join(' ')}`;
      commands.set(form, [...(commands.get(form) ?? []), shellWord(`${qualifiedKind(object)}/${object.name}`)]);
    }
  }
  return [...commands].map(([form, objects]) => form.replace('\0', () => ` ${objects.join(' ')} `)).join(' && ');
}

/**
 * The blocker for objects that another tool manages. The tool may run in another cluster, so only its marks tell,
 * and removing them is the last step. `most` keeps the command within the length of a stored message.
 */
export function handoverBlockerOf(observedObjects: readonly ObservedObject[], most = 3): Reason | undefined {
  const first = observedObjects.find(({ found }) => found?.marks.foreign);
  const foreign = first?.found?.marks.foreign;
  if (!foreign) return undefined;
  const managed = observedObjects.filter(({ found }) => found?.marks.foreign?.name === foreign.name);
  const subject = objectTitleOf(first.object) + (managed.length > 1 ? ` and ${managed.length - 1} more` : '');
  const rest = managed.length > most ? ' sluice plan prints that command for all of them.' : '';
  const message = `${foreign.tool} manages ${subject}, through the ${foreign.kind} ${foreign.name}. ${lettingGo(foreign)}. Then remove its marks: \`${unmarking(managed.slice(0, most))}\`.${rest}`;
  const why = because('ManagedElsewhere', message);
  return most === Infinity ? { ...why, message } : why;
}
