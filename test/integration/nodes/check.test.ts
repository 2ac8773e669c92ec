import { expect, test } from 'vitest';
import { checkTaints } from '../../../src/nodes/scheduling/taint-check/check.ts';
import { parseTaintEdit } from '../../../src/nodes/scheduling/taint-check/edit.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { workspace } from '../../support/cli/workspace.ts';
import { budget, node, pod, snapshotOf, workload } from '../../support/nodes/objects.ts';

const blue = (more) => node('blue', { labels: { pool: 'blue' }, ...more });
const spare = node('spare');
const owned = (name, spec) => pod(name, 'blue', { owner: 'ReplicaSet/web', ...spec });
const elsewhere = pod('web-9', 'spare', { owner: 'ReplicaSet/web' });
const team = (more) => ({ tolerations: [{ key: 'team', operator: 'Exists', ...more }] });
const onlyBlue = { nodeSelector: { pool: 'blue' } };

function check(taints, ...objects) {
  const snapshot = snapshotOf(...objects);
  return checkTaints(snapshot, {
    edit: parseTaintEdit(taints.split(' ')),
    nodes: snapshot.nodes.slice(0, 1),
    context: "it's",
  });
}
const codes = ({ findings }) => findings.map(({ severity, code }) => `${severity} ${code}`);

test.each([
  ['team', 'write KEY[=VALUE]:EFFECT'],
  ['team=blue', 'write KEY[=VALUE]:EFFECT'],
  ['team=blue-', 'write KEY[=VALUE]:EFFECT'],
  ['a=b=c:NoSchedule', 'write KEY[=VALUE]:EFFECT'],
  ['team:noschedule', 'did you mean "NoSchedule"?'],
  ['te/a/m:NoSchedule', 'its key must be'],
  ['team=$(x):NoSchedule', 'its value must be'],
  ['a=1:NoSchedule a=2:NoSchedule', 'a:NoSchedule is given twice'],
  ['a:NoSchedule a-', 'both added and removed'],
])('%s is refused, as by kubectl', (text, message) => {
  expect(() => parseTaintEdit(text.split(' '))).toThrow(message);
});

test.each([
  ['nothing in the way', 'team:NoExecute', [spare, owned('web-0'), elsewhere], []],
  ['a preference', 'team:PreferNoSchedule', [owned('web-0')], ['Info OnlyAPreference']],
  [
    'the only worker',
    'team:NoSchedule',
    [node('cp', { labels: { 'node-role.kubernetes.io/control-plane': '' } })],
    ['Blocker EveryWorkerTainted'],
  ],
  [
    'no room',
    'team:NoExecute',
    [spare, owned('web-0', { cpu: '3' }), owned('web-1', { cpu: '3' }), elsewhere],
    ['Blocker FitsNowhere'],
  ],
  [
    'no room later',
    'team:NoSchedule',
    [node('spare', { cpu: '1' }), owned('web-0', { cpu: '3' })],
    ['Warning NoRoomToReplace'],
  ],
  [
    'an unknown',
    'team:NoExecute',
    [spare, owned('web-0', { schedulerName: 'own' }), elsewhere],
    ['Warning FitUnknown'],
  ],
  [
    'a budget that holds',
    'team:NoExecute',
    [spare, owned('web-0'), elsewhere, budget('web', { minAvailable: '50%' })],
    [],
  ],
  [
    'a budget that does not',
    'team:NoExecute',
    [spare, owned('web-0'), elsewhere, budget('web', { minAvailable: '51%' })],
    ['Blocker BudgetBroken'],
  ],
  [
    'DNS',
    'team:NoExecute',
    [spare, owned('dns', { namespace: 'kube-system' })],
    ['Blocker SystemPodEvicted', 'Warning WorkloadOutage'],
  ],
  [
    'kube-proxy',
    'team:NoSchedule',
    [spare, workload('DaemonSet/proxy', { namespace: 'kube-system' })],
    ['Blocker SystemDaemonSetStranded'],
  ],
  [
    'a DaemonSet known by its pod',
    'team:NoExecute',
    [spare, pod('logs-1', 'blue', { owner: 'DaemonSet/logs' })],
    ['Warning DaemonSetLost'],
  ],
  ['a CronJob', 'team:NoSchedule', [spare, workload('CronJob/report', onlyBlue)], ['Blocker TemplateUnplaceable']],
  [
    'a workload at zero',
    'team:NoSchedule',
    [spare, workload('Deployment/off', { replicas: 0, ...onlyBlue })],
    ['Warning TemplateUnplaceable'],
  ],
  ['one that never fitted', 'team:NoSchedule', [spare, workload('Deployment/big', { cpu: '9', ...onlyBlue })], []],
  [
    'the wrong effect',
    'team:NoExecute',
    [spare, workload('Deployment/web', team({ effect: 'NoSchedule' }))],
    ['Warning NearMiss'],
  ],
  [
    'a misspelt key',
    'team:NoExecute',
    [spare, workload('Deployment/web', team({ key: 'Teams' }))],
    ['Warning NearMiss'],
  ],
  [
    'nodeName',
    'team:NoSchedule',
    [spare, workload('Deployment/web', { nodeName: 'blue' })],
    ['Warning BypassesScheduler'],
  ],
  [
    'a static pod',
    'team:NoExecute',
    [spare, pod('etcd', 'blue', { metadata: { annotations: { 'kubernetes.io/config.mirror': 'x' } } })],
    ['Info StaticPod'],
  ],
  ['an absent taint', 'team-', [], ['Warning TaintNotFound']],
  ["a controller's key", 'node.kubernetes.io/unschedulable:NoSchedule', [spare], ['Warning ControlledTaint']],
])('%s', (_, taints, objects, expected) => {
  expect(codes(check(taints, blue(), objects))).toEqual(expected);
});

