import { formatDateTime, formatDay, formatTime, formatTimeWithSeconds } from '../../lib/dates.ts';
import { formatDuration, minute } from '../../lib/duration.ts';
import { serverTime, useNow } from '../../lib/server-clock.ts';

/** Renders a time in the browser's time zone, with the day unless that is today. */
export function Timestamp({ time, withSeconds }: { time: string; withSeconds?: boolean }) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return (
    <time dateTime={time} title={formatDateTime(date)}>
      {isToday ? '' : `${formatDay(date)} `}
      {(withSeconds ? formatTimeWithSeconds : formatTime)(date)}
    </time>
  );
}

export function TimeAgo({ time }: { time: string }) {
  const elapsed = useNow() - Date.parse(time);
  return (
    <time dateTime={time} title={formatDateTime(new Date(time))}>
      {elapsed < minute ? 'just now' : `${formatDuration(elapsed).split(' ')[0]} ago`}
    </time>
  );
}

export function Countdown({ until }: { until: string }) {
  return (
    <time role="timer" dateTime={until} title={formatDateTime(new Date(until))}>
      {formatDuration(Date.parse(until) - useNow())}
    </time>
  );
}

interface StartOrEndProps {
  state: string;
  start?: string;
  end?: string;
  forecast?: boolean;
  approvalAssumed?: boolean;
}

/** Renders when a stage or cluster ended, or else its known or forecast start or end. */
export function StartOrEnd({ state, start = '', end, forecast, approvalAssumed }: StartOrEndProps) {
  const isAhead = ['Waiting', 'Pending', 'AwaitingApproval'].includes(state) || Date.parse(start) > serverTime();
  const expected = isAhead ? ['starts about', start] : ['ends about', end];
  const [verb, time] = forecast && expected[1] ? expected : end ? ['ended', end] : ['since', start];
  return (
    time && (
      <span>
        {verb} <Timestamp time={time} />
        {approvalAssumed && ', if approved'}
      </span>
    )
  );
}

export const Until = ({ time }: { time?: string }) =>
  time && (
    <span className="muted">
      {' '}
      · until <Timestamp time={time} />, in <Countdown until={time} />
    </span>
  );
