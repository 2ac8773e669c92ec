import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Permits } from '../../src/controller/owners/permits.ts';
import { defaultHelmLimits } from '../../src/helm/program/limits.ts';
import { limits } from '../../src/server/api/limits.ts';
import { helmShareOf } from '../../src/server/api/request-process.ts';
import { packageRoot } from '../../src/system/process/package.ts';
import { whileInstalling } from '../support/guard/loopback-only.js';
import { clientPrograms } from '../support/sandbox/programs.ts';

const { helm3, helm4 } = await whileInstalling(clientPrograms);

async function podOf(settings, helm = helm4) {
  const args = ['template', join(packageRoot, 'deploy/sluice'), '--show-only=templates/deployment.yaml'];
  const { stdout } = await execa(helm, [...args, ...settings.map((each) => `--set=${each}`)]);
  return parse(stdout).spec.template.spec;
}

/** Returns the MiB that the pod can use, by the settings that it is started with and the limits in Sluice's source. */
function worstCaseOf({ containers: [{ args, env }], volumes }) {
  const numberIn = (text) => Number(/\d+/.exec(text)[0]);
  const flag = (name) => numberIn(args.find((each) => each.startsWith(`--${name}=`)));
  // A runtime's own limit is three quarters of what its process takes.
  const share = (name) => numberIn(env.find((each) => each.name === name).value) / 0.75;
  const permits = new Permits(flag('parallel'), () => {});
  let writers = 0;
  while (permits.tryTake(String(writers), { isUrgent: true })) writers++;
  const { offline, online } = defaultHelmLimits();
  return (
    share('NODE_OPTIONS') +
    (writers + offline.concurrency + online.concurrency) * share('GOMEMLIMIT') +
    (limits.plansAtOnce + limits.resumptionsAtOnce) * (flag('plan-memory') + helmShareOf(flag('plan-memory'))) +
    numberIn(volumes.find(({ emptyDir }) => emptyDir?.medium === 'Memory').emptyDir.sizeLimit)
  );
}

test.each([
  [[]],
  [['parallel=1']],
  [['parallel=50', 'helmMemory=256']],
  [['serverMemory=8192', 'planMemory=1025', 'tmpSize=1024', 'resources=null']],
])('with the settings %j, the memory limit is all that can run at once', async (settings) => {
  for (const helm of [helm3, helm4]) {
    const pod = await podOf(settings, helm);
    expect(pod.containers[0].resources.limits.memory).toBe(`${worstCaseOf(pod)}Mi`);
  }
});

test.each(['9Gi', '8.25Gi', '8448Mi', '9G', '9000000000'])('a limit of %s is enough, and is kept', async (limit) => {
  const { containers } = await podOf([`resources.limits.memory=${limit}`]);
  expect(String(containers[0].resources.limits.memory)).toBe(limit);
});

test.each([
  ['resources.limits.memory=2Gi', 'resources.limits.memory is 2Gi, but Sluice may use 8448Mi'],
  ['resources.limits.memory=8.5G', 'resources.limits.memory is 8.5G, but Sluice may use 8448Mi'],
  ['planMemory=1Gi', 'planMemory must be a number of MiB'],
])('%s is refused', async (setting, message) => {
  await expect(podOf([setting])).rejects.toThrow(message);
});

test("a variable in env replaces the chart's own, since a name may not occur twice", async () => {
  const { containers } = await podOf(['env[0].name=NODE_OPTIONS', 'env[0].value=--max-old-space-size=999']);
  expect(containers[0].env.filter(({ name }) => name === 'NODE_OPTIONS')).toEqual([
    { name: 'NODE_OPTIONS', value: '--max-old-space-size=999' },
  ]);
});
