// Real checks, run on a cluster as other changes will leave it.
import { expect, test } from 'vitest';
import { checkMesh } from '../../../src/changes/mesh/decide/check/check.ts';
import { withComingObjects } from '../../../src/changes/mesh/decide/check/coming-objects.ts';
import { meshDefaults } from '../../../src/changes/mesh/spec/schema.ts';
import { judgeTogether } from '../../../src/changes/other-changes.ts';
import { withComingTolerations } from '../../../src/nodes/scheduling/snapshot/coming-tolerations.ts';
import * as mesh from '../../support/mesh/objects.ts';
import { pod, snapshotOf, workload } from '../../support/nodes/objects.ts';

const cni = (version) =>
  mesh.workload('DaemonSet/istio-system/istio-cni-node', {
    labels: { 'k8s-app': 'istio-cni-node' },
    pod: { containers: [{ name: 'install-cni', image: `install-cni:${version}` }] },
  });

async function judgeMigration(installed, ...coming) {
  const live = mesh.meshOf(mesh.istiod('old', '1.29.5'), cni(installed));
  const options = { compatibility: meshDefaults.compatibility, from: 'old', to: 'new', toVersion: '1.30.3' };
  const waits = [];
  const plan = { comingChanges: async () => coming, waitFor: (change) => waits.push(change) };
  const findings = await judgeTogether(plan, (others) =>
    checkMesh(
      withComingObjects(
        live,
        others.flatMap(({ objects }) => objects),
      ),
      options,
    ),
  );
  return { waits, findings: findings.filter(({ code }) => ['NodeAgentSkew', 'MendedByOtherChange'].includes(code)) };
}

const addon = (name, objects, goesFirst = false) => ({ change: `addon/${name}`, releases: [], objects, goesFirst });

test('a migration waits for the one addon that brings its node agent close enough', async () => {
  expect(await judgeMigration('1.28.0')).toMatchObject({ waits: [], findings: [{ severity: 'Blocker' }] });
  expect(await judgeMigration('1.28.0', addon('other', []), addon('cni', [cni('1.29.5')]))).toMatchObject({
    waits: ['addon/cni'],
    findings: [{ severity: 'Info', code: 'MendedByOtherChange' }],
  });
});

test('an addon that does not mend a blocker leaves it', async () => {
  const { findings, waits } = await judgeMigration('1.27.0', addon('cni', [cni('1.28.0')]));
  expect([findings.map(({ severity }) => severity), waits]).toEqual([['Blocker'], []]);
});

test.for([
  [true, 'Blocker', 'Once addon/cni has been delivered'],
  [false, 'Warning', 'If addon/cni is delivered first'],
])('a blocker that an addon causes, which goes first: %s', async ([goesFirst, severity, start]) => {
  const { findings } = await judgeMigration('1.29.5', addon('cni', [cni('1.28.0')], goesFirst));
  expect(findings).toMatchObject([{ severity, message: expect.stringContaining(start) }]);
});

test("a pod gets its workload's coming tolerations, unless nothing would replace the pod", () => {
  const [old, added, coming] = ['old', 'added', 'coming'].map((key) => ({ key, operator: 'Exists' }));
  const snapshot = snapshotOf(
    workload('DaemonSet/agent', { tolerations: [old] }),
    pod('agent-a', 'a', { owner: 'DaemonSet/agent', tolerations: [old, added] }),
  );
  const next = workload('DaemonSet/agent', { tolerations: [coming] });
  const tolerationsWith = (object) => withComingTolerations(snapshot, [object]).pods[0].spec.tolerations;
  expect(tolerationsWith(next)).toEqual([coming, added]);
  expect(tolerationsWith({ ...next, spec: { ...next.spec, updateStrategy: { type: 'OnDelete' } } })).toEqual([
    old,
    added,
  ]);
});
