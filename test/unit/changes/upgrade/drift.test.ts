import { describe, expect, test } from 'vitest';
import { upgradeKind } from '../../../../src/changes/upgrade/kind.ts';
import { poolRuleFor } from '../../../../src/changes/upgrade/spec/settings.ts';
import { nodePoolPatch } from '../../../../src/worker/projections/node-pool-patch.ts';
import { allowedDrift, isDisruptable } from '../../../support/nodes/karpenter.ts';
import { kubelet, MemoryUpgrade, merged } from '../../../support/nodes/memory-upgrade.ts';

const labels = { 'karpenter.sh/nodepool': 'general' };
const usersBudgets = [{ nodes: '50%' }];
const paced = { nodePools: [{ strategy: 'Drift', drift: { batchSize: 2 } }] };

function arrange({ spec, budgets = usersBudgets, terms, from = '1.33.4', version = from, size = 4 } = {}) {
  const template = { spec: { nodeClassRef: { kind: 'EC2NodeClass', name: 'default' } } };
  const pool = { metadata: { name: 'general' }, spec: { template, disruption: { budgets } } };
  const classes = [
    { metadata: { name: 'default' }, spec: { amiSelectorTerms: terms ?? [{ alias: 'al2023@latest' }] } },
  ];
  const objects = Array.from({ length: size }, (_, index) => kubelet(`old-${index}`, from, { labels }));
  const upgrade = new MemoryUpgrade({
    spec: { ...paced, ...spec },
    version,
    objects,
    karpenter: { pools: [pool], classes },
  });
  /** Returns the nodes that Karpenter would replace if it were left alone now. */
  const exposed = () =>
    upgrade.nodes
      .filter((node) => node.status.nodeInfo.kubeletVersion !== `v${upgrade.inventory.controlPlane.version}`)
      .filter((node) => allowedDrift(pool, size) > 0 && isDisruptable(node))
      .map(({ metadata }) => metadata.name);
  function replace() {
    const names = exposed();
    const successor = (name) => kubelet(`${name}+`, upgrade.inventory.controlPlane.version, { labels });
    upgrade.objects = upgrade.objects.map((each) =>
      names.includes(each.metadata.name) ? successor(each.metadata.name) : each,
    );
    return names;
  }
  const held = () => upgrade.nodes.filter((node) => !isDisruptable(node)).length;
  return { upgrade, pool, exposed, replace, held };
}

test('nodes are held before the control plane moves, and released in batches with a soak after each', () => {
  const { upgrade, pool, replace, held } = arrange();
  expect(upgrade.run()).toBe('wait ReplacingNodes');
  expect(upgrade.writes).toEqual(['mark', 'setDriftBudget', 'upgradeControlPlane', 'mark', 'setDriftBudget']);
  expect([replace(), upgrade.run(), replace()]).toEqual([['old-0', 'old-1'], 'wait BatchSoak', []]);
  expect([upgrade.run(5), replace()]).toEqual(['wait ReplacingNodes', ['old-2', 'old-3']]);
  expect([upgrade.run(), upgrade.run(5), held()]).toEqual(['wait BatchSoak', 'done', 0]);
  expect([pool.spec.disruption.budgets, pool.metadata.annotations]).toEqual([usersBudgets, {}]);
});

test("EKS Auto Mode's own pools are paced without being edited", () => {
  const { upgrade, pool, exposed } = arrange();
  pool.metadata.name = 'general-purpose';
  pool.spec.template.spec.nodeClassRef = { group: 'eks.amazonaws.com', kind: 'NodeClass', name: 'default' };
  for (const { metadata } of upgrade.nodes) metadata.labels['karpenter.sh/nodepool'] = 'general-purpose';
  upgrade.run();
  expect([upgrade.writes, exposed()]).toEqual([
    ['mark', 'upgradeControlPlane', 'mark'],
    ['old-0', 'old-1'],
  ]);
});

test('two minors replace each node once', () => {
  const { upgrade, replace } = arrange({ spec: { version: '1.35.1' }, size: 2 });
  upgrade.run();
  expect([upgrade.inventory.controlPlane.version, replace(), upgrade.run(), upgrade.run(5)]).toEqual([
    '1.35.1',
    ['old-0', 'old-1'],
    'wait BatchSoak',
    'done',
  ]);
});

