// Measures what a first install and an upgrade of some charts write to a hub, and extrapolates that to 10,000 clusters
// with 22 addons. The hub has its etcd to itself. Writes are counted by the API server's metrics, and bytes by etcd's.
// SLUICE_BENCH_CLUSTERS and SLUICE_BENCH_ADDONS set the size. Every Delivery runs one simulated pod.
import { setTimeout as sleep } from 'node:timers/promises';
import { batchDelayMs } from '../src/store/kubernetes/audit/batch-writer.ts';
import { chartAddon, hubApi, sizeFrom, withFleet } from './support/fleet/fleet.js';
import { mebibytes, samplesIn, times } from './support/measure.js';
import { withSandbox } from './support/sandbox.js';

const clusterCount = sizeFrom('SLUICE_BENCH_CLUSTERS', 30);
const addons = times(sizeFrom('SLUICE_BENCH_ADDONS', 3), (index) => `addon-${index}`);
const deliveryCount = clusterCount * addons.length;
const large = { clusters: 10_000, deliveries: 10_000 * 22, keptEvents: 100_000 };

const sum = (values) => values.reduce((total, each) => total + each, 0);
const whole = (number) => Math.round(number).toLocaleString('en');

/** Returns the writes to Sluice's resources so far, by a title such as `PATCH deliveries/status 200`. */
async function writesOf({ client }) {
  const writes = new Map();
  for (const { labels, value } of samplesIn(await client.text('/metrics'), 'apiserver_request_total')) {
    const { group, verb, resource, subresource, code, dry_run: dryRun } = labels;
    if (group !== 'sluice.dev' || dryRun || ['GET', 'LIST', 'WATCH'].includes(verb)) continue;
    const title = `${verb} ${[resource, subresource].filter(Boolean).join('/')} ${code}`;
    writes.set(title, (writes.get(title) ?? 0) + value);
  }
  return writes;
}

async function etcdCountsOf({ callEtcd }) {
  const text = await callEtcd('/metrics');
  const read = (metric) => samplesIn(text, metric)[0].value;
  return {
    puts: read('etcd_mvcc_put_total'),
    putBytes: read('etcd_debugging_mvcc_total_put_size_in_bytes'),
    usedBytes: read('etcd_mvcc_db_total_size_in_use_in_bytes'),
    compactedAt: read('etcd_debugging_mvcc_compact_revision'),
  };
}

/** Returns the size in etcd of each of Sluice's objects, by the plural of its kind. */
async function objectsOf({ callEtcd }) {
  const range = { key: btoa('/hub/sluice.dev/'), range_end: btoa('/hub/sluice.dev0') };
  const kinds = new Map();
  for (const { key, value } of JSON.parse(await callEtcd('/v3/kv/range', range)).kvs) {
    const plural = atob(key).split('/')[3];
    if (!kinds.has(plural)) kinds.set(plural, []);
    kinds.get(plural).push(atob(key).length + atob(value).length);
  }
  return kinds;
}

/** Waits until a whole batch delay has passed without a write, so that the last audit events are counted. */
const untilQuiet = (fleet) =>
  fleet.until('the writes to end', async () => {
    const total = async () => sum([...(await writesOf(fleet.hub)).values()]);
    const before = await total();
    await sleep(batchDelayMs + 1000);
    return (await total()) === before;
  });

