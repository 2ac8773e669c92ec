// These rules say when a stage may open and pass.
import { parseDuration } from '../../../../src/model/values/duration.ts';

const titleOf = ({ spec }, stage) => `${spec.scope} ${stage.name} of revision ${spec.revision}`;

/** `after` is the status that the rollout is about to get. */
export function checkRollout(records, rollout, after) {
  for (const [index, record] of after.stages.entries()) {
    const before = rollout.status?.stages.find(({ name, pass }) => name === record.name && pass === record.pass);
    const stage = records.stages.find(({ name }) => name === record.name);
    if (!stage || rollout.status?.state === 'Done') continue;
    if (record.start && !before?.start) checkOpening(records, rollout, stage, after.stages.slice(0, index + 1));
    if (record.state === 'Done' && before?.state !== 'Done' && !['Forced', 'Expedited'].includes(record.reason))
      checkPassing(records, rollout, stage, record);
  }
}

function checkOpening(records, rollout, stage, upToIt) {
  const { subject, referee, stages, change } = records;
  const { spec } = rollout;
  const [record, previous] = upToIt.toReversed();
  const title = titleOf(rollout, stage);
  const hasClusters = records
    .members(spec.scope, stage)
    .some((name) => records.selects(rollout, name) && !records.isSwitchedOff(name));
  const limit = stages.findIndex(({ name }) => name === change.spec.promoteThrough);
  const isInOrder = upToIt.slice(0, -1).every(({ state }) => state === 'Done');
  records.require('stages open in order', isInOrder, title);
  if (stage.approval && hasClusters)
    records.require('approval comes first', spec.approved?.includes(stage.name), title);
  if (limit >= 0 && spec.content) records.require('promoteThrough holds', stages.indexOf(stage) <= limit, title);
  const leader = subject.follows(spec.scope, change.spec);
  if (leader && !previous)
    records.require('a scope follows another', records.rollout(leader, spec.revision).status.state === 'Done', title);
  const wasEnded = spec.completed?.some(({ pass }) => pass === record.pass);
  const holdMs = subject.holdMs(record.pass);
  if (holdMs && previous && previous.pass !== record.pass && spec.content && !wasEnded)
    records.require(
      'a pass waits out its hold',
      referee.environment.wall.now() >= Date.parse(previous.end) + holdMs,
      title,
    );
}

function checkPassing(records, rollout, stage, record) {
  const { spec } = rollout;
  const title = titleOf(rollout, stage);
  const judgeSample = records
    .members(spec.scope, stage)
    .filter(
      (name) =>
        records.selects(rollout, name) &&
        !records.isSwitchedOff(name) &&
        !records.subject.isHeldInPlace?.(name) &&
        !records.isSkipped(rollout, name) &&
        !records.hasFailed(rollout, name),
    );
  records.require('a stage passes within maxFailures', records.isWithinBudget(rollout, stage), title);
  for (const name of judgeSample) {
    const isAhead = records.delivery(name)?.status?.wanted?.revision > spec.revision;
    const isSound = isAhead || records.isSound(name, rollout, record.pass);
    records.require('a stage passes only when its clusters really are healthy', isSound, `${title}, ${name}`);
  }
  const wasCut = spec.completed?.some((each) => each.stage === stage.name && each.pass === record.pass);
  const mayBeShort =
    wasCut || spec.expedite?.soak || stage.soak?.includes('bd') || stage.gates?.some(({ passAfter }) => passAfter);
  const soak = stage.soak ?? (stage === records.stages.at(-1) ? undefined : '1m');
  if (judgeSample.length === 0 || !soak || mayBeShort || !records.subject.soaks(record.pass)) return;
  if (!spec.edit && runsWhatHasPassed(records, rollout, stage, judgeSample)) return;
  const starts = [record.start, record.soak?.start].map((each) => records.referee.trueTimeOf(each));
  const { outages, environment } = records.referee;
  const lastsWithout = (periods) => observedSince(records, Math.max(...starts), periods) >= parseDuration(soak);
  records.require('a soak lasts its time, observed', lastsWithout(outages), title);
  for (const name of environment.hub ? judgeSample : [])
    records.require(
      'a cluster without an owner does not soak',
      lastsWithout(environment.unownedPeriodsOf(name)),
      `${title}, ${name}`,
    );
}

/**
 * Returns whether the clusters really run the version of one earlier revision that their stage has passed and that
 * still stands, each with only such values as the stage has passed with that revision or since.
 */
function runsWhatHasPassed(records, { spec }, stage, names) {
  const { subject, referee } = records;
  const passed = referee
    .all('Rollout')
    .filter((each) => each.spec.change === spec.change && each.spec.scope === spec.scope)
    .filter(({ status }) => status?.state === 'Done' || hasPassed(status, stage))
    .filter(({ status }) => !['RollingBack', 'RolledBack'].includes(status.state));
  return passed.some((earlier) => {
    const since = passed.filter(
      (each) => each === earlier || (each.spec.edit && each.spec.revision > earlier.spec.revision),
    );
    const runsIt = (name) =>
      records.selects(earlier, name) &&
      subject.versionOf?.(name) === earlier.spec.summary &&
      referee.inputs.areAmong(records, since, name, subject.configOf(name));
    return earlier.spec.revision < spec.revision && names.every(runsIt);
  });
}

const hasPassed = (status, stage) => status?.stages.some(({ name, state }) => name === stage.name && state === 'Done');

/** Joins the periods that overlap, as when a frozen replica is killed, so that no time counts twice. */
function joined(periods, now) {
  const result = [];
  for (const { from, to = now, setBackMs = 0 } of periods.toSorted((a, b) => a.from - b.from)) {
    const last = result.at(-1);
    if (from < last?.to)
      Object.assign(last, { to: Math.max(to, last.to), setBackMs: Math.max(setBackMs, last.setBackMs) });
    else result.push({ from, to, setBackMs });
  }
  return result;
}

function observedSince({ referee }, start, outages) {
  const { now } = referee;
  const longestGapMs = parseDuration(referee.get('Sequence', 'standard').spec.maxObservationGap ?? '5m');
  const gaps = joined(outages, now)
    .map(({ from, to, setBackMs }) => to - Math.max(from, start) - setBackMs)
    .filter((ms) => ms > longestGapMs);
  return gaps.reduce((rest, ms) => rest - ms, now - start);
}
