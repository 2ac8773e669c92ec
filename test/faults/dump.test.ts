import { delimiter } from 'node:path';
import { expect, test } from 'vitest';
import { formatVersion } from '../../src/store/format.ts';
import { allKindsWorkspace, startFleet } from '../support/faults/all-kinds.ts';
import { expectAtRest, expectFinishedOnce, expectNothingLeft } from '../support/faults/end-state.ts';
import { installHub } from '../support/faults/hub.ts';
import { record, replayInFlight } from '../support/faults/in-flight.ts';

const start = () => startFleet({ clusters: 2, version: '1.34.3' });

if (process.env.SLUICE_RECORD) test('recording', async () => record(await start(), formatVersion));

const formats = Array.from({ length: formatVersion }, (_, index) => index + 1);

test.for(formats.flatMap((format) => ['SQLite', 'a hub'].map((store) => [format, store])))(
  'the four rollouts in the committed dump of format %i are restored to %s, and go on from their checkpoints',
  async ([format, store]) => {
    const fleet = await start();
    const isHub = store === 'a hub';
    const env = { KUBECONFIG: ['kubeconfig', 'hub.kubeconfig'].join(delimiter) };
    const space = await allKindsWorkspace(fleet, { env });
    if (isHub) space.write('hub.kubeconfig', await installHub(fleet));
    const [asAdmin, asAccount] = isHub ? ['--hub=management', '--hub=hub'] : ['--state=.sluice', '--state=.sluice'];
    space.write('dump.json', await replayInFlight(fleet, format));
    await space.expecting(0, `restore dump.json ${asAdmin}`);
    const { stderr } = await space.expecting(0, `run --timeout 4m ${asAccount}`);

    expect(stderr).not.toMatch(/warning|rebuilt/);
    const cutShort = [];
    for (const name of fleet.names) cutShort.push(await expectFinishedOnce(fleet, name));
    expect(cutShort, 'the pending upgrade was known as its own, and freed').toEqual([0, 1]);
    await expectAtRest(space, asAccount);
    await expectNothingLeft(space);
  },
);
