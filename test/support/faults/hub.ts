import { join } from 'node:path';
import { Kubeconfig } from '../../../src/kube/auth/kubeconfig.ts';
import { renderKubeconfig } from '../../../src/sandbox/files.ts';
import { packageRoot } from '../../../src/system/process/package.ts';
import { untilEstablished } from '../sandbox/established.ts';

/** Makes the management cluster a hub. Gives a kubeconfig whose context `hub` has the rights of the chart's account. */
export async function installHub(fleet) {
  const chart = join(packageRoot, 'deploy/sluice');
  await fleet.helm('management', ['install', 'sluice', chart, '--namespace=sluice-system', '--create-namespace']);
  await untilEstablished((args) => fleet.kubectl('management', args));
  const { stdout: token } = await fleet.kubectl('management', ['create', 'token', 'sluice', '-n', 'sluice-system']);
  const admin = (await Kubeconfig.load([fleet.kubeconfig])).access('management');
  return renderKubeconfig([{ name: 'hub', access: { ...admin, user: { token } } }]);
}
