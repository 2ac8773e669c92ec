// Compares `sluice drain` with `kubectl drain` on one real control plane, with 10 nodes, 200 pods and 20 budgets of
// maxUnavailable 1.
import { readEvents } from '../test/support/sandbox/watch-events.js';
import { report, reportAtLeast, seconds, times } from './support/measure.js';
import { listOf } from './support/resources.js';
import { withSandbox } from './support/sandbox.js';

const [nodeCount, apps, replicas] = [10, 20, 10];

let kubectl;
const create = (items) => kubectl('create -f -', { input: listOf(items.flat()) });
const list = async (path) => JSON.parse((await kubectl(`get --raw ${path}`)).stdout);
const isServing = ({ metadata, status }) =>
  !metadata.deletionTimestamp && status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True');

async function addNodes(run, pool) {
  const allocatable = { cpu: '32', memory: '128Gi', pods: '110' };
  const status = { capacity: allocatable, allocatable, conditions: [{ type: 'Ready', status: 'True' }] };
  await create(
    times(nodeCount, (index) => {
      const name = `${run}-${pool}-${index}`;
      return {
        apiVersion: 'v1',
        kind: 'Node',
        metadata: { name, labels: { run, pool, 'kubernetes.io/hostname': name } },
        status,
      };
    }),
  );
  await kubectl(`taint nodes -l run=${run},pool=${pool} node.kubernetes.io/not-ready-`);
}

async function untilSettled(run) {
  const budgets = `/apis/policy/v1/namespaces/${run}/poddisruptionbudgets`;
  while (!(await list(budgets)).items.every(({ status }) => status.currentHealthy === replicas))
    await new Promise((resolve) => setTimeout(resolve, 250));
}

async function setUp(run) {
  await addNodes(run, 'old');
  await kubectl(`create namespace ${run}`);
  await create(
    times(apps, (index) => {
      const metadata = { name: `app-${index}`, namespace: run };
      const labels = { app: metadata.name };
      const selector = { matchLabels: labels };
      const template = {
        metadata: { labels },
        spec: { nodeSelector: { run }, containers: [{ name: 'app', image: 'app:1' }] },
      };
      return [
        { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { replicas, selector, template } },
        { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: { selector, maxUnavailable: 1 } },
      ];
    }),
  );
  await untilSettled(run);
  await addNodes(run, 'new');
}

/** Times a drain while a watch counts the ready pods of each workload. */
async function measure(run, drain) {
  await setUp(run);
  const path = `/api/v1/namespaces/${run}/pods`;
  const { items, metadata } = await list(path);
  const serving = new Map(times(apps, (index) => [`app-${index}`, new Set()]));
  for (const pod of items.filter(isServing)) serving.get(pod.metadata.labels.app).add(pod.metadata.uid);
  let fewest = replicas;
  const watch = kubectl(`get --raw ${path}?watch=true&resourceVersion=${metadata.resourceVersion}`, {
    buffer: false,
    reject: false,
  });
  const read = readEvents(watch, ({ type, object }) => {
    const ready = serving.get(object.metadata.labels.app);
    ready[type !== 'DELETED' && isServing(object) ? 'add' : 'delete'](object.metadata.uid);
    fewest = Math.min(fewest, ready.size);
  });
  try {
    const { durationMs } = await drain(`drain -l run=${run},pool=old`);
    await untilSettled(run);
    if ((await list(path)).items.some(({ spec }) => spec.nodeName.includes('old')))
      throw new Error(`${run} left a pod`);
    return { ms: durationMs, fewest };
  } finally {
    watch.kill();
    await read;
  }
}

await withSandbox(1, async (sandbox) => {
  kubectl = sandbox.kubectl;
  const [theirs, ours] = [await measure('kubectl', kubectl), await measure('sluice', sandbox.sluice)];
  reportAtLeast(3, theirs.ms / ours.ms, `drain: kubectl ${seconds(theirs.ms)}, sluice ${seconds(ours.ms)}`);
  report(`fewest ready of ${replicas}: ${theirs.fewest} and ${ours.fewest} (one less)`, ours.fewest === replicas - 1);
});
