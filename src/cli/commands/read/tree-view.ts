import { counted, listNames } from '../../../model/reporting/wording.ts';
import type { Branch, ClusterHealth, TreeReport } from '../../../operations/status/tree.ts';
import { type Paint, table } from '../../output.ts';

const colours = {
  Unreachable: 'red',
  Failing: 'red',
  Paused: 'yellow',
  Changing: 'cyan',
  Unknown: 'dim',
  Healthy: 'green',
} as const;

function healthText({ health, clusters }: Branch, paint: Paint): string {
  const parts = Object.entries(health).map(([state, count]) => {
    const names = clusters.filter((each) => each.health === state).map(({ name }) => name);
    const who = names.length > 0 ? ` (${listNames(names, names.length)})` : '';
    return `${paint(colours[state as ClusterHealth], `${count} ${state.toLowerCase()}`)}${who}`;
  });
  return parts.join(', ');
}

function rowsOf(branch: Branch, lead: { own: string; below: string }, paint: Paint): string[][] {
  const { name, level, count, children } = branch;
  const title = lead.own + (level === 'fleet' ? paint('bold', name) : name);
  return [
    [title, paint('dim', level), counted(count, 'cluster'), healthText(branch, paint)],
    ...children.flatMap((child, index) => {
      const [own, below] = index === children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
      return rowsOf(child, { own: lead.below + own, below: lead.below + below }, paint);
    }),
  ];
}

export const treeText = ({ fleets }: TreeReport, paint: Paint): string =>
  fleets.length === 0
    ? 'There are no fleets and no clusters.\n'
    : table(fleets.flatMap((fleet) => rowsOf(fleet, { own: '', below: '' }, paint)));
