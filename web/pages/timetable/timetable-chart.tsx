import { scaleTime } from 'd3-scale';
import { Fragment, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { ApiTimetable } from '../../api/types.ts';
import { StateLabel, WithStateIcon } from '../../components/status/state-label.tsx';
import { ChangeName } from '../../components/text/change-name.tsx';
import { RevisionSummary } from '../../components/text/revision-summary.tsx';
import { StartOrEnd, Timestamp } from '../../components/text/time.tsx';
import { formatDateTime, formatDay, formatTime } from '../../lib/dates.ts';
import { formatCount, formatNumber, humanize } from '../../lib/format.ts';
import { serverTime, useNow } from '../../lib/server-clock.ts';
import { urlFor } from '../../lib/urls.ts';

type ChartRollout = ApiTimetable['rollouts'][number];
type ChartStage = ChartRollout['stages'][number];
type Policy = ApiTimetable['policies'][number];

/** A TimeScale maps a time to a position, in percent of the chart's width. */
type TimeScale = (time: number) => number;

const maxLanes = 6;
const maxPolicies = 20;

const largest = <Item extends { count: number }>(items: readonly Item[], limit: number): Item[] =>
  items.toSorted((a, b) => b.count - a.count).slice(0, limit);

export function ChartLegend() {
  const marks = {
    window: 'Maintenance window',
    exclusion: 'Exclusion',
    partial: 'Exclusion of some upgrades',
    work: 'Clusters being updated',
    forecast: 'Forecast, first cluster to last',
    stage: 'Stage open, with its soak',
  };
  return (
    <ul className="chart-legend row muted small">
      {Object.entries(marks).map(([mark, name]) => (
        <li key={mark}>
          <span className={`mark mark-${mark}`} /> {name}
        </li>
      ))}
    </ul>
  );
}

export function TimetableChart({ timetable: { from, until, policies, rollouts } }: { timetable: ApiTimetable }) {
  const scale = scaleTime([new Date(from), new Date(until)], [0, 100]).clamp(true);
  const ticks = scale.ticks(8).filter((tick) => scale(tick) < 94);
  const byName = new Map(policies.map((policy) => [policy.name, policy]));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: The section scrolls, so it must take the arrow keys.
    <section className="card scrollable" aria-label="Chart" tabIndex={0}>
      <div className="chart">
        <div className="gridlines" aria-hidden="true">
          {ticks.map((tick) => (
            <span key={tick.getTime()} style={{ left: `${scale(tick)}%` }}>
              {formatTime(tick) === '00:00' ? formatDay(tick) : formatTime(tick)}
            </span>
          ))}
          <NowLine scale={scale} />
        </div>
        <table>
          <thead>
            <tr>
              <th scope="col">Stage and policy</th>
              <th scope="col">
                <span className="visually-hidden">Chart</span>
              </th>
              <th scope="col">When</th>
            </tr>
          </thead>
          {rollouts.map((rollout) => (
            <RolloutRows
              key={[rollout.change, rollout.scope, rollout.revision].join()}
              rollout={rollout}
              policies={byName}
              scale={scale}
            />
          ))}
          {policies.length > 0 && <PolicyRows policies={policies} scale={scale} />}
        </table>
      </div>
    </section>
  );
}

function NowLine({ scale }: { scale: TimeScale }) {
  const left = scale(useNow());
  return left > 0 && left < 100 && <span className="now-line" style={{ left: `${left}%` }} />;
}

interface MarkProps {
  mark: string;
  name?: string;
  scale: TimeScale;
  start?: string | number;
  end?: string | number;
  /** Without an end, the mark runs to the chart's edge. At its left edge, the mark's real start is not known. */
  isOpenEnded?: boolean;
  children?: ReactNode;
}

function Mark({ mark, name = humanize(mark), scale, start, end, isOpenEnded, children }: MarkProps) {
  if (start === undefined || (end === undefined && !isOpenEnded)) return null;
  const [from, until] = [new Date(start), end === undefined ? undefined : new Date(end)];
  const [left, right] = [scale(from.getTime()), until ? scale(until.getTime()) : 100];
  if (right === 0 || left === 100 || (until && until < from)) return null;
  const times = [
    !(isOpenEnded && left === 0) && `from ${formatDateTime(from)}`,
    until && `until ${formatDateTime(until)}`,
  ];
  return (
    <span
      className={`mark mark-${mark}`}
      style={{ left: `${left}%`, width: `${right - left}%` }}
      title={[name, ...times].filter(Boolean).join(' ')}
    >
      {children}
    </span>
  );
}

/** Draws a policy's windows and exclusions. A cluster without a policy is always open. */
function PolicyMarks({ policy, scale, showsNames }: { policy?: Policy; scale: TimeScale; showsNames?: boolean }) {
  if (!policy) return <span className="mark mark-window always-open" />;
  return (
    <>
      {policy.openings.map((span) => (
        <Mark key={span.start} mark="window" scale={scale} {...span} isOpenEnded />
      ))}
      {policy.exclusions.map(({ name, scope, ...span }) => (
        <Mark
          key={name}
          mark={scope === 'All' ? 'exclusion' : 'partial'}
          name={`${name} (${scope})`}
          scale={scale}
          {...span}
        >
          {showsNames && <span>{name}</span>}
        </Mark>
      ))}
    </>
  );
}

