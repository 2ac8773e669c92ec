// This file records and replays the committed dump that has all four kinds in flight, with the writes that had reached
// its clusters.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { packageRoot } from '../../../src/system/process/package.ts';
import { meshOn } from '../mesh/mesh.ts';
import { allKindsWorkspace, midway } from './all-kinds.ts';
import { passOn } from './proxy.ts';

export const inFlightDump = (format) => join(packageRoot, `test/fixtures/dumps/format-${format}-in-flight.json`);
const clustersFile = (format) => inFlightDump(format).replace('.json', '.clusters.json');

/** Returns the UID of each object that a checkpoint may name and that has the same name in every sandbox. */
async function uidsIn(fleet) {
  const listed = [
    ...fleet.names.map((name) => [name, 'namespaces,nodes,deployments,mutatingwebhookconfigurations']),
    ['management', 'machinedeployments'],
  ];
  const entries = listed.map(async ([context, kinds]) =>
    (await fleet.get(context, kinds, '-A')).items.map(({ kind, metadata: { namespace = '', name, uid } }) => [
      [context, kind, namespace, name].join('/'),
      uid,
    ]),
  );
  return Object.fromEntries((await Promise.all(entries)).flat());
}

/**
 * Makes a write replayable. A JSON body loses its preconditions, which hold in one cluster only. Other bodies are kept
 * as bytes.
 */
function portable({ context, method, url, headers, bytes, body }) {
  const contentType = headers['content-type'];
  const unconditional = (key, value) => (key === 'resourceVersion' || key === 'uid' ? undefined : value);
  const content = body.startsWith('{')
    ? { json: JSON.parse(body, unconditional) }
    : { base64: bytes.toString('base64') };
  return { context, method, url, contentType, ...content };
}

/**
 * Writes the dump and the clusters' writes. The mesh soaks after its first wave on both clusters. dev-1 has its green
 * pool and is about to evict. int-1 soaks after a taint's first step, and helm is killed there with an upgrade pending.
 */
export async function record(fleet, format) {
  const space = await allKindsWorkspace(fleet, { env: { SLUICE_ACTOR: 'operator' } });
  const [writes, held] = [[], new Set()];
  space.onWrite((write) => {
    if (write.url.endsWith('/eviction') || midway.addon.test(write.url)) return void held.add(write.kind);
    return passOn({
      ...write,
      answer(reply) {
        if (reply.statusCode < 300) writes.push(portable(write));
        write.answer(reply);
      },
    });
  });
  const soaking = { mesh: { waves: { sizes: [1], soak: '1h' } }, taint: { stepSoak: '1h' } };
  const apply = (...names) => {
    space.writeChanges(soaking, ({ kind, metadata }) => kind === 'Fleet' || names.includes(metadata.name));
    return space.expecting(0, 'apply -f fleet');
  };
  const checkpoint = async (name, kind) => (await space.stored(name))[kind]?.checkpoint;

  await apply('istio');
  const running = space.sluice('run');
  for (const name of fleet.names)
    await expect.poll(async () => (await checkpoint(name, 'mesh'))?.run?.waves[0]?.settledAt).toBeDefined();
  await apply('dev-1');
  await expect.poll(() => held).toContain('upgrade');
  await apply('blue');
  await expect.poll(async () => (await checkpoint('int-1', 'taint'))?.batch?.soakingSince).toBeDefined();
  await apply('app', 'int-1');
  await expect.poll(() => held).toContain('addon');
  running.kill('SIGKILL');
  await running;

  // A soak is no part of a revision, so this edit shortens the soaks that are under way.
  space.writeChanges({});
  await space.expecting(0, 'apply -f fleet');
  await space.expecting(0, ['export', inFlightDump(format)]);
  const dump = readFileSync(inFlightDump(format), 'utf8');
  const uids = Object.entries(await uidsIn(fleet)).filter(([, uid]) => dump.includes(uid));
  writeFileSync(clustersFile(format), `${JSON.stringify({ uids: Object.fromEntries(uids), writes }, null, 1)}\n`);
}

/**
 * Brings a new fleet to the state of the dump's fleet, and returns the dump's text with the new fleet's UIDs. No API
 * server takes a UID from its client, and with the old UIDs Sluice would take the clusters for rebuilt ones and drop
 * every checkpoint.
 */
export async function replayInFlight(fleet, format) {
  const { uids, writes } = JSON.parse(readFileSync(clustersFile(format), 'utf8'));
  for (const { context, method, url, contentType, json, base64 } of writes) {
    const { transport } = await fleet.clientOf(context);
    const body = json ? JSON.stringify(json) : Buffer.from(base64, 'base64');
    const send = async () => {
      const signal = AbortSignal.timeout(20_000);
      const reply = await transport.send({ method, path: url, headers: { 'content-type': contentType }, body, signal });
      const text = await reply.body.text();
      return reply.statusCode < 300 ? 'taken' : `${method} ${url}: ${text}`;
    };
    // A write may have to wait, for example until a green node has joined.
    await expect.poll(send, { timeout: 60_000 }).toBe('taken');
    if (url.includes('sh.helm.release.v1.istiod-new')) await meshOn(context, fleet).untilServing('new');
  }
  const present = await uidsIn(fleet);
  const dump = readFileSync(inFlightDump(format), 'utf8');
  return Object.entries(uids).reduce((text, [object, uid]) => text.replaceAll(uid, present[object]), dump);
}
