import type { z } from 'zod';

/** A refinement for lists whose items must differ in `field`, or in what `identify` gives. */
export function uniqueBy<Item>(field: keyof Item & string, identify = (item: Item) => String(item[field])) {
  return (items: Item[], context: z.RefinementCtx): void => {
    const seen = new Set<string>();
    items.forEach((item, index) => {
      const identity = identify(item);
      if (seen.has(identity)) {
        context.addIssue({ code: 'custom', path: [index, field], message: `"${identity}" appears twice in this list` });
      }
      seen.add(identity);
    });
  };
}
