// These faults are in what the operator applies.
import { changeFile, changes, minutes } from '../files.ts';

const isUnderWay = ({ referee }, change) =>
  referee.all('Rollout').some(({ spec, status }) => spec.change === change && status?.state === 'Progressing');

/** Half of these edits happen while a driver is observing, or between a decision and its storing. */
const midRollout =
  (edit) =>
  async ({ simulation, operator }, event) => {
    const applyEdit = async () => {
      const wasUnderWay = isUnderWay(simulation, event.change);
      if ((await edit(operator, event)) && wasUnderWay) event.struck();
    };
    if (event.count % 2) return applyEdit();
    simulation.pendingFaults.set('observation', event.count, applyEdit);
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
  async ({ simulation, operator }, { count, struck }) => {
    const flaw = count % 3 === 0 ? 'broken' : undefined;
    const applyEdit = async () => (await operator.editInput(name, flaw)) && struck();
    if (count % 4) return applyEdit();
    simulation.pendingFaults.set('observation', count, applyEdit);
  };

export const inputEdits = { 'a Secret': inputEdit('token'), 'a label of every Fleet': inputEdit('size') };

const isUnhealthy = ({ referee }, change) =>
  referee
    .all('Delivery')
    .some(({ spec, status }) => spec.change === change && /Health|Unhealthy|Stuck/.test(status?.note?.reason));

export const repairs = {
  async 'of any kind of change'({ simulation, operator }, { change, count, struck }) {
    await operator.edit(change, 'broken');
    await simulation.runUntil(() => isUnhealthy(simulation, change));
    await simulation.run(minutes(count % 8));
    if (isUnhealthy(simulation, change)) struck();
    await operator.edit(change);
  },
};

/** Applies an invalid edit together with a valid one, and requires that neither is stored. */
const invalid =
  (spoil) =>
  async ({ simulation, operator }, { change, struck }) => {
    const versionsOf = () =>
      JSON.stringify(Object.values(changes).map(({ kind, name }) => simulation.referee.get(kind, name)?.spec));
    const before = versionsOf();
    const [valid, spoilt] = [change === 'addon/base' ? 'addon/app' : 'addon/base', change].map((id) =>
      changeFile(id, changes[id].version(99), simulation.fleet),
    );
    const isAccepted = await operator.apply('something invalid', [
      valid,
      { ...spoilt, spec: { ...spoilt.spec, ...spoil } },
    ]);
    simulation.referee.require('an invalid request is refused whole', !isAccepted && versionsOf() === before, change);
    struck();
  };

export const invalidRequests = {
  'a malformed field': invalid({ timeout: 'soon' }),
  'a missing Sequence': invalid({ sequence: 'absent' }),
};
