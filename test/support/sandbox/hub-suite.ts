import { delimiter } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect } from 'vitest';
import { startReplica } from '../cli/replica.ts';
import { resource } from '../cli/workspace.ts';
import { sandbox } from './fleet.ts';
import { startHub } from './hub.ts';

/** Starts a hub for the calling test file, empties it before each test, and returns it with helpers that use it. */
export function hubSuite() {
  const hub = {};
  beforeAll(async () => {
    Object.assign(hub, await startHub());
  });
  beforeEach(() => hub.empty());
  afterAll(() => hub.stop?.());

  const withHubKubeconfig = (kubeconfig = hub.kubeconfig) => ({
    env: { KUBECONFIG: [kubeconfig, sandbox.kubeconfig].join(delimiter) },
  });

  /** Starts a replica that has the rights of the chart's ServiceAccount, and no others. */
  const replica = (app, args = [], kubeconfig = undefined) =>
    startReplica(app, ['--hub=account', ...args], withHubKubeconfig(kubeconfig));

  async function replicaWithWebhook(app, args = []) {
    const started = await replica(app, [`--webhook-listen=127.0.0.1:${hub.webhookPort}`, ...args]);
    await expect
      .poll(async () => (await hub.apply(resource('Fleet', 'probe', {}), '--dry-run=server')).stderr)
      .toBe('');
    return started;
  }

  const renderFleet = async (app) => JSON.parse((await app.expecting(0, 'render -f fleet -o json')).stdout).items;
  const expectApplied = async (resources, ...flags) => expect((await hub.apply(resources, ...flags)).stderr).toBe('');
  const until = (what, condition) => hub.kubectl(['wait', what, `--for=${condition}`, '--timeout=180s']);
  const untilHeld = (app, context) => expect.poll(() => app.exists(context, 'job/hold'), { interval: 500 }).toBe(true);
  const warningsOf = ({ log }) => log().filter(({ level }) => level !== 'info');

  /** Returns the one of `replicas` that the Cluster names as its owner. */
  async function ownerOf(cluster, replicas) {
    const { status } = await hub.json('get', 'scl', cluster);
    return replicas.find(({ names }) => names().includes(status?.owner?.replica));
  }

  /** Patches the spec of a revision's Rollout with kubectl. */
  async function control(revision, spec) {
    const { items } = await hub.json('get', 'rollouts');
    const { name } = items.find((each) => each.spec.revision === revision).metadata;
    await hub.kubectl(['patch', 'rollout', name, '--type=merge', '-p', JSON.stringify({ spec })]);
  }

  return {
    hub,
    withHubKubeconfig,
    replica,
    replicaWithWebhook,
    renderFleet,
    expectApplied,
    until,
    untilHeld,
    warningsOf,
    control,
    ownerOf,
  };
}
