/** This matches the placeholders, strings and comments of a PromQL query, whose text means nothing to its structure. */
const opaque = /\$\{\{.*?\}\}|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|#[^\n]*/gs;

const fallback = /\bor\s*(?:(?:on|ignoring)\s*\([^)]*\)\s*)?(?:\(\s*)*vector\s*\([^)]*\)/gi;

/** This matches a use such as `(errors or vector(0)) / requests`, which gives nothing without the second metric. */
const joinsAnotherMetric = /^[\s)]*\)\s*(?:and\b|[-+*/]).*?\b[a-z_:]/is;

/**
 * Returns the `or vector(N)` by which a query gives a value although nothing is scraped. It goes by the query's text.
 */
export function constantFallbackIn(query: string): string | undefined {
  const bare = query.replaceAll(opaque, '""');
  const last = [...bare.matchAll(fallback)].at(-1);
  if (!last || joinsAnotherMetric.test(bare.slice(last.index + last[0].length))) return undefined;
  return last[0].replaceAll(/\s+/g, ' ');
}
