import type { MeshDescription } from '../../../changes/mesh/operations/describe.ts';
import type { Unit } from '../../../model/resources/delivery.ts';
import { type Paint, plain, table } from '../../output.ts';
import { conditionLines, paintState } from '../read/status-view.ts';

const indented = (text: string, depth: number): string => text.replaceAll(/^(?=.)/gm, ' '.repeat(depth));

const unitRow = ({ name, state, version, message }: Unit): string[] => [
  plain(name),
  state,
  plain(message ?? version ?? ''),
];

export function meshText({ fleets }: MeshDescription, paint: Paint): string {
  if (fleets.length === 0) return 'There are no mesh migrations.\n';
  const blocks = fleets.map(({ change, fleet, revision, summary, state, conditions, clusters }) => {
    const title = `${paint('bold', change)} revision ${revision} in fleet ${paint('bold', fleet)} (${plain(summary)})`;
    const members = clusters.map(
      ({ name, stage, conditions, units }) =>
        `  ${paint('bold', name)} (${stage})\n${indented(conditionLines(conditions, paint) + (units.length > 0 ? table(units.map(unitRow)) : ''), 4)}`,
    );
    return `${title}: ${paintState(paint, state)}\n${indented(conditionLines(conditions, paint), 2)}${members.join('')}`;
  });
  return blocks.join('\n');
}
