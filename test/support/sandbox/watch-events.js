/**
 * Calls `onEvent` for each event that a running `kubectl get --raw` watch prints, and resolves when the watch ends. A
 * stopped watch can break off in the middle of an event, so only a line with its newline counts.
 */
export async function readEvents(watching, onEvent) {
  for await (const line of watching.iterable({ preserveNewlines: true }))
    if (line.endsWith('\n')) onEvent(JSON.parse(line));
}
