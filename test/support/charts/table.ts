const steps = {
  install: 'Install',
  secondRun: 'Second run',
  drift: 'Drift',
  plan: 'Plan',
  upgrade: 'Upgrade',
  rollback: 'Rollback',
  withdrawal: 'Withdrawal',
};

const longestNote = 500;

const shortened = (text) => (text.length > longestNote ? `${text.slice(0, longestNote)}…` : text).replace(/\.?$/, '.');

export const isFalse = ({ cells }) => Object.values(cells).some(({ mark }) => mark === 'FALSE');

/** Returns an aligned Markdown table, followed by the notes of its cells. */
export function tableOf(results) {
  const rows = results.map(({ name, from, to, cells }) => [
    name,
    to ? `${from.version} → ${to.version}` : from.version,
    ...Object.keys(steps).map((step) => cells[step]?.mark ?? '-'),
  ]);
  const heading = ['Chart', 'Versions', ...Object.values(steps)];
  const widths = heading.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column].length)));
  const lines = [heading, widths.map((width) => '-'.repeat(width)), ...rows].map(
    (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`,
  );
  const notes = results.flatMap(({ name, from, cells, error }) => [
    ...Object.entries(steps).flatMap(([step, title]) =>
      cells[step]?.note ? `- **${name} ${from.version}, ${title.toLowerCase()}.** ${shortened(cells[step].note)}` : [],
    ),
    ...(error ? [`- **${name} ${from.version} was not tried to its end.** ${shortened(error)}`] : []),
  ]);
  return [...lines, ...(notes.length > 0 ? ['', ...notes] : [])].join('\n');
}
