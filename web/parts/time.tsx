import { serverTime, useNow } from '../clock.ts';
import { lengthOfTime, minute } from '../words.ts';

const format = (options: Intl.DateTimeFormatOptions) => new Intl.DateTimeFormat('en-GB', options).format;

export const timeOfDay = format({ hour: '2-digit', minute: '2-digit' });
const exactTimeOfDay = format({ timeStyle: 'medium' });
export const dayOf = format({ weekday: 'short', day: 'numeric', month: 'short' });
export const inFull = format({ dateStyle: 'medium', timeStyle: 'long' });

/** In the browser's time zone, with its day unless that is today. */
export function Moment({ time, seconds }: { time: string; seconds?: boolean }) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return (
    <time dateTime={time} title={inFull(date)}>
      {isToday ? '' : `${dayOf(date)} `}
      {(seconds ? exactTimeOfDay : timeOfDay)(date)}
    </time>
  );
}

export function Ago({ time }: { time: string }) {
  const elapsed = useNow() - Date.parse(time);
  return (
    <time dateTime={time} title={inFull(new Date(time))}>
      {elapsed < minute ? 'just now' : `${lengthOfTime(elapsed).split(' ')[0]} ago`}
    </time>
  );
}

export function Countdown({ until }: { until: string }) {
  return (
    <time role="timer" dateTime={until} title={inFull(new Date(until))}>
      {lengthOfTime(Date.parse(until) - useNow())}
    </time>
  );
}

interface PeriodProps {
  state: string;
  start?: string;
  end?: string;
  forecast?: boolean;
  approvalAssumed?: boolean;
}

/** Of a stage or a cluster: when it ended, or else what is known or expected of its start and end. */
export function Period({ state, start = '', end, forecast, approvalAssumed }: PeriodProps) {
  const isAhead = ['Waiting', 'Pending', 'AwaitingApproval'].includes(state) || Date.parse(start) > serverTime();
  const expected = isAhead ? ['starts about', start] : ['ends about', end];
  const [verb, time] = forecast && expected[1] ? expected : end ? ['ended', end] : ['since', start];
  return (
    time && (
      <span>
        {verb} <Moment time={time} />
        {approvalAssumed && ', if approved'}
      </span>
    )
  );
}

export const Until = ({ time }: { time?: string }) =>
  time && (
    <span className="muted">
      {' '}
      · until <Moment time={time} />, in <Countdown until={time} />
    </span>
  );
