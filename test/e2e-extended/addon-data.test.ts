import { describe, expect, onTestFinished, test } from 'vitest';
import { addonWorkspace, claim, createVolume, definition, failingJob, helmVersions } from '../support/addon/addon.ts';
import { kubectl } from '../support/sandbox/fleet.ts';

const context = 'dev-1';

/** Templates for one of each kind that holds data, and the names by which kubectl knows them. */
async function dataHolders(app) {
  const name = `${app.namespace}-data`;
  const crd = definition(app, 'Store');
  await createVolume(context, name);
  onTestFinished(() => kubectl(context, ['delete', 'namespace', name, '--wait=false'], { reject: false }));
  return {
    files: {
      'templates/data.yaml': [crd, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, claim(name, name)],
    },
    names: [`crd/${crd.metadata.name}`, `namespace/${name}`, `pvc/${name}`],
  };
}

const deletedKinds = (app) =>
  app.writes(context).flatMap(({ verb, objectRef }) => (verb === 'delete' ? [objectRef.resource] : []));

const dataKinds = ['customresourcedefinitions', 'namespaces', 'persistentvolumeclaims'];

describe.each(helmVersions)('with %s', (_, program) => {
  test('crds/ of a chart and of its subchart are applied on upgrade, and not taken back by a rollback', async () => {
    const app = addonWorkspace({ program });
    const chartWith = (version, properties) =>
      app.writeChart(version, {
        files: {
          'crds/outer.yaml': definition(app, 'Outer', { properties }),
          'charts/sub/Chart.yaml': { apiVersion: 'v2', name: 'sub', version },
          'charts/sub/crds/inner.yaml': definition(app, 'Inner', { properties }),
        },
      });
    const fields = async () =>
      (
        await app.get(context, 'crd', ...['outers', 'inners'].map((each) => `${each}.${app.namespace}.example.com`))
      ).items.map(({ spec }) => Object.keys(spec.versions[0].schema.openAPIV3Schema.properties.spec.properties).join());
    chartWith('1.0.0', { a: { type: 'string' } });
    await app.expecting(0, 'run -f fleet');
    expect(await fields()).toEqual(['a', 'a']);

    chartWith('2.0.0', { a: { type: 'string' }, b: { type: 'string' } });
    await app.expecting(0, 'run -f fleet');
    await app.expecting(0, 'rollback addon/app');
    await app.sluice('run');
    expect(await app.tag(context)).toBe('1.0.0');
    expect(await fields()).toEqual(['a,b', 'a,b']);
  });

  test('what a failed upgrade dropped but never deleted hinders no rollback, and is not left by a withdrawal', async () => {
    const app = addonWorkspace({ program });
    const configMap = (name) => ({
      'templates/extra.yaml': { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } },
    });
    app.writeChart('1.0.0', { files: configMap('old') });
    await app.expecting(0, 'run -f fleet');
    app.writeChart('2.0.0', { files: configMap('Not_A_Name') });
    await app.expecting(1, 'run -f fleet');
    expect((await app.history(context)).at(-1)).toBe('1.0.0 deployed');

    app.writeChart('2.0.1', { files: configMap('Not_A_Name') });
    app.writeAddon({}, { onFailure: 'Halt' });
    await app.expecting(1, 'run -f fleet');
    expect((await app.history(context)).at(-1)).toBe('2.0.1 failed');
    await app.expecting(0, 'delete addon app');
    await app.expecting(0, 'run');
    expect(await app.exists(context, 'configmap/old')).toBe(false);
  });

  test('no upgrade, rollback or withdrawal deletes a CRD, a namespace or a claim', async () => {
    const app = addonWorkspace({ program });
    const { files, names } = await dataHolders(app);
    app.writeChart('1.0.0', { files });
    await app.expecting(0, 'run -f fleet');

    // This version drops them and fails, so the rollback meets objects that helm believes it has deleted.
    app.writeChart('2.0.0', { files: failingJob });
    await app.expecting(1, 'run -f fleet');
    expect(await app.history(context)).toEqual(['1.0.0 superseded', '2.0.0 superseded', '1.0.0 deployed']);

    await app.expecting(0, 'delete addon app');
    await app.expecting(0, 'run');
    expect(await app.history(context)).toEqual([]);
    expect(deletedKinds(app)).toEqual(expect.arrayContaining(['jobs', 'deployments']));
    expect(deletedKinds(app).filter((kind) => dataKinds.includes(kind))).toEqual([]);
    expect((await app.get(context, ...names)).items).toHaveLength(3);
  });
});

test('a rollback keeps the data that the failed version added, and deleteData lets a withdrawal delete it', async () => {
  const app = addonWorkspace();
  const { files } = await dataHolders(app);
  await app.expecting(0, 'run -f fleet');
  app.writeChart('2.0.0', { files: { ...files, ...failingJob } });
  await app.expecting(1, 'run -f fleet');
  expect(deletedKinds(app)).toEqual(['jobs']);

  app.writeChart('3.0.0', { files });
  app.writeAddon({}, { deleteData: true });
  await app.expecting(0, 'run -f fleet');
  await app.expecting(0, 'delete addon app');
  await app.expecting(0, 'run');
  expect(deletedKinds(app)).toEqual(expect.arrayContaining(dataKinds));
});
