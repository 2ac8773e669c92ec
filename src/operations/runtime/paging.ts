import { z } from 'zod';

export interface PageRequest {
  /** The `next` of the previous page. */
  readonly cursor?: string;
  /** How many items to skip first, for a reader that jumps into a long list. */
  readonly offset?: number;
  /** The most items to return. The default is all the rest. */
  readonly limit?: number;
}

export const paging = {
  total: z.int().describe('How many there are over all pages.'),
  next: z.string().optional().describe('The cursor of the next page. Absent on the last.'),
};

export const pageSchemaOf = <Item extends z.ZodType>(item: Item) => z.object({ items: z.array(item), ...paging });

export interface Page<Item> {
  items: Item[];
  total: number;
  next?: string;
}

/**
 * Returns one page. The cursor is the last key shown, so items that come or go between pages repeat or hide no others.
 */
export function paginate<Item>(all: readonly Item[], request: PageRequest, keyOf: (item: Item) => string): Page<Item> {
  const { cursor = '', offset = 0, limit = Infinity } = request;
  const rest = all
    .filter((item) => keyOf(item) > cursor)
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))
    .slice(offset);
  const last = rest.length > limit ? rest[limit - 1] : undefined;
  return { items: rest.slice(0, limit), total: all.length, next: last === undefined ? undefined : keyOf(last) };
}

export const paginateNames = (names: readonly string[], request: PageRequest): Page<string> =>
  paginate(names, request, (name) => name);