test('a pause takes the batch back, and a resume releases it again', () => {
  const { upgrade, exposed } = arrange();
  upgrade.run();
  upgrade.held = true;
  expect([upgrade.run(), exposed()]).toEqual(['declined', []]);
  upgrade.held = false;
  expect([upgrade.run(), exposed()]).toEqual(['wait ReplacingNodes', ['old-0', 'old-1']]);
});

test('nothing is held outside a window', () => {
  const { upgrade } = arrange();
  upgrade.held = true;
  expect([upgrade.run(), upgrade.writes]).toEqual(['declined', []]);
});

test('a node that joins with the old image while the control plane moves is covered by the budget, and then held', () => {
  const { upgrade, exposed, held } = arrange();
  upgrade.hangs = true;
  expect(upgrade.run()).toBe('wait UpgradingControlPlane');
  upgrade.objects.push(kubelet('straggler', '1.33.4', { labels }));
  upgrade.inventory.controlPlane = { state: 'Ready', version: '1.34.3' };
  expect(exposed()).toEqual([]);
  upgrade.run();
  expect([exposed(), held()]).toEqual([['old-0', 'old-1'], 3]);
});

describe('a rollback restores the budgets', () => {
  test('and keeps the old nodes held, and says so', () => {
    const { upgrade, pool, exposed } = arrange();
    upgrade.run();
    upgrade.target = { ...upgrade.target, intent: 'Restore' };
    expect([upgrade.run(), exposed(), pool.spec.disruption.budgets]).toEqual(['done', [], usersBudgets]);
    expect(upgrade.last.remark.message).toContain('karpenter.sh/do-not-disrupt');
  });

  test('and releases every node if the control plane has not moved', () => {
    const { upgrade, pool, held } = arrange();
    upgrade.hangs = true;
    upgrade.run();
    upgrade.inventory.controlPlane = { state: 'Failed', version: '1.33.4', problem: { kind: 'Other', message: 'no' } };
    expect([upgrade.run(1), upgrade.last.undoable, held()]).toEqual(['failed ProviderFailed', true, 4]);
    upgrade.target = { ...upgrade.target, intent: 'Restore' };
    expect([upgrade.run(), held(), pool.spec.disruption.budgets]).toEqual(['done', 0, usersBudgets]);
  });
});

test("the calendar's budgets come and go while drift is held, and neither removes the other's", () => {
  const { upgrade, pool } = arrange();
  const closed = { nodes: '0', schedule: '0 6 * * *', duration: '18h' };
  const project = (wanted) => {
    const { metadata, spec } = nodePoolPatch(pool, wanted);
    pool.metadata.annotations = merged(pool.metadata.annotations, metadata.annotations);
    Object.assign(pool.spec, spec);
  };
  project([{ ...closed, duration: '1h' }]);
  upgrade.hangs = true;
  upgrade.run();
  project([closed]);
  expect(allowedDrift(pool, 4)).toBe(0);
  upgrade.inventory.controlPlane = { state: 'Ready', version: '1.34.3' };
  upgrade.run();
  expect(pool.spec.disruption.budgets).toEqual([...usersBudgets, closed]);
});

test("a user's own do-not-disrupt stays, goes last, and is named when it stalls the upgrade", () => {
  const { upgrade, replace } = arrange({ size: 3 });
  upgrade.nodes[0].metadata.annotations = { 'karpenter.sh/do-not-disrupt': 'true' };
  const status = (nodeName) => ({ nodeName, conditions: [{ type: 'Drifted', status: 'True' }] });
  upgrade.karpenter.claims = upgrade.nodes.map(({ metadata }) => ({ metadata, status: status(metadata.name) }));
  upgrade.run();
  expect(replace()).toEqual(['old-1', 'old-2']);
  expect([upgrade.run(), upgrade.run(5), replace(), upgrade.run(30)]).toEqual([
    'wait BatchSoak',
    'wait ReplacingNodes',
    [],
    'stalled ReplacingNodes',
  ]);
  expect(upgrade.last.why.message).toContain('Remove the annotation karpenter.sh/do-not-disrupt from old-0.');
});

test.for([
  ['during a batch fail', 1, 'failed ProviderFailed'],
  ['long before only stall', -600, 'stalled ReplacingNodes'],
])('nodes that stopped registering %s the cluster', ([, minute, outcome]) => {
  const { upgrade, pool } = arrange();
  upgrade.run();
  const lastTransitionTime = new Date(upgrade.now + minute * 60_000).toISOString();
  pool.status = {
    conditions: [
      { type: 'NodeRegistrationHealthy', status: 'False', reason: 'RegistrationFailed', lastTransitionTime },
    ],
  };
  expect([upgrade.run(29), upgrade.run(1)]).toEqual(['wait ReplacingNodes', outcome]);
  expect(upgrade.last.why.message).toContain('RegistrationFailed');
});

