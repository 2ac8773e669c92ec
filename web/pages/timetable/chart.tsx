import { scaleTime } from 'd3-scale';
import { Fragment, type ReactNode } from 'react';
import { Link } from 'wouter';
import { addressOf } from '../../addresses.ts';
import type { Timetable } from '../../api/types.ts';
import { serverTime, useNow } from '../../clock.ts';
import { ChangeName } from '../../parts/change-name.tsx';
import { Marked, State } from '../../parts/state.tsx';
import { dayOf, inFull, Moment, Period, timeOfDay } from '../../parts/time.tsx';
import { counted, figure, spelledOut } from '../../words.ts';

type Rollout = Timetable['rollouts'][number];
type Stage = Rollout['stages'][number];
type Policy = Timetable['policies'][number];

/** From a time to its place on the chart, in percent. */
type Place = (time: number) => number;

const mostLanes = 6;
const mostPolicies = 20;

const largest = <Item extends { count: number }>(items: readonly Item[], most: number): Item[] =>
  items.toSorted((a, b) => b.count - a.count).slice(0, most);

export function Key() {
  const marks = {
    window: 'Window',
    exclusion: 'Exclusion',
    partial: 'Exclusion of some upgrades',
    work: 'Clusters at work',
    forecast: 'Forecast, first cluster to last',
    stage: 'Stage open, with its soak',
  };
  return (
    <ul className="key row muted small">
      {Object.entries(marks).map(([mark, name]) => (
        <li key={mark}>
          <span className={`mark mark-${mark}`} /> {name}
        </li>
      ))}
    </ul>
  );
}

export function Chart({ timetable: { from, until, policies, rollouts } }: { timetable: Timetable }) {
  const scale = scaleTime([new Date(from), new Date(until)], [0, 100]).clamp(true);
  const ticks = scale.ticks(8).filter((tick) => scale(tick) < 94);
  const byName = new Map(policies.map((policy) => [policy.name, policy]));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and so must take the arrow keys
    <section className="card scrolls" aria-label="Chart" tabIndex={0}>
      <div className="chart">
        <div className="rules" aria-hidden="true">
          {ticks.map((tick) => (
            <span key={tick.getTime()} style={{ left: `${scale(tick)}%` }}>
              {timeOfDay(tick) === '00:00' ? dayOf(tick) : timeOfDay(tick)}
            </span>
          ))}
          <NowLine place={scale} />
        </div>
        <table>
          <thead>
            <tr>
              <th scope="col">Stage and policy</th>
              <th scope="col">
                <span className="unseen">Chart</span>
              </th>
              <th scope="col">When</th>
            </tr>
          </thead>
          {rollouts.map((rollout) => (
            <RolloutRows
              key={[rollout.change, rollout.scope, rollout.revision].join()}
              rollout={rollout}
              policies={byName}
              place={scale}
            />
          ))}
          {policies.length > 0 && <PolicyRows policies={policies} place={scale} />}
        </table>
      </div>
    </section>
  );
}

function NowLine({ place }: { place: Place }) {
  const left = place(useNow());
  return left > 0 && left < 100 && <span className="now" style={{ left: `${left}%` }} />;
}

interface MarkProps {
  mark: string;
  name?: string;
  place: Place;
  start?: string | number;
  end?: string | number;
  children?: ReactNode;
}

function Mark({ mark, name = spelledOut(mark), place, start, end, children }: MarkProps) {
  if (start === undefined || end === undefined) return null;
  const [from, until] = [new Date(start), new Date(end)];
  const [left, right] = [place(from.getTime()), place(until.getTime())];
  if (right === 0 || left === 100 || until < from) return null;
  return (
    <span
      className={`mark mark-${mark}`}
      style={{ left: `${left}%`, width: `${right - left}%` }}
      title={`${name}: ${inFull(from)} to ${inFull(until)}`}
    >
      {children}
    </span>
  );
}

/** Without a policy, a cluster is always open. */
function Calendar({ policy, place, isNamed }: { policy?: Policy; place: Place; isNamed?: boolean }) {
  if (!policy) return <span className="mark mark-window always" />;
  return (
    <>
      {policy.windows.map((span) => (
        <Mark key={span.start} mark="window" place={place} {...span} />
      ))}
      {policy.exclusions.map(({ name, scope, ...span }) => (
        <Mark
          key={name}
          mark={scope === 'All' ? 'exclusion' : 'partial'}
          name={`${name} (${scope})`}
          place={place}
          {...span}
        >
          {isNamed && <span>{name}</span>}
        </Mark>
      ))}
    </>
  );
}