function RolloutRows({
  rollout,
  policies,
  scale,
}: {
  rollout: ChartRollout;
  policies: Map<string, Policy>;
  scale: TimeScale;
}) {
  const { change, scope, revision, state, stages } = rollout;
  const hasPhases = stages.some(({ pass }) => pass !== stages[0]?.pass);
  return (
    <tbody>
      <tr className="group-heading">
        <th scope="rowgroup" colSpan={3}>
          <div className="row">
            <Link href={urlFor.change(change, { scope })}>
              <ChangeName change={change} />
            </Link>
            <span className="muted small">
              {scope !== 'all' && `in ${scope} · `}revision {revision} · <RevisionSummary {...rollout} />
            </span>
            <span className="small">
              <StateLabel state={state} />
            </span>
          </div>
        </th>
      </tr>
      {stages.map((stage) => (
        <Fragment key={[stage.pass, stage.name].join()}>
          {largest(stage.lanes, maxLanes).map((lane) => (
            <tr key={lane.policy ?? ''}>
              <th scope="row">
                <div className="lane">
                  <WithStateIcon state={stage.state}>
                    {hasPhases ? `${stage.pass} ${stage.name}` : stage.name}
                  </WithStateIcon>
                  <span className="policy muted small" title={formatCount(lane.count, 'cluster')}>
                    {lane.policy ?? 'always open'} × {formatNumber(lane.count)}
                  </span>
                </div>
              </th>
              <td className="track">
                <PolicyMarks policy={policies.get(lane.policy ?? '')} scale={scale} />
                <WorkMarks stage={stage} lane={lane} scale={scale} />
              </td>
              <td className="muted small">
                <LaneTime stage={stage} lane={lane} />
              </td>
            </tr>
          ))}
          {stage.lanes.length > maxLanes && (
            <tr>
              <td className="muted small" colSpan={3}>
                and {formatNumber(stage.lanes.length - maxLanes)} more maintenance policies in {stage.name}
              </td>
            </tr>
          )}
        </Fragment>
      ))}
    </tbody>
  );
}

const _isFuture = (time = ''): boolean => Date.parse(time) > serverTime();

function LaneTime({ stage, lane }: { stage: ChartStage; lane: ChartStage['lanes'][number] }) {
  const isDone = stage.state === 'Done';
  if (!lane.start) return isDone || stage.state === 'Halted' ? <StartOrEnd {...stage} /> : 'no forecast';
  const end = lane.unfinished && !isDone ? undefined : lane.end;
  return <StartOrEnd {...lane} end={end} state={stage.state} approvalAssumed={stage.approvalAssumed} />;
}

function WorkMarks({ stage, lane, scale }: { stage: ChartStage; lane: ChartStage['lanes'][number]; scale: TimeScale }) {
  const now = serverTime();
  const [start, end] = [Date.parse(lane.start ?? ''), Date.parse(lane.end ?? '')];
  const hasBegun = start < now && !['Pending', 'AwaitingApproval'].includes(stage.state);
  return (
    <>
      <Mark mark="stage" scale={scale} start={stage.start} end={stage.end ?? now} />
      {hasBegun && <Mark mark="work" scale={scale} start={start} end={Math.min(end, now)} />}
      {lane.forecast && <Mark mark="forecast" scale={scale} start={Math.max(start, now)} end={Math.max(end, now)} />}
    </>
  );
}

function PolicyRows({ policies, scale }: { policies: readonly Policy[]; scale: TimeScale }) {
  return (
    <tbody>
      <tr className="group-heading">
        <th scope="rowgroup" colSpan={3}>
          <div className="row">
            Maintenance policies
            {policies.length > maxPolicies && (
              <span className="muted small">
                the {maxPolicies} most used of {formatNumber(policies.length)}
              </span>
            )}
          </div>
        </th>
      </tr>
      {largest(policies, maxPolicies).map((policy) => (
        <tr key={policy.name}>
          <th scope="row">
            <div className="lane">
              <span>{policy.name}</span>
              <span className="policy muted small">{policy.timeZone}</span>
            </div>
          </th>
          <td className="track">
            <PolicyMarks policy={policy} scale={scale} showsNames />
          </td>
          <td className="muted small">
            <NextWindow policy={policy} />
          </td>
        </tr>
      ))}
    </tbody>
  );
}

function NextWindow({ policy: { now } }: { policy: Policy }) {
  const { state, exclusion, until } = now;
  if (!until) return state === 'Open' ? 'open now' : 'no window ahead';
  return (
    <>
      {exclusion && `in exclusion ${exclusion}, `}
      {state === 'Open' ? 'open now, until' : 'next opens'} <Timestamp time={until} />
    </>
  );
}
