import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { useView } from '../../addresses.ts';
import { readOf, useRead } from '../../api/reads.ts';
import type { Rollout } from '../../api/types.ts';
import { serverTime } from '../../clock.ts';
import { Empty, Loaded, Page } from '../../parts/page.tsx';
import { counted, day, hour } from '../../words.ts';
import { Chart, Key } from './chart.tsx';
import './timetable.css';

const spans = [
  { name: 'Hour', ms: hour },
  { name: 'Day', ms: day },
  { name: 'Week', ms: 7 * day },
  { name: 'Month', ms: 31 * day },
  { name: 'Quarter', ms: 92 * day },
] as const;
const [, , week, , quarter] = spans;

/** Of the chart, to the left of now. */
const pastShare = 0.15;

/** The shortest in which all that is forecast ends. */
function spanFitting(rollouts: readonly Rollout[], now: number) {
  const ends = rollouts.flatMap(({ stages }) => stages.flatMap(({ forecast, end }) => (forecast && end) || []));
  if (ends.length === 0) return week;
  const ahead = Math.max(...ends.map(Date.parse)) - now;
  return spans.find(({ ms }) => ahead < ms * (1 - pastShare)) ?? quarter;
}

const iso = (time: number): string => new Date(time).toISOString();

export function Timetable() {
  const { view, linkTo } = useView<'span' | 'from' | 'change'>();
  const { change } = view;
  const rollouts = useRead('GET /rollouts', { query: { change, limit: 500 } });
  const now = serverTime();
  const span =
    spans.find(({ name }) => name.toLowerCase() === view.span) ?? spanFitting(rollouts.data?.items ?? [], now);
  // The chart follows the clock in steps, since each is a new read.
  const step = span.ms / 50;
  const from = Date.parse(view.from ?? '') || Math.floor((now - span.ms * pastShare) / step) * step;
  const read = useQuery({
    ...readOf('GET /timetable', { query: { change, from: iso(from), until: iso(from + span.ms) } }),
    placeholderData: keepPreviousData,
    enabled: !rollouts.isPending,
  });
  const shifted = (share: number) => linkTo({ span: span.name.toLowerCase(), from: iso(from + share * span.ms) });
  return (
    <Page
      title={change ? `Timetable of ${change}` : 'Timetable'}
      about={
        <p>
          In {Intl.DateTimeFormat().resolvedOptions().timeZone} time. A forecast takes every cluster to succeed, and
          every approval to come at once. {change && <Link href={linkTo({ change: undefined })}>Show all changes</Link>}
        </p>
      }
      actions={
        <>
          <nav className="choices" aria-label="Period">
            <Link href={shifted(-0.5)}>Earlier</Link>
            <Link href={linkTo({ from: undefined })} aria-current={view.from === undefined}>
              Now
            </Link>
            <Link href={shifted(0.5)}>Later</Link>
          </nav>
          <nav className="choices" aria-label="Length">
            {spans.map(({ name }) => (
              <Link key={name} href={linkTo({ span: name.toLowerCase() })} aria-current={name === span.name}>
                {name}
              </Link>
            ))}
          </nav>
        </>
      }
    >
      <Loaded read={read}>
        {(timetable) =>
          timetable.rollouts.length + timetable.policies.length === 0 ? (
            <Empty title="Nothing is scheduled">
              No rollout falls in this period, and no cluster has a maintenance policy.
            </Empty>
          ) : (
            <div className="stack close">
              <Key />
              <Chart timetable={timetable} />
              {timetable.next && (
                <p className="muted">
                  {counted(timetable.total - timetable.rollouts.length, 'more rollout')} not shown.
                </p>
              )}
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
