import { Link } from 'wouter';
import { figure, spelledOut } from '../words.ts';
import { Glyph, lookOf, toneOf } from './state.tsx';
import './tally.css';

export type Counts = Partial<Record<string, number>>;

const order = ['done', 'working', 'soaking', 'back', 'warning', 'failed', 'away', 'paused', 'off', 'other', 'waiting'];

const entriesOf = (counts: Counts): [string, number][] =>
  Object.entries(counts)
    .flatMap(([state, count]): [string, number][] => (count ? [[state, count]] : []))
    .sort(([a], [b]) => order.indexOf(lookOf(a)) - order.indexOf(lookOf(b)));

const mostCells = 24;

/** Clusters by state: a cell for each while they are few, and shares of the whole after that. */
export function Bar({ counts }: { counts: Counts }) {
  const entries = entriesOf(counts);
  const areFew = entries.reduce((sum, [, count]) => sum + count, 0) <= mostCells;
  const cells = entries.flatMap(([state, count]) =>
    Array.from({ length: areFew ? count : 1 }, (_, index) => ({ state, key: state + index, grow: areFew ? 1 : count })),
  );
  const label = entries.map(([state, count]) => `${figure(count)} ${spelledOut(state).toLowerCase()}`).join(', ');
  return (
    <span className="bar" role="img" aria-label={label || 'No clusters'} title={label}>
      {cells.map(({ state, key, grow }) => (
        <span key={key} data-tone={toneOf(state)} data-look={lookOf(state)} style={{ flexGrow: grow }} />
      ))}
    </span>
  );
}

interface LegendProps {
  counts: Counts;
  /** Makes each entry a filter. The one that is `chosen` links to no state, which takes the filter off. */
  linkTo?(state: string | undefined): string;
  chosen?: string;
}

export function Legend({ counts, linkTo, chosen }: LegendProps) {
  const entries = entriesOf(counts);
  if (chosen && !counts[chosen]) entries.push([chosen, 0]);
  return (
    <ul className="legend">
      {entries.map(([state, count]) => {
        const entry = (
          <>
            <Glyph state={state} />
            <strong>{figure(count)}</strong> {spelledOut(state).toLowerCase()}
          </>
        );
        return (
          <li key={state}>
            {linkTo ? (
              <Link href={linkTo(state === chosen ? undefined : state)} aria-current={state === chosen}>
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
