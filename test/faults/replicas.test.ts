import { delimiter } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Kubeconfig } from '../../src/kube/auth/kubeconfig.ts';
import { renderKubeconfig } from '../../src/sandbox/files.ts';
import { startReplica } from '../support/cli/replica.ts';
import { allKindsWorkspace, kindOf, startFleet } from '../support/faults/all-kinds.ts';
import { expectAtRest, expectFinishedOnce } from '../support/faults/end-state.ts';
import { installHub } from '../support/faults/hub.ts';
import { killing, seed } from '../support/faults/kills.ts';
import { faultProxy } from '../support/faults/proxy.ts';

/** Runs one replica after another, as a Deployment does for one pod. Its proxies tell its requests from the others'. */
async function startPod(fleet, space, name) {
  const direct = await Kubeconfig.load([fleet.kubeconfig]);
  const contexts = [...fleet.names, 'management'];
  const proxies = new Map(
    await Promise.all(contexts.map(async (each) => [each, await faultProxy(direct.access(each))])),
  );
  space.write(name, renderKubeconfig([...proxies].map(([context, { access }]) => ({ name: context, access }))));
  const env = { KUBECONFIG: [name, 'hub.kubeconfig'].join(delimiter) };
  const start = () => startReplica(space, ['--hub=hub', '--lease-duration=6s'], { env });
  const pod = {
    name,
    proxies,
    starting: start(),
    isDoomed: false,
    leads: () => pod.replica?.roles().at(-1) === 'leader',
    kill() {
      pod.starting = pod.starting.then(async (replica) => {
        await replica.end('SIGKILL');
        pod.replica = await start();
        pod.isDoomed = false;
        return pod.replica;
      });
    },
  };
  pod.replica = await pod.starting;
  onTestFinished(() => pod.starting);
  return pod;
}

test(`three replicas and 50 times kill -9, from seed ${seed}: one owner at a time, and nothing is lost or done twice`, {
  timeout: 1_800_000,
}, async () => {
  const fleet = await startFleet({ clusters: 3, version: '1.33.4' });
  const space = await allKindsWorkspace(fleet, {
    env: { KUBECONFIG: ['kubeconfig', 'hub.kubeconfig'].join(delimiter) },
  });
  space.write('hub.kubeconfig', await installHub(fleet));
  const pods = await Promise.all(['a', 'b', 'c'].map((name) => startPod(fleet, space, name)));
  // Two kills in three fall on the replica that is writing, and the third on the leader.
  const aimsAtLeader = fc.sample(fc.noBias(fc.constantFrom(false, false, true)), { seed, numRuns: 50 });
  const [blows, shared, writers] = [[], [], new Set()];
  const onWrite = killing(({ pod: writer, drop }, description) => {
    const pod = (aimsAtLeader[blows.length] && pods.find((each) => each.leads() && !each.isDoomed)) || writer;
    if (writer.isDoomed) return undefined;
    blows.push(`${pod.leads() ? 'leader' : 'worker'} ${pod === writer ? 'writing' : 'beside'} ${description}`);
    pod.isDoomed = true;
    return () => {
      pod.kill();
      // A writer that lives on must learn that its write has no answer.
      if (pod !== writer && !/^\w+ \d/.test(description)) drop();
    };
  });
  for (const pod of pods) {
    for (const [context, proxy] of pod.proxies) {
      proxy.onWrite = (write) => {
        const rivals = pods.filter((other) => other !== pod && other.proxies.get(context).isInUse());
        if (context !== 'management' && rivals.length > 0)
          shared.push(`${pod.name} and ${rivals[0].name} on ${context}`);
        writers.add(pod.name);
        return onWrite({ ...write, context, pod, kind: kindOf(write) });
      };
    }
  }

  await space.expecting(0, 'apply -f fleet --hub=management');
  const changes = 'addons,clusterupgrades,meshmigrations,taintpolicies';
  const unfinished = async () =>
    (await fleet.get('management', changes)).items.flatMap(({ kind, status }) =>
      status.state === 'Done' ? [] : `${kind} ${status.state}: ${status.message}`,
    );
  await expect.poll(unfinished, { timeout: 1_500_000, interval: 3000 }).toEqual([]);
  console.log(blows.join('\n'));
  expect([blows.length, shared, writers.size]).toEqual([50, [], 3]);
  for (const pod of pods) await (await pod.starting).end('SIGTERM');
  for (const name of fleet.names) {
    await expectFinishedOnce(fleet, name);
    expect((await (await fleet.clientOf(name)).call('GET', '/version')).gitVersion).toBe('v1.34.3');
  }
  await expectAtRest(space, '--hub=management');
});
