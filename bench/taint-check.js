// How `taint check` grows from 500 nodes and 15,000 pods to ten times that. Exits with 1 past 12 times.
import { closeSync, mkdtempSync, openSync, rmSync, statSync, writeSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { dump } from 'js-yaml';

const limit = 12;
const repeats = 2;
const podsPerNode = 30;
const replicas = 15;
const zone = 'topology.kubernetes.io/zone';
const hostname = 'kubernetes.io/hostname';

/** A fifth of the nodes are blue. */
const node = (index) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: {
    name: `node-${index}`,
    labels: { [hostname]: `node-${index}`, [zone]: `z${index % 3}`, pool: index % 5 === 0 ? 'blue' : 'general' },
  },
  status: { allocatable: { cpu: '16', memory: '64Gi', pods: '110' } },
});

/** One in ten each spreads over zones, avoids its own kind, tolerates the taint, or has nowhere else to go. */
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
    seconds: Math.min(...runs.map(({ durationMs }) => durationMs)) / 1000,
    megabytes: statSync(path).size / 1e6,
  };
}

const folder = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
try {
  console.log(
    `${cpus().length} × ${cpus()[0].model}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}, best of ${repeats}`,
  );
  const [small, large] = [500, 5000].map((nodes) => measure(nodes, folder));
  const ratio = large.seconds / small.seconds;
  console.log(
    `taint check: ${small.seconds.toFixed(1)} s for 500 nodes, ${large.seconds.toFixed(1)} s for 5,000 (${large.megabytes.toFixed(0)} MB of YAML): ${ratio.toFixed(1)} times (limit ${limit})`,
  );
  process.exitCode = ratio <= limit ? 0 : 1;
} finally {
  rmSync(folder, { recursive: true, force: true });
}
