import type { z } from 'zod';

/** Returns a refinement for lists whose items must differ in `field`, or in what `identify` returns. */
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

/** Returns a refinement for mappings that must have exactly one of `fields`. */
export function exactlyOneOf<Field extends string>(...fields: Field[]) {
  return (given: Partial<Record<Field, unknown>>, context: z.RefinementCtx): void => {
    const [first, ...others] = fields.filter((field) => given[field] !== undefined);
    if (!first) context.addIssue({ code: 'custom', message: `needs one of ${fields.join(', ')}` });
    for (const other of others)
      context.addIssue({ code: 'custom', path: [other], message: `cannot be used together with ${first}` });
  };
}
