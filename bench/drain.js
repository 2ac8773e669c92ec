// `sluice drain` against `kubectl drain` on one real control plane: 10 nodes, 200 pods, 20 budgets of
// maxUnavailable 1. Exits with 1 under 3 times as fast, or if a budget was broken.
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';

const least = 3;
const [nodeCount, apps, replicas] = [10, 20, 10];
const state = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
const env = { SLUICE_STATE: state, KUBECONFIG: join(state, 'sandbox', 'kubeconfig') };

const words = (line) => line.split(' ');
const sluice = (line) => execa(process.execPath, ['dist/sluice.js', ...words(line)], { env });
const kubectl = (line, options) => execa(join(state, 'sandbox', 'bin', 'kubectl'), words(line), { env, ...options });
const create = (items) => kubectl('create -f -', { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });
const list = async (path) => JSON.parse((await kubectl(`get --raw ${path}`)).stdout);
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index)).flat();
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
  const serving = new Map(times(apps, (index) => [[`app-${index}`, new Set()]]));
  for (const pod of items.filter(isServing)) serving.get(pod.metadata.labels.app).add(pod.metadata.uid);
  let fewest = replicas;
  const watch = kubectl(`get --raw ${path}?watch=true&resourceVersion=${metadata.resourceVersion}`, {
    buffer: false,
    reject: false,
  });
  createInterface({ input: watch.stdout }).on('line', (line) => {
    const { type, object } = JSON.parse(line);
    const ready = serving.get(object.metadata.labels.app);
    ready[type !== 'DELETED' && isServing(object) ? 'add' : 'delete'](object.metadata.uid);
    fewest = Math.min(fewest, ready.size);
  });
  try {
    const { durationMs } = await drain(`drain -l run=${run},pool=old`);
    await untilSettled(run);
    if ((await list(path)).items.some(({ spec }) => spec.nodeName.includes('old')))
      throw new Error(`${run} left a pod`);
    return { seconds: durationMs / 1000, fewest };
  } finally {
    watch.kill();
  }
}

try {
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}`);
  await sluice('sandbox up --clusters 1');
  const theirs = await measure('kubectl', kubectl);
  const ours = await measure('sluice', sluice);
  const ratio = theirs.seconds / ours.seconds;
  console.log(
    `drain: kubectl ${theirs.seconds.toFixed(1)} s, sluice ${ours.seconds.toFixed(1)} s: ${ratio.toFixed(1)} times as fast (at least ${least}); fewest ready of ${replicas}: ${theirs.fewest} and ${ours.fewest}`,
  );
  process.exitCode = ratio >= least && ours.fewest === replicas - 1 ? 0 : 1;
} finally {
  await sluice('sandbox down');
  rmSync(state, { recursive: true, force: true });
}
