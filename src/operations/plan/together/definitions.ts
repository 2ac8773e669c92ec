import type { ComingChange } from '../../../changes/other-changes.ts';
import { groupOf } from '../../../model/kubernetes/objects.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';

const kindOf = (group: string, kind: string): string => `${kind}.${group}`;

/** Lists the kinds that the CRDs among a change's objects define, as `Certificate.cert-manager.io`. */
export const definedKinds = ({ objects }: Pick<ComingChange, 'objects'>): string[] =>
  objects
    .filter(({ kind }) => kind === 'CustomResourceDefinition')
    .map((each) => Object(Object(each).spec))
    .map(({ group, names }) => kindOf(group, names?.kind));

/**
 * Warns of custom resources whose CRD only another change brings, unless that change is sure to go first. `apis` are
 * those that the cluster serves, as `cert-manager.io/v1/Certificate`.
 */
export function definitionFindings(
  own: Pick<ComingChange, 'change' | 'objects'>,
  others: readonly ComingChange[],
  apis: readonly string[],
): Finding[] {
  const served = apis.map((api) => api.split('/')).map(([group = '', , kind = '']) => kindOf(group, kind));
  const known = new Set([
    ...served,
    ...definedKinds(own),
    ...others.filter(({ goesFirst }) => goesFirst).flatMap(definedKinds),
  ]);
  const used = new Set(own.objects.map(({ apiVersion, kind }) => kindOf(groupOf(apiVersion), kind)));
  return others.flatMap((other): Finding[] => {
    const needed = definedKinds(other).filter((kind) => used.has(kind) && !known.has(kind));
    const message = `${own.change} has objects of ${listNames(needed, needed.length)}, which the cluster will serve only once ${other.change} is installed. If ${own.change} is delivered first, it fails. Add ${other.change} to its dependsOn.`;
    return needed.length > 0 ? [{ severity: 'Warning', code: 'CrdFromOtherChange', object: own.change, message }] : [];
  });
}