async function measure(fleet, title, { level, revision }) {
  const sample = async () => ({ writes: await writesOf(fleet.hub), ...(await etcdCountsOf(fleet.hub)) });
  const before = await sample();
  await fleet.apply(addons.map((name) => chartAddon(name, level)));
  await fleet.untilDelivered(addons, { level, revision });
  await untilQuiet(fleet);
  const after = await sample();
  const each = (key) => (after[key] - before[key]) / deliveryCount;
  const writes = [...after.writes]
    .map(([name, count]) => [name, count - (before.writes.get(name) ?? 0)])
    .filter(([, count]) => count > 0)
    .sort(([, a], [, b]) => b - a);
  const requests = sum(writes.map(([, count]) => count)) / deliveryCount;

  console.log(`${title} of ${addons.length} addons on ${clusterCount} clusters: writes in all, and for each Delivery`);
  for (const [name, count] of writes)
    console.log(`  ${name.padEnd(32)} ${whole(count).padStart(6)} ${(count / deliveryCount).toFixed(2).padStart(6)}`);
  const growth =
    after.compactedAt === before.compactedAt
      ? `grew by ${whole(each('usedBytes'))} bytes`
      : 'was compacted meanwhile, so its growth is unknown';
  console.log(
    `  for each Delivery: ${requests.toFixed(1)} writes; etcd took ${each('puts').toFixed(1)} puts of ${whole(each('putBytes'))} bytes in all, and ${growth}`,
  );
  if (after.compactedAt === before.compactedAt) {
    const history = (600 * 1000 * each('usedBytes')) / requests;
    console.log(`  ten minutes of history at 1,000 writes a second: ${mebibytes(history)}`);
  }
  for (const [what, count] of [
    ['one addon', large.clusters],
    ['22 addons', large.deliveries],
  ]) {
    const grown = after.compactedAt === before.compactedAt ? `, ${mebibytes(count * each('usedBytes'))} of growth` : '';
    console.log(
      `  ${what} on 10,000 clusters: ${whole(count * requests)} writes, ${mebibytes(count * each('putBytes'))} written${grown}`,
    );
  }
}

/** Drops all but the newest version of each object, as an API server does every five minutes. */
async function compact({ callEtcd }) {
  const { header } = JSON.parse(await callEtcd('/v3/kv/range', { key: btoa('/') }));
  await callEtcd('/v3/kv/compaction', { revision: header.revision, physical: true });
  await callEtcd('/v3/maintenance/defragment', {});
}

async function reportAtRest({ hub }, emptyBytes) {
  const objects = await objectsOf(hub);
  console.log('at rest: objects, and the bytes of one');
  for (const [plural, sizes] of objects)
    console.log(
      `  ${plural.padEnd(32)} ${whole(sizes.length).padStart(6)} ${whole(sum(sizes) / sizes.length).padStart(8)}`,
    );
  await compact(hub);
  const overhead =
    ((await etcdCountsOf(hub)).usedBytes - emptyBytes.used) / (sum([...objects.values()].flat()) - emptyBytes.objects);
  console.log(`  etcd's file, compacted, has ${overhead.toFixed(2)} bytes for each byte of an object`);

  const { items: batches } = await hub.client.list(`${hubApi}/auditbatches`);
  const stepBytes = sum(objects.get('auditbatches')) / sum(batches.map(({ spec }) => spec.events.length));
  const averageOf = (plural) => sum(objects.get(plural)) / objects.get(plural).length;
  const parts = {
    '220,000 Deliveries': large.deliveries * averageOf('deliveries'),
    '10,000 Clusters': large.clusters * averageOf('clusters'),
    '100,000 routine steps in AuditBatches': large.keptEvents * stepBytes,
    '200,000 AuditEvents, the most that are kept': 2 * large.keptEvents * averageOf('auditevents'),
  };
  console.log('at rest with 10,000 clusters and 22 addons: in objects, and in the file');
  for (const [what, bytes] of [...Object.entries(parts), ['in all', sum(Object.values(parts))]])
    console.log(`  ${what.padEnd(44)} ${mebibytes(bytes).padStart(10)} ${mebibytes(bytes * overhead).padStart(10)}`);
}

await withSandbox(1, (sandbox) =>
  withFleet(sandbox, { context: 'dev-1', clusterCount }, async (fleet) => {
    await untilQuiet(fleet);
    await compact(fleet.hub);
    const objects = sum([...(await objectsOf(fleet.hub)).values()].flat());
    const empty = { objects, used: (await etcdCountsOf(fleet.hub)).usedBytes };
    await measure(fleet, 'a first install', { level: 'info', revision: 1 });
    await measure(fleet, 'an upgrade', { level: 'debug', revision: 2 });
    await reportAtRest(fleet, empty);
  }),
);
