const dateFormat = (options: Intl.DateTimeFormatOptions) => new Intl.DateTimeFormat('en-GB', options).format;

export const formatTime = dateFormat({ hour: '2-digit', minute: '2-digit' });
export const formatTimeWithSeconds = dateFormat({ timeStyle: 'medium' });
export const formatDayTimeAndZone = dateFormat({
  weekday: 'short',
  day: 'numeric',
  month: 'short',
  year: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  timeZoneName: 'short',
});
export const formatDay = dateFormat({ weekday: 'short', day: 'numeric', month: 'short' });
export const formatDateTime = dateFormat({ dateStyle: 'medium', timeStyle: 'long' });
