import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { addonWorkspace, helmVersions, workload } from '../support/addon/addon.ts';
import { passOn } from '../support/faults/proxy.ts';
import { faultProxiesFor, writeFaults } from '../support/faults/write-faults.ts';

const seed = process.env.SLUICE_SEED ?? '1';
const clusters = ['dev-1', 'int-1'];
const faultRate = 0.05;

/** Fails one write in twenty, in any of the ways. The seed fixes which by their number. */
function failingAtRandom(label, tally) {
  const faults = Object.entries(writeFaults);
  return (write) => {
    const draw = createHash('sha256')
      .update(`${seed} ${label} ${tally.writes++}`)
      .digest();
    if (draw.readUInt32BE() / 2 ** 32 >= faultRate) return passOn(write);
    const [name, fault] = faults[draw[4] % faults.length];
    tally.faults[name] = (tally.faults[name] ?? 0) + 1;
    return fault(write);
  };
}

const asHook = (job) => ({ ...job, metadata: { ...job.metadata, annotations: { 'helm.sh/hook': 'pre-upgrade' } } });
const configMap = (name, data) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });

/** A Job that fails, a hook that fails, and an object that the server refuses. */
const defects = [
  (name) => workload('Job', `${name}-check`, 'broken'),
  (name) => asHook(workload('Job', `${name}-check`, 'broken')),
  (name) => configMap(`${name}-check`, { 'not a key': '' }),
];

test.each(helmVersions)(
  '%s: with one write in twenty failing, 10 good rollouts finish and 10 bad ones halt',
  async (label, program) => {
    const app = addonWorkspace({ clusters, program });
    const { namespace } = app;
    const { proxies, options } = await faultProxiesFor(app, clusters);
    const tally = { writes: 0, faults: {} };
    for (const proxy of proxies) proxy.onWrite = failingAtRandom(label, tally);
    const named = (prefix) => Array.from({ length: 10 }, (_, index) => `${prefix}-${index}`);
    const [good, bad] = [named('good'), named('bad')];
    const writeAddon = (name, version, more) => {
      app.write(`${name}/Chart.yaml`, { apiVersion: 'v2', name, version });
      app.write(
        `${name}/templates/all.yaml`,
        workload('Deployment', name, version),
        configMap(`${name}-${version}`),
        ...more,
      );
      app.writeOther(name, {
        sequence: 'standard',
        helmCharts: [{ releaseName: name, releaseNamespace: namespace, path: `../${name}` }],
        manifests: [{ inline: app.configMap(`${name}-manifest`, { version }) }],
      });
    };
    app.write('fleet/addon.yaml', '');
    for (const name of [...good, ...bad]) writeAddon(name, '1.0.0', []);
    await app.expecting(0, 'run -f fleet', options);

    for (const name of good) writeAddon(name, '2.0.0', [asHook(workload('Job', `${name}-hook`, 'good'))]);
    for (const [index, name] of bad.entries()) writeAddon(name, '2.0.0', [defects[index % defects.length](name)]);
    await app.expecting(1, 'run -f fleet', options);
    console.log(`${label}, seed ${seed}: ${JSON.stringify(tally)}`);

    for (const context of clusters) {
      const releases = JSON.parse((await app.helm(context, ['list', '--output=json'])).stdout);
      const { items } = await app.get(context, 'deployments,configmaps,jobs');
      const find = (kind, name) => items.find((each) => each.kind === kind && each.metadata.name === name);
      const stateOf = (name) => {
        const { chart, status, revision } = releases.find((each) => each.name === name);
        const [{ image }] = find('Deployment', name).spec.template.spec.containers;
        const parts = ['1.0.0', '2.0.0'].filter((version) => find('ConfigMap', `${name}-${version}`));
        const versions = [
          chart.slice(-5),
          image.split(':')[1],
          find('ConfigMap', `${name}-manifest`).data.version,
          ...parts,
        ];
        return { name, status, revision, versions };
      };
      const at = (version, revision) => (name) => ({
        name,
        status: 'deployed',
        revision,
        versions: Array(4).fill(version),
      });
      // A revision number that is no higher than this shows that no run of helm, and so no hook, was repeated.
      expect(good.map(stateOf)).toEqual(good.map(at('2.0.0', '2')));
      expect(bad.map(stateOf)).toEqual(bad.map(at('1.0.0', context === 'dev-1' ? '3' : '1')));
      expect(good.map((name) => find('Job', `${name}-hook`).status.succeeded)).toEqual(good.map(() => 1));
    }
    expect(Object.values(tally.faults).reduce((sum, count) => sum + count, 0)).toBeGreaterThan(10);
  },
);
