// These functions decide from helm's and kubectl's evidence whether Sluice's conclusion is true. Each returns a table
// cell.
import { outlineOf } from './evidence.ts';

export const ok = (note = undefined) => ({ mark: 'ok', note });
export const wrong = (note) => ({ mark: 'FALSE', note });
export const halts = (note) => ({ mark: 'halts', note });

/** These findings stop a step that plain helm takes, because the step would lose data. */
const dataBlockers = ['CrdDropsFields', 'CrdDropsVersion', 'ScaleDownDeletesClaims'];

const firstOf = (texts) =>
  texts.slice(0, 2).join(', and ') + (texts.length > 2 ? `, and ${texts.length - 2} more` : '');

/** Returns why the step failed in a cluster, or undefined if it worked. */
export const faultIn = ({ error, troubles }) =>
  error ?? (troubles.length > 0 ? firstOf(troubles.map(({ text }) => text)) : undefined);

/** Returns `items` with one occurrence removed for each that `others` has. */
function without(items, others) {
  const rest = [...items];
  for (const each of others) if (rest.includes(each)) rest.splice(rest.indexOf(each), 1);
  return rest;
}

/**
 * Judges an install, an upgrade or a rollback. `said` is how Sluice ended, `own` the evidence from its cluster, `plain` that
 * from the cluster of plain helm, and `wanted` the chart that should be deployed.
 */
export function judgeDelivery({ said, own, plain, wanted }) {
  const plainFault = faultIn(plain);
  if (!said.isDone) {
    if (plainFault) return halts(`With plain helm too: ${plainFault}`);
    if (dataBlockers.includes(said.reason))
      return { mark: 'held', note: `Sluice holds what helm does not check: ${said.message}` };
    return wrong(`It works with plain helm, but Sluice says: ${said.message}`);
  }
  if (own.newest !== `${wanted} deployed`) return wrong(`Sluice is done, but helm shows ${own.newest ?? 'no release'}`);
  if (faultIn(own)) return wrong(`Sluice is done, but ${faultIn(own)}`);
  if (plainFault) return ok(`It works, although it fails with plain helm: ${plainFault}`);
  const [ours, theirs] = [outlineOf(own.objects), outlineOf(plain.objects)];
  const differences = [
    ...without(ours, theirs).map((each) => `only Sluice has ${each}`),
    ...without(theirs, ours).map((each) => `only plain helm has ${each}`),
  ];
  return differences.length > 0 ? wrong(`Sluice is done, but ${firstOf(differences)}`) : ok();
}

export function judgeSecondRun({ said, writes }) {
  if (writes.length > 0) return wrong(`It wrote: ${firstOf(writes)}`);
  return said.isDone ? ok() : wrong(`Nothing changed, but Sluice says: ${said.message}`);
}

const holdsData = ['CustomResourceDefinition', 'Namespace', 'PersistentVolumeClaim', 'PersistentVolume'];

/** `own.left` and `plain.left` are the release's objects that still exist. Sluice keeps those that hold data. */
export function judgeWithdrawal({ said, own, plain }) {
  if (!said.isDone) {
    return plain.error
      ? halts(`With plain helm too: ${plain.error}`)
      : wrong(`helm uninstalls it, but Sluice says: ${said.message}`);
  }
  if (own.newest) return wrong(`Sluice is done, but helm shows ${own.newest}`);
  const kindsIn = ({ left }) => left.map(({ kind }) => kind).filter((kind) => !holdsData.includes(kind));
  const extra = without(kindsIn(own), kindsIn(plain));
  return extra.length > 0 ? wrong(`Sluice is done, but has left: ${firstOf(extra)}`) : ok();
}
