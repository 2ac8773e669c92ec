import { expect, test } from 'vitest';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { whileInstalling } from '../../support/guard/loopback-only.js';
import { clientPrograms } from '../../support/sandbox/programs.ts';

const { helm4 } = await whileInstalling(clientPrograms);

async function appliedFleet() {
  const space = workspace({ SLUICE_HELM: helm4 });
  const valuesFiles = [{ path: `clusters/\${{ cluster.name }}.yaml`, optional: true }];
  const writeAddon = (fields) =>
    space.write(
      'fleet/addon.yaml',
      resource('Addon', 'app', {
        clusterSelector: {},
        helmCharts: [{ path: 'chart', releaseName: 'app', releaseNamespace: 'app', ...fields }],
      }),
    );
  writeAddon({ valuesFiles });
  space.write(
    'fleet/clusters.yaml',
    ...['a', 'b'].map((name) => resource('Cluster', name, { connection: { context: name } })),
  );
  space.write('fleet/chart/Chart.yaml', { apiVersion: 'v2', name: 'app', version: '1.0.0' });
  space.write('fleet/chart/templates/check.yaml', '{{ if .Values.bad }}{{ fail "bad value" }}{{ end }}');
  space.write('fleet/clusters/a.yaml', { bad: false });
  const apply = async (exitCode) => (await space.expecting(exitCode, 'apply -R -f fleet')).stderr;
  expect(await apply(0)).not.toContain('warning');
  return { space, apply, writeAddon, valuesFiles };
}

test("an edit of any cluster's own file is rendered before it is stored", async () => {
  const { space, apply } = await appliedFleet();
  space.write('fleet/clusters/b.yaml', { bad: true });
  expect(await apply(2)).toMatch(/does not render for cluster b: .*bad value/);
});

test('an optional file that no cluster reads is warned of', async () => {
  const { space, apply } = await appliedFleet();
  space.write('fleet/clusters/bb.yaml', { bad: false });
  const warning = 'No cluster that gets this chart reads clusters/bb.yaml. ';
  expect((await space.sluice('plan -R -f fleet')).all).toContain(warning);
  expect(await apply(0)).toContain(warning);
});

test('a values file that nothing uses is named, unless the Addon that was to use it is invalid', async () => {
  const { apply, writeAddon, valuesFiles } = await appliedFleet();
  writeAddon({});
  expect(await apply(2)).toContain('clusters/a.yaml: has no apiVersion and kind, and no resource uses it as values');
  writeAddon({ valueFiles: valuesFiles });
  expect((await apply(2)).trim().split('\n')).toEqual([expect.stringContaining('valuesFiles')]);
});