test('a pool that takes no budget has a node held that joins while the control plane moves', () => {
  const { upgrade, pool, exposed } = arrange();
  pool.metadata.labels = { 'app.kubernetes.io/managed-by': 'Helm' };
  upgrade.hangs = true;
  upgrade.run();
  upgrade.objects.push(kubelet('straggler', '1.33.4', { labels }));
  expect(upgrade.run()).toBe('wait UpgradingControlPlane');
  upgrade.inventory.controlPlane = { state: 'Ready', version: '1.34.3' };
  expect([exposed(), pool.spec.disruption.budgets]).toEqual([[], usersBudgets]);
});

test('acknowledging a pinned image midway releases its nodes', () => {
  const { upgrade, held } = arrange({ terms: [{ id: 'ami-1' }] });
  expect([upgrade.run(), held()]).toEqual(['stalled ImagePinned', 4]);
  upgrade.spec.acknowledge = ['ImagePinned'];
  expect([upgrade.run(), held()]).toEqual(['done', 0]);
});

test('a patch holds the rest of a pool whose minor upgrade has stopped halfway', () => {
  const { upgrade, exposed } = arrange({ from: '1.33.1', spec: { version: undefined, channel: 'Patch' } });
  const annotations = { 'karpenter.sh/do-not-disrupt': 'true', 'sluice.dev/upgrade': 'hold' };
  upgrade.objects.push(kubelet('older', '1.32.9', { labels, annotations }));
  expect([upgrade.run(), upgrade.inventory.controlPlane.version, exposed()]).toEqual(['done', '1.33.4', []]);
});

test('a NodeClaim that has no node yet keeps the pool from being done', () => {
  const { upgrade, replace } = arrange({ size: 1 });
  upgrade.run();
  replace();
  upgrade.karpenter.claims = [{ metadata: { name: 'late', labels } }];
  expect([upgrade.run(), upgrade.run(5)]).toEqual(['wait BatchSoak', 'wait ReplacingNodes']);
  upgrade.karpenter.claims = [];
  expect(upgrade.run()).toBe('done');
});

test.for([
  ['a budget that forbids drift', { budgets: [{ nodes: '0' }] }, 'stalled PoolHeld', '1.33.4'],
  [
    'one that forbids only consolidation',
    { budgets: [{ nodes: '0', reasons: ['Underutilized'] }] },
    'wait ReplacingNodes',
    '1.34.3',
  ],
  ['Amazon Linux 2', { terms: [{ alias: 'al2@latest' }] }, 'stalled PoolUnsupported', '1.33.4'],
  ['a pinned image', { terms: [{ id: 'ami-1' }] }, 'stalled ImagePinned', '1.34.3'],
  ['that, acknowledged', { terms: [{ id: 'ami-1' }], spec: { acknowledge: ['ImagePinned'] } }, 'done', '1.34.3'],
  ['no nodes', { size: 0 }, 'done', '1.34.3'],
  [
    'an older minor, under the Patch channel',
    { from: '1.32.1', version: '1.33.4', spec: { version: undefined, channel: 'Patch' } },
    'done',
    '1.33.4',
  ],
])('a pool with %s', ([, given, outcome, controlPlane]) => {
  const { upgrade, pool } = arrange(given);
  expect([upgrade.run(), upgrade.inventory.controlPlane.version]).toEqual([outcome, controlPlane]);
  if (outcome === 'done') expect(pool.spec.disruption.budgets).toEqual(usersBudgets);
});

test('an entry without names matches only the pools that can have its strategy', () => {
  const nodePools = [{ strategy: 'BlueGreen' }, { strategy: 'Drift' }];
  expect(
    upgradeKind.authored.spec.safeParse({ clusterSelector: {}, version: '1.34', nodePools }).error,
  ).toBeUndefined();
  const orders = (rules) => ['system', 'karpenter/system'].map((name) => poolRuleFor({ nodePools: rules }, name).order);
  expect([orders(nodePools), orders(nodePools.toReversed()), orders([{}])]).toEqual([
    [0, 1],
    [1, 0],
    [0, 0],
  ]);
});
