import { type UseQueryOptions, useQueries } from '@tanstack/react-query';
import { useVirtualizer } from '@tanstack/react-virtual';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import './long-table.css';

export const pageSize = 100;

const rowRem = 2.25;
/** Pages that a scroll bar only passes over are not read. */
const settleMs = 60;

interface Props<Page, Item> {
  label: string;
  className: string;
  total: number;
  /** The cells of the heading. */
  head: ReactNode;
  readAt(offset: number): UseQueryOptions<Page & { items: Item[] }>;
  keyOf(item: Item): string;
  /** The cells of one row, which must fit on one line. */
  children(item: Item): ReactNode;
}

const remInPixels = () => Number.parseFloat(getComputedStyle(document.documentElement).fontSize);

function useRem(): number {
  const [rem, setRem] = useState(remInPixels);
  useEffect(() => {
    const measure = () => setRem(remInPixels());
    addEventListener('resize', measure);
    return () => removeEventListener('resize', measure);
  }, []);
  return rem;
}

function useSettled(value: number): number {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), settleMs);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** A table of any length. Only the rows in sight are drawn, and only their pages are read. */
export function LongTable<Page, Item>(props: Props<Page, Item>) {
  const height = Math.round(rowRem * useRem());
  return <Rows key={height} height={height} {...props} />;
}

function Rows<Page, Item>(props: Props<Page, Item> & { height: number }) {
  const { label, className, total, head, readAt, keyOf, children, height } = props;
  const scroller = useRef<HTMLElement>(null);
  const virtualizer = useVirtualizer({
    count: total,
    getScrollElement: () => scroller.current,
    estimateSize: () => height,
    overscan: 10,
  });
  const rows = virtualizer.getVirtualItems();
  const [from = 0, to = 0] = [rows[0]?.index, rows.at(-1)?.index];
  const first = useSettled(Math.floor(from / pageSize));
  const last = useSettled(Math.floor(to / pageSize));
  const offsets = Array.from({ length: Math.min(3, last - first + 1) }, (_, index) => (first + index) * pageSize);
  const pages = useQueries({ queries: offsets.map(readAt) });
  const seen = new Set<string>();
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and so must take the arrow keys
    <section ref={scroller} className={`long-table card scrolls ${className}`} aria-label={label} tabIndex={0}>
      <table aria-rowcount={total + 1}>
        <thead>
          <tr aria-rowindex={1}>{head}</tr>
        </thead>
        <tbody>
          <Gap height={from * height} />
          {rows.map(({ index }) => {
            const item = pages[Math.floor(index / pageSize) - first]?.data?.items[index % pageSize];
            // Two pages that were read at different times may both have an item.
            const isShown = item !== undefined && !seen.has(keyOf(item));
            if (isShown) seen.add(keyOf(item));
            return (
              <tr key={isShown ? keyOf(item) : `#${index}`} aria-rowindex={index + 2} style={{ height }}>
                {isShown ? children(item) : <td className="unread" colSpan={1000} />}
              </tr>
            );
          })}
          <Gap height={(total - to - 1) * height} />
        </tbody>
      </table>
    </section>
  );
}

// biome-ignore lint/a11y/noAriaHiddenOnFocusable: a row takes no focus
const Gap = ({ height }: { height: number }) => height > 0 && <tr aria-hidden="true" style={{ height }} />;
