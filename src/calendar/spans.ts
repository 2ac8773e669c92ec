export const minute = 60_000;
export const hour = 60 * minute;
export const day = 24 * hour;

/** The time from `start` up to but not including `end`, in milliseconds since the epoch. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export const lengthOf = ({ start, end }: Span): number => end - start;

export const contains = ({ start, end }: Span, time: number): boolean => start <= time && time < end;

export const byStart = (a: Span, b: Span): number => a.start - b.start;

/** Joins the spans that overlap or touch. They must come in order of their starts. */
export function* merged(spans: Iterable<Span>): Generator<Span, undefined> {
  let current: Span | undefined;
  for (const { start, end } of spans) {
    if (current && start <= current.end) {
      current = { start: current.start, end: Math.max(current.end, end) };
    } else {
      if (current) yield current;
      current = { start, end };
    }
  }
  if (current) yield current;
}

/** Yields the parts of `spans` that lie within `range`. The spans must come in order of their starts. */
export function* clipped(spans: Iterable<Span>, range: Span): Generator<Span, undefined> {
  for (const { start, end } of spans) {
    if (start >= range.end) return;
    if (end > range.start) yield { start: Math.max(start, range.start), end: Math.min(end, range.end) };
  }
}

/** Yields the parts of `spans` outside `holes`. Both must come in order of their starts. */
export function* without(spans: Iterable<Span>, holes: readonly Span[]): Generator<Span, undefined> {
  for (const span of spans) {
    let { start } = span;
    for (const hole of clipped(holes, span)) {
      if (hole.start > start) yield { start, end: hole.start };
      start = Math.max(start, hole.end);
    }
    if (start < span.end) yield { start, end: span.end };
  }
}

export function* take<Item>(items: Iterable<Item>, count: number): Generator<Item, undefined> {
  let left = count;
  for (const item of items) {
    yield item;
    if (--left <= 0) return;
  }
}
