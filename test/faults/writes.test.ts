import { expect, test } from 'vitest';
import { allKindsWorkspace, kinds, startFleet } from '../support/faults/all-kinds.ts';
import { auditedWrites, expectAtRest, expectFinishedOnce, expectNothingLeft } from '../support/faults/end-state.ts';
import { passOn } from '../support/faults/proxy.ts';
import { writeFaults } from '../support/faults/write-faults.ts';

test('every third write of each kind of change fails, and each change ends as it does without faults', async () => {
  const fleet = await startFleet({ clusters: 1, version: '1.33.4' });
  const [name] = fleet.names;
  const space = await allKindsWorkspace(fleet);
  const faults = Object.values(writeFaults);
  const writes = Object.fromEntries(kinds.map((kind) => [kind, 0]));
  let turn = 0;
  const unanswered = [];
  space.onWrite((write) => {
    if (writes[write.kind]++ % 3 !== 0) return passOn(write);
    const send = () => {
      unanswered.push(write.url);
      return write.send();
    };
    return faults[turn++ % faults.length]({ ...write, send });
  });
  await space.expecting(0, 'run -f fleet --timeout 5m');
  console.log(`${turn} faults among ${JSON.stringify(writes)}`);
  expect(Math.min(...Object.values(writes))).toBeGreaterThan(3);

  // An eviction whose reply was lost has to be sent again. It names the pod's UID, and so cannot take another pod.
  const audited = auditedWrites(fleet, name);
  for (const url of unanswered.filter((each) => each.includes('/eviction'))) {
    const [, repeated] = audited.filter((each) => each.url === url && each.status < 300);
    if (repeated) audited.splice(audited.indexOf(repeated), 1);
  }
  expect(await expectFinishedOnce(fleet, name, audited), 'runs of helm that were cut short').toBe(0);
  await expectAtRest(space);
  await expectNothingLeft(space);
});
