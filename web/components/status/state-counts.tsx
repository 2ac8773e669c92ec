import { Link } from 'wouter';
import { formatNumber, humanize } from '../../lib/format.ts';
import { appearanceOf, toneOf } from './appearances.tsx';
import { StateIcon } from './state-label.tsx';
import './state-counts.css';

export type StateCounts = Partial<Record<string, number>>;

const appearanceOrder = [
  'done',
  'working',
  'soaking',
  'rollback',
  'warning',
  'failed',
  'unreachable',
  'approval',
  'paused',
  'off',
  'other',
  'waiting',
];

const entriesOf = (counts: StateCounts): [string, number][] =>
  Object.entries(counts)
    .flatMap(([state, count]): [string, number][] => (count ? [[state, count]] : []))
    .sort(([a], [b]) => appearanceOrder.indexOf(appearanceOf(a)) - appearanceOrder.indexOf(appearanceOf(b)));

const maxSegments = 24;

/** Renders clusters by state: one segment for each cluster if they are few, or else one for each state. */
export function StateBar({ counts }: { counts: StateCounts }) {
  const entries = entriesOf(counts);
  const areFew = entries.reduce((sum, [, count]) => sum + count, 0) <= maxSegments;
  const segments = entries.flatMap(([state, count]) =>
    Array.from({ length: areFew ? count : 1 }, (_, index) => ({ state, key: state + index, grow: areFew ? 1 : count })),
  );
  const label = entries.map(([state, count]) => `${formatNumber(count)} ${humanize(state).toLowerCase()}`).join(', ');
  return (
    <span className="state-bar" role="img" aria-label={label || 'No clusters'} title={label}>
      {segments.map(({ state, key, grow }) => (
        <span key={key} data-tone={toneOf(state)} data-appearance={appearanceOf(state)} style={{ flexGrow: grow }} />
      ))}
    </span>
  );
}

interface StateLegendProps {
  counts: StateCounts;
  /** Turns each entry into a filter link. The `selected` entry links to no state, which clears the filter. */
  linkTo?(state: string | undefined): string;
  selected?: string;
}

export function StateLegend({ counts, linkTo, selected }: StateLegendProps) {
  const entries = entriesOf(counts);
  if (selected && !counts[selected]) entries.push([selected, 0]);
  return (
    <ul className="state-legend">
      {entries.map(([state, count]) => {
        const entry = (
          <>
            <StateIcon state={state} />
            <strong>{formatNumber(count)}</strong> {humanize(state).toLowerCase()}
          </>
        );
        return (
          <li key={state}>
            {linkTo ? (
              <Link href={linkTo(state === selected ? undefined : state)} aria-current={state === selected}>
                {entry}
              </Link>
            ) : (
              <span>{entry}</span>
            )}
          </li>
        );
      })}
    </ul>
  );
}
