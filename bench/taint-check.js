// Measures how `taint check` grows from 500 nodes and 15,000 pods to ten times that.
import { closeSync, openSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { dump } from 'js-yaml';
import { inTemporaryFolder, reportAtMost, seconds } from './support/measure.js';

const repeats = 2;
const podsPerNode = 30;
const replicas = 15;
const zone = 'topology.kubernetes.io/zone';
const hostname = 'kubernetes.io/hostname';

/** Returns a node. A fifth of the nodes are in the pool "blue", which the benchmark taints. */
const node = (index) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: {
    name: `node-${index}`,
    labels: { [hostname]: `node-${index}`, [zone]: `z${index % 3}`, pool: index % 5 === 0 ? 'blue' : 'general' },
  },
  status: { allocatable: { cpu: '16', memory: '64Gi', pods: '110' } },
});

/**
 * Returns the pod spec of a workload. One tenth of the workloads spread over zones, one tenth have anti-affinity to
 * themselves, one tenth tolerate the taint, and one tenth can run only on blue nodes.
 */
function podSpec(index, labelSelector) {
  const requests = { cpu: `${100 + 50 * (index % 7)}m`, memory: `${128 * (1 + (index % 11))}Mi` };
  const avoiding = { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: hostname, labelSelector }] };
  const particular = [
    {
      topologySpreadConstraints: [{ topologyKey: zone, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', labelSelector }],
    },
    { affinity: { podAntiAffinity: avoiding } },
    { tolerations: [{ key: 'team', operator: 'Exists' }] },
    { nodeSelector: { pool: 'blue' } },
  ];
  return { containers: [{ name: 'app', image: 'app:1', resources: { requests } }], ...particular[index % 10] };
}

function* objectsOf(nodes) {
  for (let index = 0; index < nodes; index++) yield node(index);
  for (let index = 0; index < (nodes * podsPerNode) / replicas; index++) {
    const metadata = { name: `app-${index}`, namespace: `team-${index % 50}` };
    const labels = { app: metadata.name };
    const selector = { matchLabels: labels };
    const spec = podSpec(index, selector);
    yield {
      apiVersion: 'apps/v1',
      kind: 'ReplicaSet',
      metadata,
      spec: { replicas, selector, template: { metadata: { labels }, spec } },
    };
    yield {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata,
      spec: { selector, maxUnavailable: 1 },
      status: { disruptionsAllowed: 1 },
    };
    const ownerReferences = [{ kind: 'ReplicaSet', name: metadata.name, controller: true }];
    for (let replica = 0; replica < replicas; replica++) {
      yield {
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { ...metadata, name: `${metadata.name}-${replica}`, labels, ownerReferences },
        spec: { ...spec, nodeName: `node-${(index * replicas + replica) % nodes}` },
        status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
      };
    }
  }
}

function measure(nodes, folder) {
  const path = join(folder, 'snapshot.yaml');
  const file = openSync(path, 'w');
  writeSync(file, 'apiVersion: v1\nkind: List\nitems:\n');
  for (const object of objectsOf(nodes)) writeSync(file, dump([object], { noRefs: true, noArrayIndent: true }));
  closeSync(file);
  const args = ['dist/sluice.js', 'taint', 'check', 'team=blue:NoExecute', '-l', 'pool=blue', '-f', path, '-o', 'json'];
  const runs = Array.from({ length: repeats }, () => execaSync(process.execPath, args, { reject: false }));
  if (!runs[0].stdout) throw new Error(runs[0].stderr);
  const { evicted, findings } = JSON.parse(runs[0].stdout);
  if (evicted.length !== (nodes * podsPerNode * 9) / 50) throw new Error(`${evicted.length} pods would be evicted`);
  if (!findings.some(({ code }) => code === 'FitsNowhere')) throw new Error('every pod would find a node');
  return {
    ms: Math.min(...runs.map(({ durationMs }) => durationMs)),
    megabytes: statSync(path).size / 1e6,
  };
}

const [small, large] = await inTemporaryFolder((folder) => [500, 5000].map((nodes) => measure(nodes, folder)));
const size = `${large.megabytes.toFixed(0)} MB of YAML`;
reportAtMost(
  12,
  large.ms / small.ms,
  `taint check: ${seconds(small.ms)} for 500 nodes, ${seconds(large.ms)} for 5,000 (${size})`,
);
