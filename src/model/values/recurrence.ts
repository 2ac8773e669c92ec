import { z } from 'zod';
import { suggest } from '../reporting/wording.ts';

export const weekdays = ['MO', 'TU', 'WE', 'TH', 'FR', 'SA', 'SU'] as const;

const frequencies = ['DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY'];

const isWithin = (most: number) => (text: string) => /^\+?\d{1,4}$/.test(text) && +text >= 1 && +text <= most;
const isSignedWithin = (most: number) => (text: string) => isWithin(most)(text.replace(/^-(?=\d)/, ''));
const isListOf = (isItem: (text: string) => boolean) => (text: string) => text.split(',').every(isItem);
const isWeekday = (text: string): boolean => weekdays.some((day) => day === text);
const isDay = (text: string): boolean =>
  isWeekday(text) || (isWeekday(text.slice(-2)) && isSignedWithin(53)(text.slice(0, -2)));

/** Converts RFC 5545's `20271231` or `20271231T230000Z` to RFC 3339. */
export const expandUntil = (text: string): string =>
  text.replace(/^(\d{4})(\d\d)(\d\d)/, '$1-$2-$3').replace(/T(\d\d)(\d\d)(\d\d)Z$/, 'T$1:$2:$3Z');

const isUntil = (text: string): boolean =>
  /^\d{8}(T\d{6}Z)?$/.test(text) && z.union([z.iso.date(), z.iso.datetime()]).safeParse(expandUntil(text)).success;

const signedUpTo = (most: number) => ({
  accepts: isListOf(isSignedWithin(most)),
  wants: `numbers from 1 to ${most} or from -${most} to -1`,
});

const parts = {
  FREQ: { accepts: (text: string) => frequencies.includes(text), wants: 'DAILY, WEEKLY, MONTHLY or YEARLY' },
  INTERVAL: { accepts: isWithin(366), wants: 'a number from 1 to 366' },
  COUNT: { accepts: isWithin(1000), wants: 'a number from 1 to 1000' },
  UNTIL: { accepts: isUntil, wants: 'a date such as 20271231, or a UTC time such as 20271231T230000Z' },
  BYDAY: { accepts: isListOf(isDay), wants: 'days such as SA,SU or 2TU or -1FR' },
  BYMONTH: { accepts: isListOf(isWithin(12)), wants: 'numbers from 1 to 12' },
  BYMONTHDAY: signedUpTo(31),
  BYYEARDAY: signedUpTo(366),
  BYWEEKNO: signedUpTo(53),
  BYSETPOS: signedUpTo(366),
  WKST: { accepts: isWeekday, wants: 'a day such as MO' },
};

/** The parts of an RFC 5545 recurrence rule. The rule chooses days; the time of day belongs to the window. */
export type RecurrenceRule = { readonly [Name in keyof typeof parts]?: string };

const pairsOf = (text: string): string[][] =>
  text
    .toUpperCase()
    .replaceAll(/\s/g, '')
    .replace(/^RRULE:/, '')
    .split(';')
    .filter(Boolean)
    .map((part) => part.split('='));

/** Parses a text that `recurrence` accepts. */
export const parseRecurrence = (text: string): RecurrenceRule => Object.fromEntries(pairsOf(text));

export const formatRecurrence = (rule: RecurrenceRule): string =>
  Object.keys(parts)
    .flatMap((name) => rule[name as keyof RecurrenceRule]?.replace(/^/, `${name}=`) ?? [])
    .join(';');

function partProblem([name = '', value, ...rest]: string[]): string | undefined {
  if (name.startsWith('DTSTART')) return "cannot have DTSTART; set the window's start and startDate";
  if (/^BY(HOUR|MINUTE|SECOND)$/.test(name))
    return `cannot have ${name}; set start, with a window for each time of day`;
  if (value === undefined || rest.length > 0) return 'must be an RFC 5545 rule, such as FREQ=WEEKLY;BYDAY=SA,SU';
  if (!Object.hasOwn(parts, name)) return `has an unknown part ${name}; ${suggest(name, Object.keys(parts))}`;
  const { accepts, wants } = parts[name as keyof RecurrenceRule];
  return accepts(value) ? undefined : `${name} must be ${wants}, not "${value}"`;
}

const choosesDays = (rule: RecurrenceRule): boolean => Boolean(rule.BYDAY ?? rule.BYMONTHDAY ?? rule.BYYEARDAY);

/** RFC 5545 forbids these combinations, except the last, which would have to be counted day by day from its start. */
const conflicts: [(rule: RecurrenceRule) => unknown, string][] = [
  [({ FREQ }) => !FREQ, 'needs FREQ, as in FREQ=DAILY'],
  [({ COUNT, UNTIL }) => COUNT && UNTIL, 'cannot have both COUNT and UNTIL'],
  [({ FREQ, BYWEEKNO }) => BYWEEKNO && FREQ !== 'YEARLY', 'BYWEEKNO needs FREQ=YEARLY'],
  [({ FREQ, BYYEARDAY }) => BYYEARDAY && FREQ !== 'YEARLY', 'BYYEARDAY needs FREQ=YEARLY'],
  [({ FREQ, BYMONTHDAY }) => BYMONTHDAY && FREQ === 'WEEKLY', 'BYMONTHDAY cannot be used with FREQ=WEEKLY'],
  [
    ({ FREQ, BYDAY = '', BYWEEKNO }) => /\d/.test(BYDAY) && (FREQ === 'DAILY' || FREQ === 'WEEKLY' || BYWEEKNO),
    'a numbered day in BYDAY needs FREQ=MONTHLY, or FREQ=YEARLY without BYWEEKNO',
  ],
  [(rule) => rule.BYSETPOS && !choosesDays(rule) && !rule.BYMONTH, 'BYSETPOS needs another BY part to choose from'],
  [
    ({ FREQ, COUNT, BYMONTH, BYMONTHDAY, BYSETPOS }) =>
      FREQ === 'DAILY' && COUNT && (BYMONTH ?? BYMONTHDAY ?? BYSETPOS),
    'is too costly to count day by day; use FREQ=MONTHLY, or UNTIL in place of COUNT',
  ],
];

function ruleProblem(text: string): string | undefined {
  const pairs = pairsOf(text);
  const names = pairs.map(([name]) => name);
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  return (
    pairs.map(partProblem).find(Boolean) ??
    (repeated && `has ${repeated} twice`) ??
    conflicts.find(([applies]) => applies(parseRecurrence(text)))?.[1]
  );
}

export const recurrence = z
  .string()
  .max(500, { error: 'must be at most 500 characters', abort: true })
  .superRefine((text, context) => {
    const message = ruleProblem(text);
    if (message) context.addIssue({ code: 'custom', message, continue: false });
  });

/** Returns why a rule needs a `startDate`, or undefined if its days do not depend on one. */
export function whyStartDateIsNeeded(rule: RecurrenceRule): string | undefined {
  if (rule.COUNT) return 'COUNT counts from it';
  if (Number(rule.INTERVAL ?? 1) > 1) return 'INTERVAL counts from it';
  return rule.FREQ === 'DAILY' || choosesDays(rule) ? undefined : 'the rule has no BYDAY or BYMONTHDAY to name a day';
}
