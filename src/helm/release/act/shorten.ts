const longestMessage = 1000;
const longestValue = 80;

/** Matches the words after which the API server quotes a field's value, as a string, as JSON or as a Go struct. */
const beforeValue = /(?:Invalid|Unsupported|Duplicate) value: /g;

/**
 * Returns where a quoted value ends: at the first colon, comma or bracket that is in none of its strings or brackets.
 */
function endOfValue(message: string, start: number): number | undefined {
  let depth = 0;
  for (const { 0: token, index } of message.slice(start).matchAll(/"(?:[^"\\]|\\.)*"|[[\]{}()]|[:,] /g)) {
    if ('[{('.includes(token)) depth++;
    else if (!token.startsWith('"') && depth === 0) return start + index;
    else if (']})'.includes(token)) depth--;
  }
  return depth === 0 ? message.length : undefined;
}

/**
 * Fits an error into a status message and keeps its cause, which the API server puts after the value that it quotes.
 * Hide secrets first, since one that has been cut in two is no longer found.
 */
export function shortenError(message: string): string {
  let [text, from] = ['', 0];
  for (const { 0: opening, index } of message.matchAll(beforeValue)) {
    const start = index + opening.length;
    const end = index < from ? undefined : endOfValue(message, start);
    if (end === undefined || end - start <= longestValue) continue;
    text += `${message.slice(from, start + longestValue / 2)}…`;
    from = end;
  }
  text += message.slice(from);
  if (text.length <= longestMessage) return text;
  const tail = 300;
  return `${text.slice(0, longestMessage - tail - 1)}…${text.slice(-tail)}`;
}