test('evictions are listed with their delays, and a countdown that is running is not new', () => {
  const brief = (key, tolerationSeconds) => ({ key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds });
  const pods = [
    owned('now', { tolerations: [brief('old', 600)] }),
    owned('later', { tolerations: [brief('old'), brief('team', 90), brief('team')] }),
    owned('never', { tolerations: [{ operator: 'Exists' }] }),
    owned('already', { tolerations: [brief('old', 600), brief('team', 5)] }),
  ];
  expect(check('team:NoExecute', blue({ taints: ['old:NoExecute'] }), spare, pods).evicted).toEqual([
    { pod: 'shop/now', afterSeconds: 0 },
    { pod: 'shop/later', afterSeconds: 90 },
  ]);
});

test('a removal says what it opens, and the undo puts back what was replaced or removed', () => {
  const tainted = blue({
    taints: ['team=red:NoSchedule', 'team=red:NoExecute'],
    labels: { 'karpenter.sh/nodepool': 'p' },
  });
  const objects = [
    tainted,
    pod('waiting'),
    workload('DaemonSet/logs'),
    owned('web-0', team({ tolerationSeconds: 60 })),
  ];
  expect(codes(check('team-', objects))).toEqual([
    'Warning NodesOpened',
    'Info PendingPodsFit',
    'Info EvictionCancelled',
    'Info DaemonSetArrives',
    'Info ManagedPool',
  ]);
  expect(check('team=blue:NoSchedule team:NoExecute- gpu:NoSchedule', objects)).toMatchObject({
    undo: [
      `kubectl --context 'it'\\''s' taint nodes blue team=red:NoSchedule team=red:NoExecute gpu:NoSchedule- --overwrite`,
    ],
    tolerations: [
      '{key: "team", operator: Equal, value: "blue", effect: NoSchedule}',
      '{key: "gpu", operator: Exists, effect: NoSchedule}',
    ],
  });
});

test('a snapshot may be a List, documents or JSON, in the encodings that shells write', async () => {
  const { write, expecting } = workspace();
  const items = [
    blue({ taints: [] }),
    spare,
    { kind: 'Service', metadata: {} },
    pod('bare', 'blue', { tolerations: null }),
    pod('stray', 'gone'),
  ];
  const list = { apiVersion: 'v1', kind: 'List', items };
  write('list.yaml', Buffer.from(`\uFEFF${toYaml(list).replaceAll('\n', '\r\n')}`, 'utf16le'));
  write(
    'split/nodes.json',
    JSON.stringify({ kind: 'NodeList', items: [blue(), spare].map(({ kind: _, ...rest }) => rest) }, null, '\t'),
  );
  write('split/rest.yaml', ...items.slice(2));
  for (const path of ['list.yaml', 'split']) {
    const { stdout } = await expecting(1, `taint check team:NoExecute -l pool=blue -f ${path} -o json`);
    expect(JSON.parse(stdout).evicted).toEqual([{ pod: 'shop/bare', afterSeconds: 0 }]);
    expect(stdout).toContain('were not checked: shop/stray');
  }
});

test.each([
  [
    [blue(), owned('web-0', { cpu: 'lots' })],
    'pool=blue',
    'Pod/web-0: spec.containers[0].resources.requests.cpu: must be a quantity',
  ],
  [['NAME STATUS\nblue Ready'], 'pool=blue', 'no Kubernetes object'],
  [['kind: Node\nmetadata: [secret\n'], 'pool=blue', /^error: in.yaml:3: (?!.*secret)/s],
  [[owned('web-0'), { ...blue(), apiVersion: 'longhorn.io/v1beta2' }], 'pool=blue', 'holds no Node'],
  [[blue(), { ...owned('web-0'), kind: 'pod' }], 'pool=blue', 'the kind "pod" is spelled Pod'],
  [[blue()], 'pool=bleu', 'no node matches pool=bleu'],
])('a mistake in a snapshot or selector is named: %#', async (contents, selector, message) => {
  const { write, expecting } = workspace();
  write('in.yaml', ...contents);
  expect((await expecting(2, `taint check team:NoExecute -l ${selector} -f in.yaml`)).stderr).toMatch(message);
});