function RolloutRows({ rollout, policies, place }: { rollout: Rollout; policies: Map<string, Policy>; place: Place }) {
  const { change, scope, revision, summary, state, stages } = rollout;
  const hasPasses = stages.some(({ pass }) => pass !== stages[0]?.pass);
  return (
    <tbody>
      <tr className="group">
        <th scope="rowgroup" colSpan={3}>
          <div className="row">
            <Link href={addressOf.change(change, { scope })}>
              <ChangeName change={change} />
            </Link>
            <span className="muted small">
              {scope !== 'all' && `in ${scope} · `}revision {revision} · {summary}
            </span>
            <span className="small">
              <State state={state} />
            </span>
          </div>
        </th>
      </tr>
      {stages.map((stage) => (
        <Fragment key={[stage.pass, stage.name].join()}>
          {largest(stage.lanes, mostLanes).map((lane, index) => (
            <tr key={lane.policy ?? ''} className={index === 0 ? 'first' : undefined}>
              <th scope="row">
                <div className="lane">
                  <span className={index === 0 ? 'clipped' : 'unseen'}>
                    <Marked state={stage.state}>{hasPasses ? `${stage.pass} ${stage.name}` : stage.name}</Marked>
                  </span>
                  <span className="policy muted small clipped" title={counted(lane.count, 'cluster')}>
                    {lane.policy ?? 'always open'} × {figure(lane.count)}
                  </span>
                </div>
              </th>
              <td className="track">
                <Calendar policy={policies.get(lane.policy ?? '')} place={place} />
                <Work stage={stage} lane={lane} place={place} />
              </td>
              <td className="muted small">
                <When stage={stage} lane={lane} />
              </td>
            </tr>
          ))}
          {stage.lanes.length > mostLanes && (
            <tr>
              <td className="muted small" colSpan={3}>
                and {figure(stage.lanes.length - mostLanes)} smaller policies in {stage.name}
              </td>
            </tr>
          )}
        </Fragment>
      ))}
    </tbody>
  );
}

const isAhead = (time = ''): boolean => Date.parse(time) > serverTime();

function When({ stage, lane }: { stage: Stage; lane: Stage['lanes'][number] }) {
  const isDone = stage.state === 'Done';
  if (!lane.start) return isDone ? <Period {...stage} /> : 'no forecast';
  const end = lane.unfinished && !isDone ? undefined : lane.end;
  return <Period {...lane} end={end} state={stage.state} approvalAssumed={stage.approvalAssumed} />;
}

function Work({ stage, lane, place }: { stage: Stage; lane: Stage['lanes'][number]; place: Place }) {
  const now = serverTime();
  const [start, end] = [Date.parse(lane.start ?? ''), Date.parse(lane.end ?? '')];
  const hasBegun = start < now && !['Pending', 'AwaitingApproval'].includes(stage.state);
  return (
    <>
      <Mark mark="stage" place={place} start={stage.start} end={stage.end ?? now} />
      {hasBegun && <Mark mark="work" place={place} start={start} end={Math.min(end, now)} />}
      {lane.forecast && <Mark mark="forecast" place={place} start={Math.max(start, now)} end={Math.max(end, now)} />}
    </>
  );
}

function PolicyRows({ policies, place }: { policies: readonly Policy[]; place: Place }) {
  return (
    <tbody className="policies">
      <tr className="group">
        <th scope="rowgroup" colSpan={3}>
          <div className="row">
            Maintenance policies
            {policies.length > mostPolicies && (
              <span className="muted small">
                the {mostPolicies} largest of {figure(policies.length)}
              </span>
            )}
          </div>
        </th>
      </tr>
      {largest(policies, mostPolicies).map((policy) => (
        <tr key={policy.name} className="first">
          <th scope="row">
            <div className="lane">
              <span className="clipped">{policy.name}</span>
              <span className="policy muted small clipped">{policy.timeZone}</span>
            </div>
          </th>
          <td className="track">
            <Calendar policy={policy} place={place} isNamed />
          </td>
          <td className="muted small">
            <NextWindow policy={policy} />
          </td>
        </tr>
      ))}
    </tbody>
  );
}

function NextWindow({ policy: { windows, exclusions } }: { policy: Policy }) {
  const exclusion = exclusions.find(({ start, end, scope }) => scope === 'All' && !isAhead(start) && isAhead(end));
  const next = windows.find(({ end }) => isAhead(end));
  const [words, time] = exclusion
    ? ['excluded until', exclusion.end]
    : next && isAhead(next.start)
      ? ['window at', next.start]
      : [next ? 'open now' : 'no window ahead in this period'];
  return (
    <>
      {words} {time && <Moment time={time} />}
    </>
  );
}
