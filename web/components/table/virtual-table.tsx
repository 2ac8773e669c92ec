import { type UseQueryOptions, useQueries } from '@tanstack/react-query';
import { useVirtualizer } from '@tanstack/react-virtual';
import { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from 'react';
import { rememberPosition, returningPosition } from '../../lib/scroll-positions.ts';
import './virtual-table.css';

export const pageSize = 100;

/** The height of a row of one line, as in the stylesheet. */
const rowHeightRem = 2.25;
/** Fetching waits this long, so that pages which the user only scrolls past are not fetched. */
const scrollDebounceMs = 60;

interface Props<Page, Item> {
  label: string;
  className: string;
  total: number;
  /** The cells of the header row. */
  head: ReactNode;
  pageQuery(offset: number): UseQueryOptions<Page & { items: Item[] }>;
  keyOf(item: Item): string;
  /** Renders the cells of one row. A row is as tall as its cells need. */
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

function useDebounced(value: number): number {
  const [debounced, setDebounced] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setDebounced(value), scrollDebounceMs);
    return () => clearTimeout(timer);
  }, [value]);
  return debounced;
}

/** Renders a table of any length. Only the visible rows are drawn, and only their pages are fetched. */
export function VirtualTable<Page, Item>(props: Props<Page, Item>) {
  const height = Math.round(rowHeightRem * useRem());
  return <VirtualRows key={height} height={height} {...props} />;
}

function VirtualRows<Page, Item>(props: Props<Page, Item> & { height: number }) {
  const { label, className, total, head, pageQuery, keyOf, children, height } = props;
  const scroller = useRef<HTMLElement>(null);
  const virtualizer = useVirtualizer({
    count: total,
    getScrollElement: () => scroller.current,
    estimateSize: () => height,
    overscan: 10,
    onChange: ({ range, isScrolling }) => range && isScrolling && rememberPosition(label, range.startIndex),
  });
  useLayoutEffect(() => {
    const index = returningPosition(label);
    if (index > 0) virtualizer.scrollToIndex(index, { align: 'start' });
    scroller.current?.scrollTo({ left: returningPosition(`${label} columns`) });
  }, [virtualizer, label]);
  const rows = virtualizer.getVirtualItems();
  const [from = 0, to = 0] = [rows[0]?.index, rows.at(-1)?.index];
  const first = useDebounced(Math.floor(from / pageSize));
  const last = useDebounced(Math.floor(to / pageSize));
  const offsets = Array.from({ length: Math.min(3, last - first + 1) }, (_, index) => (first + index) * pageSize);
  const pages = useQueries({ queries: offsets.map(pageQuery) });
  const seen = new Set<string>();
  return (
    <section
      ref={scroller}
      className={`virtual-table card scrollable ${className}`}
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: The section scrolls, so it must take the arrow keys.
      tabIndex={0}
      onScroll={({ currentTarget }) => rememberPosition(`${label} columns`, currentTarget.scrollLeft)}
    >
      <table aria-rowcount={total + 1}>
        <thead>
          <tr aria-rowindex={1}>{head}</tr>
        </thead>
        <tbody>
          <SpacerRow height={rows[0]?.start ?? 0} />
          {rows.map(({ index }) => {
            const item = pages[Math.floor(index / pageSize) - first]?.data?.items[index % pageSize];
            // Two pages that were fetched at different times may hold the same item.
            const isShown = item !== undefined && !seen.has(keyOf(item));
            if (isShown) seen.add(keyOf(item));
            return (
              <tr
                key={isShown ? keyOf(item) : `#${index}`}
                ref={virtualizer.measureElement}
                data-index={index}
                aria-rowindex={index + 2}
              >
                {isShown ? children(item) : <td className="placeholder-cell" colSpan={1000} />}
              </tr>
            );
          })}
          <SpacerRow height={virtualizer.getTotalSize() - (rows.at(-1)?.end ?? 0)} />
        </tbody>
      </table>
    </section>
  );
}

// biome-ignore lint/a11y/noAriaHiddenOnFocusable: A table row takes no focus.
const SpacerRow = ({ height }: { height: number }) => height > 0 && <tr aria-hidden="true" style={{ height }} />;
