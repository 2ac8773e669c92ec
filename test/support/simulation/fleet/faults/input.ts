// These faults are in what the operator applies.
import { changeFile, changes, minutes } from '../files.ts';

const isUnderWay = ({ referee }, change) =>
  referee.all('Rollout').some(({ spec, status }) => spec.change === change && status?.state === 'Progressing');

/** Half of these edits happen while a driver is observing, or between a decision and its storing. */
const midRollout =
  (edit) =>
  async ({ world, operator }, event) => {
    const happen = async () => {
      const wasUnderWay = isUnderWay(world, event.change);
      if ((await edit(operator, event)) && wasUnderWay) event.struck();
    };
    if (event.count % 2) return happen();
    world.traps.set('observation', event.count, happen);
  };

const flaws = ['broken', 'late', 'picky'];

export const specEdits = {
  edited: midRollout((operator, { change }) => operator.edit(change)),
  'edited to a flawed version': midRollout((operator, { change, count }) => operator.edit(change, flaws[count % 3])),
  reverted: midRollout((operator, { change }) => operator.revert(change)),
  deleted: midRollout((operator, { change }) => operator.delete(change)),
};

/** The edit happens at once or while a driver is observing, like an edit of a spec. */
const inputEdit =
  (name) =>
  async ({ world, operator }, { count, struck }) => {
    const flaw = count % 3 === 0 ? 'broken' : undefined;
    const happen = async () => (await operator.editInput(name, flaw)) && struck();
    if (count % 4) return happen();
    world.traps.set('observation', count, happen);
  };

export const inputEdits = { 'a Secret': inputEdit('token'), 'a label of every Fleet': inputEdit('size') };

const isAiling = ({ referee }, change) =>
  referee
    .all('Delivery')
    .some(({ spec, status }) => spec.change === change && /Health|Unhealthy|Stuck/.test(status?.note?.reason));

export const repairs = {
  async 'of any kind of change'({ world, operator }, { change, count, struck }) {
    await operator.edit(change, 'broken');
    await world.runUntil(() => isAiling(world, change));
    await world.run(minutes(count % 8));
    if (isAiling(world, change)) struck();
    await operator.edit(change);
  },
};

/** Applies an invalid edit together with a valid one, and requires that neither is stored. */
const invalid =
  (spoil) =>
  async ({ world, operator }, { change, struck }) => {
    const versionsOf = () =>
      JSON.stringify(Object.values(changes).map(({ kind, name }) => world.referee.get(kind, name)?.spec));
    const before = versionsOf();
    const [valid, spoilt] = [change === 'addon/base' ? 'addon/app' : 'addon/base', change].map((id) =>
      changeFile(id, changes[id].version(99), world.fleet),
    );
    const isAccepted = await operator.apply('something invalid', [
      valid,
      { ...spoilt, spec: { ...spoilt.spec, ...spoil } },
    ]);
    world.referee.require('an invalid request is refused whole', !isAccepted && versionsOf() === before, change);
    struck();
  };

export const invalidRequests = {
  'a malformed field': invalid({ timeout: 'soon' }),
  'a missing Sequence': invalid({ sequence: 'absent' }),
};
