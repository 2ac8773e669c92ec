/** Splits a change's id, such as `addon/podinfo`, into the parameters that routes take. */
export function parseChangeId(change: string): { kind: string; name: string } {
  const [kind = '', name = ''] = change.split('/');
  return { kind, name };
}
