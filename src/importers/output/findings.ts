import type { Problem } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { ImportReport } from '../report.ts';
import { distinctBy, groupsInOrder } from './groups.ts';

const lineOf = ({ file, line }: Problem): string => [file, line].filter(Boolean).join(':');

/** A note that applies to many documents names this many. A warning names all, since each may need an edit. */
const maxPlacesOfNote = 3;

/** Returns the findings with their files and lines, the warnings last. Those that say the same become one. */
export function groupedFindings({ findings, places }: ImportReport): Finding[] {
  const groups = groupsInOrder(findings, (finding) => {
    const place = places.get(finding);
    return place ? [finding.code, place.field?.replaceAll(/\[\d+\]/g, ''), place.message] : finding;
  });
  const grouped = groups.map(([first, ...others]): Finding => {
    const place = places.get(first);
    if (!place) return first;
    const all = new Set(others.flatMap((each) => places.get(each) ?? []).map(lineOf));
    const lines = [...all].filter((each) => each !== lineOf(place));
    const shown = first.severity === 'Info' ? lines.slice(0, maxPlacesOfNote - 1) : lines;
    const more = lines.length > shown.length ? ` and ${lines.length - shown.length} more` : '';
    const rest = lines.length > 0 ? ` Also at ${shown.join(', ')}${more}.` : '';
    return {
      ...first,
      object: [lineOf(place), place.object].filter(Boolean).join(': '),
      message: first.message + rest,
    };
  });
  return groupsInOrder(grouped, ({ severity }) => severity === 'Info')
    .sort(([a]) => (a.severity === 'Info' ? -1 : 1))
    .flat();
}

/** Returns each problem once. A file that several environments share is read for each of them. */
export const distinctProblems = ({ problems }: ImportReport): Problem[] => distinctBy(problems);
