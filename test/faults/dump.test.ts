import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { Kubeconfig } from '../../src/kube/auth/kubeconfig.ts';
import { renderKubeconfig } from '../../src/sandbox/files.ts';
import { formatVersion } from '../../src/store/format.ts';
import { packageRoot } from '../../src/system/process/package.ts';
import { allKindsWorkspace, startFleet } from '../support/faults/all-kinds.ts';
import { expectAtRest, expectFinishedOnce, expectNothingLeft } from '../support/faults/end-state.ts';
import { record, replayInFlight } from '../support/faults/in-flight.ts';
import { untilEstablished } from '../support/sandbox/established.ts';

const start = () => startFleet({ clusters: 2, version: '1.34.3' });

if (process.env.SLUICE_RECORD) test('recording', async () => record(await start(), formatVersion));

/** Makes the management cluster a hub. Gives a kubeconfig whose context `hub` has the rights of the chart's account. */
async function installHub(fleet) {
  const chart = join(packageRoot, 'deploy/sluice');
  await fleet.helm('management', ['install', 'sluice', chart, '--namespace=sluice-system', '--create-namespace']);
  await untilEstablished((args) => fleet.kubectl('management', args));
  const { stdout: token } = await fleet.kubectl('management', ['create', 'token', 'sluice', '-n', 'sluice-system']);
  const admin = (await Kubeconfig.load([fleet.kubeconfig])).access('management');
  return renderKubeconfig([{ name: 'hub', access: { ...admin, user: { token } } }]);
}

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
