// These rules say when a cluster may begin.
import { EditRecords } from './edits.ts';
import { share } from './records.ts';

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** `after` is the status that the cluster's Delivery is about to get. */
export function checkDelivery(records, name, after) {
  if (!after.work?.edit) return checkWork(records, name, after);
  const { wanted } = records.delivery(name)?.status ?? {};
  records.require('an edit carries no revision along', same(wanted, after.wanted), name);
  const own = new EditRecords(records, after.work.edit);
  return checkWork(own, name, own.statusOf(after));
}

function checkWork(records, name, after) {
  const before = records.delivery(name)?.status;
  const isAdmission = after.wanted && !same(before?.wanted, after.wanted);
  const isRecovery =
    (after.wanted?.intent === 'Restore' && after.failure?.revision === after.wanted.undoes) ||
    records.isSwitchedOff(name);
  if (after.work?.slot && !before?.work?.slot && !(isAdmission && isRecovery)) checkSlots(records, name);
  if (after.work?.returnsNow) checkReturn(records, name, before, after);
  if (!isAdmission) return;
  records.require('Observe writes nothing', !records.isObserved(name), name);
  records.require('a pause stops writes', !records.isPaused(name), name);
  if (after.wanted.intent === 'Restore') checkRestore(records, name, after);
  else if (!records.isSwitchedOff(name)) {
    checkWindow(records, name, after.work);
    checkAdmission(records, name, before, after.wanted);
  }
}

/**
 * Work that is marked as an immediate return is free of the calendar. So the mark must come from an operator's request
 * about the withdrawal that it undoes, must stay with one revision, and must end when the change is back.
 */
function checkReturn(records, name, before, { wanted, work }) {
  const key = records.subject.killSwitch?.replace('/enable-', '/return-');
  const isAskedFor =
    before?.wanted?.intent === 'Withdraw' && records.cluster(name).metadata.annotations?.[key] === before.work.start;
  const goesOn = before?.work?.returnsNow && before.wanted.revision === wanted.revision;
  const isInstalling = wanted.intent === 'Deliver' && work.progress !== 'Finished' && !work.edit;
  records.require('a change returns at once only on request, and once', (isAskedFor || goesOn) && isInstalling, name);
}

function checkWindow(records, name, { exempt, returnsNow }) {
  const { spec, status } = records.cluster(name);
  const isOpen = records.referee.environment.isInWindow(spec.maintenancePolicy);
  if (isOpen !== undefined)
    records.require('work starts inside a window', isOpen || returnsNow || (exempt && !status.onboarded), name);
}

function checkSlots(records, name) {
  const stage = records.stageOf(name);
  const peers = records.members(records.scopeOf(name), stage);
  const atWork = peers.filter((peer) => records.delivery(peer)?.status?.work?.slot).length;
  records.require(
    'maxConcurrency holds',
    atWork < share(stage.maxConcurrency ?? '100%', peers.length, Math.ceil),
    name,
  );
}

function checkAdmission(records, name, before, { revision, pass }) {
  const stage = records.stageOf(name);
  const rollout = records.rollout(records.scopeOf(name), revision);
  const { spec, status } = rollout;
  const had = before?.wanted?.intent === 'Withdraw' ? undefined : before?.wanted;
  records.require('no cluster is downgraded', revision >= (had?.revision ?? 0), name);
  records.require('work gives way only at a safe point', !records.subject.isMidStep(name) || !before?.wanted, name);
  records.require('a rollback holds', !spec.rollback || records.change.spec.irreversible, name);
  const own = status.stages.filter((each) => each.name === stage.name)[pass];
  if (status.state === 'Done' || own.state === 'Done') return;
  const earlier = status.stages.slice(0, status.stages.indexOf(own));
  records.require('a stage admits only once open', own.start && earlier.every(({ state }) => state === 'Done'), name);
  records.require('a stopped rollout admits nobody', !spec.paused && !spec.cancelled && !status.halt, name);
  records.require('admission ends past maxFailures', records.isWithinBudget(rollout, stage), name);
  records.require('a superseded revision admits nobody', status.state !== 'Superseded', name);
}

function checkRestore(records, name, { wanted, failure }) {
  const scope = records.scopeOf(name);
  const { spec, status } = records.rollout(scope, wanted.undoes);
  const isOwnFailure = failure?.revision === wanted.undoes;
  records.require(
    'nothing is rolled back without cause',
    isOwnFailure || spec.rollback || status.halt?.rollBackAll,
    name,
  );
  if (isOwnFailure) return;
  const { stages } = records;
  const later = stages.slice(stages.indexOf(records.stageOf(name)) + 1).flatMap((each) => records.members(scope, each));
  const stillOnIt = later.filter((peer) => {
    const { wanted: theirs, lastGood, state } = records.delivery(peer)?.status ?? {};
    const hasWayBack = !spec.rollback?.to && lastGood === wanted.revision && theirs?.intent === 'Deliver';
    return theirs?.revision === wanted.undoes && hasWayBack && state === 'Done' && isAtHand(records, peer);
  });
  if (!records.subject.isPermanent)
    records.require('rollback goes last stage first', stillOnIt.length === 0, `${name} before ${stillOnIt}`);
}

function isAtHand(records, name) {
  const { metadata, status } = records.cluster(name);
  return !status?.unreachable && !records.isPaused(name) && !records.isObserved(name) && !metadata.labels.opted;
}
