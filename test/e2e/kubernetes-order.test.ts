import { afterAll, beforeAll, expect, test } from 'vitest';
import { workload } from '../support/addon/addon.ts';
import { resource } from '../support/cli/workspace.ts';
import { startUpgradeFleet } from '../support/nodes/upgrade.ts';

let fleet;
beforeAll(async () => {
  fleet = await startUpgradeFleet({ clusters: 1, version: '1.33.4' });
});
afterAll(() => fleet?.stop());

/** Writes an addon with one chart, whose ConfigMap records the version of Kubernetes that helm last rendered it for. */
function writeAddon(space, name, { version, kubeVersion, objects = [], ...spec }) {
  space.write(`${name}/Chart.yaml`, { apiVersion: 'v2', name, version, kubeVersion });
  const data = { renderedFor: '{{ .Capabilities.KubeVersion.Version }}', chart: version };
  space.write(
    `${name}/templates/all.yaml`,
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data },
    ...objects,
  );
  const helmCharts = [{ releaseName: name, releaseNamespace: 'default', path: `../${name}` }];
  space.write(`fleet/${name}.yaml`, resource('Addon', name, { clusterSelector: {}, helmCharts, ...spec }));
}

const policy = (version) => ({
  apiVersion: `admissionregistration.k8s.io/${version}`,
  kind: 'ValidatingAdmissionPolicy',
  metadata: { name: 'old' },
  spec: {
    matchConstraints: {
      resourceRules: [{ apiGroups: ['x'], apiVersions: ['*'], operations: ['*'], resources: ['*'] }],
    },
    validations: [{ expression: 'true' }],
  },
});

const withCode = ({ findings }, wanted) => findings.filter(({ code }) => code === wanted);
const workOf = ({ rollouts }, id) => rollouts.findLast(({ change }) => change === id).stages[0].clusters[0];
const getJson = async (...args) => JSON.parse((await fleet.kubectl('dev-1', ['get', ...args, '-o', 'json'])).stdout);

test('a plan judges a taint together with the addon that adds its toleration', async () => {
  const space = fleet.workspace('dev-1');
  const agent = (tolerations) => {
    const set = workload('DaemonSet', 'agent', '1');
    Object.assign(set.spec.template.spec, { tolerations, priorityClassName: 'system-node-critical' });
    return { ...set, metadata: { name: 'agent', namespace: 'kube-system' } };
  };
  writeAddon(space, 'agent', { version: '1.0.0', objects: [agent([])] });
  await space.expecting(0, 'run -f fleet');
  const [{ metadata }] = await fleet.nodes('dev-1');
  const nodeSelector = { matchLabels: { 'kubernetes.io/hostname': metadata.name } };
  const taints = [{ key: 'team', effect: 'NoSchedule' }];
  space.write(
    'fleet/taint.yaml',
    resource('TaintPolicy', 'team', { clusterSelector: {}, nodeSelector, taints, stepSoak: '2s' }),
  );
  await space.expecting(1, 'plan -f fleet');

  writeAddon(space, 'agent', { version: '2.0.0', objects: [agent([{ key: 'team', operator: 'Exists' }])] });
  const plan = await space.json('plan -f fleet --assume 1m');
  expect(withCode(plan, 'MendedByOtherChange')).toMatchObject([{ severity: 'Info', cluster: 'dev-1' }]);
  const { start, end } = workOf(plan, 'taint/team');
  expect([start, Date.parse(end) - Date.parse(start)]).toEqual([workOf(plan, 'addon/agent').end, 64_000]);
  await space.expecting(0, 'run -f fleet');
  expect((await getJson('node', metadata.name)).spec.taints).toEqual(taints);
  await fleet.kubectl('dev-1', ['taint', 'node', metadata.name, 'team-']);
});

test('one addon goes before an upgrade and another after it, as the plan has said, without dependsOn', async () => {
  const space = fleet.workspace('dev-1');
  writeAddon(space, 'cni', { version: '1.0.0', kubeVersion: '<1.34.0-0' });
  writeAddon(space, 'csi', { version: '1.0.0' });
  writeAddon(space, 'policy', { version: '1.0.0', objects: [policy('v1beta1')] });
  await space.expecting(0, 'run -f fleet');

  // The API server counts helm's request for the removed API until it restarts.
  space.upgradeTo({ acknowledge: ['RemovedApiInUse'] });
  const alone = JSON.parse((await space.expecting(1, 'plan -f fleet -o json')).stdout);
  const blockers = alone.findings.filter(({ severity }) => severity === 'Blocker');
  expect(blockers.map(({ code }) => code).sort()).toEqual(['ChartIncompatible', 'RemovedApiInRelease']);

  writeAddon(space, 'cni', { version: '2.0.0', kubeVersion: '>=1.33.0-0' });
  writeAddon(space, 'csi', { version: '2.0.0', kubeVersion: '>=1.34.0-0, <1.35.0-0' });
  writeAddon(space, 'policy', { version: '2.0.0', objects: [policy('v1')] });
  const plan = await space.json('plan -f fleet --assume 1m');
  expect(
    withCode(plan, 'KubernetesOrder')
      .map(({ message }) => message.split(',')[0])
      .sort(),
  ).toEqual(['This change waits for addon/policy', 'addon/cni goes first', 'upgrade/kubernetes goes first']);
  expect(withCode(plan, 'NotCompared')).toEqual([]);
  expect(plan.differences.find(({ change }) => change === 'addon/csi').diff).toContain('+  renderedFor: v1.34.3');
  const upgrade = workOf(plan, 'upgrade/kubernetes');
  expect(['addon/cni', 'addon/policy'].map((id) => workOf(plan, id).end)).toEqual([upgrade.start, upgrade.start]);
  expect(workOf(plan, 'addon/csi').start).toBe(upgrade.end);

  await space.expecting(0, 'run -f fleet');
  const rendered = await Promise.all(
    ['cni', 'policy', 'csi'].map(async (name) => (await getJson('configmap', name)).data),
  );
  expect(rendered).toEqual(['v1.33.4', 'v1.33.4', 'v1.34.3'].map((renderedFor) => ({ renderedFor, chart: '2.0.0' })));
});
