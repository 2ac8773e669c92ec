// Says what a rollback would not undo.
import { isDefinitionKind } from '../../../kube/crds/definition.ts';
import type { ObjectDifference } from '../../../model/reporting/difference.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { counted, listNames } from '../../../model/reporting/wording.ts';
import type { RenderedObject } from '../../manifest.ts';
import { holdsData } from '../../objects/spec/data.ts';
import { objectTitleOf } from '../../objects/spec/names.ts';

const some = (names: readonly string[]): string => listNames(names, names.length, 3);

/** `subject` starts each finding's sentence. `hooks` are those that would run. */
export function irreversibleOf(
  subject: string,
  objects: readonly ObjectDifference[],
  hooks: readonly RenderedObject[] = [],
): { irreversible?: string[]; findings: Finding[] } {
  const definitions = objects
    .filter((each) => isDefinitionKind(each) && each.action !== 'Delete' && each.action !== 'Leave')
    .map(({ name }) => name);
  const data = objects.filter((each) => each.action === 'Delete' && !each.hook && holdsData(each)).map(objectTitleOf);
  const lost = objects.flatMap(({ action, definition }) =>
    definition && action !== 'Delete' ? [...definition.versions.removed, ...definition.fields.removed] : [],
  );
  const loss = lost.length > 0 ? `, without ${some([...new Set(lost)])}` : '';
  // The other hooks usually only give these their permissions.
  const programs = hooks.filter(({ kind }) => kind === 'Job' || kind === 'Pod');
  const ran = (programs.length > 0 ? programs : hooks).map(({ metadata }) => metadata.name);
  const irreversible = [
    ...(data.length > 0 ? [`deleting ${some(data)}`] : []),
    ...(definitions.length > 0 ? [`writing ${counted(definitions.length, 'CRD')}${loss}`] : []),
    ...(ran.length > 0 ? [`running ${ran.length > 1 ? 'the hooks' : 'the hook'} ${some(ran)}`] : []),
  ];
  const findings: Finding[] = [];
  if (definitions.length > 0) {
    const message = `${subject} adds or changes the CRDs ${some(definitions)}. A rollback does not delete a CRD, restore one from a chart's crds/ folder, or migrate stored objects back.`;
    findings.push({ severity: 'Warning', code: 'CrdsNotRolledBack', message });
  }
  if (ran.length > 0) {
    const message = `${subject} runs the hooks ${some(ran)}. A rollback does not undo what they do.`;
    findings.push({ severity: 'Warning', code: 'HooksNotRolledBack', message });
  }
  return { irreversible: irreversible.length > 0 ? irreversible : undefined, findings };
}
