import { Fragment } from 'react';
import { formatDayTimeAndZone } from '../../lib/dates.ts';

const suggestedCommand = /(?<=: )(sluice [a-z].*?)(?=[.;,] |\.?$)/;
/** The server writes a time in a sentence as RFC 3339 in UTC, because it does not know who will read it. */
const utcTime = /\b(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)/;

const withLocalTimes = (text: string) =>
  text.split(utcTime).map((part, index) =>
    index % 2 === 1 && !Number.isNaN(Date.parse(part)) ? (
      <time key={index} dateTime={part} title={part}>
        {formatDayTimeAndZone(new Date(part))}
      </time>
    ) : (
      part
    ),
  );

/**
 * Renders text from Sluice, a cluster or a user, never as markup. A suggested `sluice` command is set as code, and a
 * time is shown in the browser's time zone.
 */
export function Message({ text = '' }: { text?: string }) {
  return text
    .split(suggestedCommand)
    .map((part, index) => (
      <Fragment key={index}>{index % 2 === 1 ? <code>{part}</code> : withLocalTimes(part)}</Fragment>
    ));
}
