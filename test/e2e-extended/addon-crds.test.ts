import { expect, test } from 'vitest';
import { addonWorkspace, definition } from '../support/addon/addon.ts';
import { context, create, establish, fieldsOf, objectOf, strings, withVersions } from '../support/addon/data.ts';

/** The three places from which an addon writes a CRD, each with a kind of its own. */
function threeWays(app) {
  const kinds = ['Packed', 'Templated', 'Plain'];
  const write = (version, shape, { spec = {}, files = {} } = {}) => {
    const crds = kinds.map(shape);
    const [packed, templated, plain] = crds;
    app.writeChart(version, { files: { 'crds/crd.yaml': packed, 'templates/crd.yaml': templated, ...files } });
    app.writeAddon({}, { manifests: [{ inline: plain }], ...spec });
    return crds;
  };
  const stored = (crds) => Promise.all(crds.map(({ metadata }) => app.get(context, `${metadata.name}/one`)));
  const specs = async (crds) => (await stored(crds)).map(({ spec }) => spec);
  return { write, stored, specs };
}

const blockersOf = async (app) => (await app.findings()).filter(({ severity }) => severity === 'Blocker');

test('a CRD that lacks a field in use is not written, wherever it comes from, until that is acknowledged', async () => {
  const app = addonWorkspace();
  const { write, specs } = threeWays(app);
  const withFields =
    (...fields) =>
    (kind) =>
      definition(app, kind, strings(...fields));
  // Version 2 drops one field that nothing uses, and one that it also takes out of its own object.
  const own = (spec) => ({ files: { 'templates/own.yaml': objectOf(definition(app, 'Packed'), 'own', spec) } });
  const crds = write('3.0.0', withFields('a', 'b', 'retired', 'unused'), own({ a: 'x', retired: 'z' }));
  await app.expecting(0, 'run -f fleet');
  await create(app, ...crds.map((crd) => objectOf(crd, 'one', { a: 'x', b: 'y' })));

  write('2.0.0', withFields('a', 'b'), own({ a: 'x' }));
  await app.expecting(0, 'run -f fleet');
  expect(await Promise.all(crds.map((crd) => fieldsOf(app, crd)))).toEqual(Array(3).fill(['a', 'b']));

  const writes = app.ownWrites(context);
  write('1.0.0', withFields('a'));
  const blocker = {
    code: 'CrdDropsFields',
    message: expect.stringContaining(`spec.b, which 1 object would lose: ${app.namespace}/one`),
  };
  expect(await blockersOf(app)).toMatchObject(Array(3).fill(blocker));
  await app.expecting(3, 'run -f fleet');
  expect([await specs(crds), app.ownWrites(context)]).toEqual([Array(3).fill({ a: 'x', b: 'y' }), writes]);

  write('1.0.0', withFields('a'), { spec: { acknowledge: ['CrdDropsFields'] } });
  await app.expecting(0, 'run -f fleet');
  expect(await specs(crds)).toEqual(Array(3).fill({ a: 'x' }));
});

test('a rollback leaves the fields that objects have come to use, and does not call that drift', async () => {
  const app = addonWorkspace();
  const { write, specs } = threeWays(app);
  const spec = { drift: 'Correct' };
  write('1.0.0', (kind) => definition(app, kind, strings('a')), { spec });
  await app.expecting(0, 'run -f fleet');
  const crds = write('2.0.0', (kind) => definition(app, kind, strings('a', 'b')), { spec });
  await app.expecting(0, 'run -f fleet');
  await create(app, ...crds.map((crd) => objectOf(crd, 'one', { b: 'y' })));

  await app.expecting(0, 'rollback addon/app');
  await app.sluice('run');
  expect([await app.tag(context), await specs(crds)]).toEqual(['1.0.0', Array(3).fill({ b: 'y' })]);
  const { state, reason } = await app.clusterStatus(context);
  expect([state, reason]).toEqual(['RolledBack', undefined]);
});

test('stored objects are migrated before their version is dropped, but never back to an earlier one', async () => {
  const app = addonWorkspace();
  const { write, stored } = threeWays(app);
  const at =
    (...versions) =>
    (kind) =>
      withVersions(definition(app, kind, strings('a')), ...versions);
  const storedVersions = async () =>
    (await app.get(context, 'crd', ...crds.map(({ metadata }) => metadata.name))).items.map(
      ({ status }) => status.storedVersions,
    );
  const crds = write('1.0.0', at('v1', 'v1alpha1'));
  await app.expecting(0, 'run -f fleet');
  await create(app, ...crds.map((crd) => objectOf(crd, 'one', { a: 'x' })));

  write('2.0.0', at('v1'));
  await app.expecting(0, 'run -f fleet');
  // The API server cannot read an object that is still stored in a version which its CRD no longer has.
  const atV1 = Array(3).fill({ apiVersion: `${app.namespace}.example.com/v1`, spec: { a: 'x' } });
  expect([await stored(crds), await storedVersions()]).toMatchObject([atV1, Array(3).fill(['v1'])]);

  write('0.1.0', at('v1alpha1'));
  expect(await blockersOf(app)).toMatchObject(Array(3).fill({ code: 'CrdDropsVersion' }));
  await app.expecting(3, 'run -f fleet');
  expect(await stored(crds)).toMatchObject(atV1);
});

test("crds/ leave the CRD of another release or addon, and take one that is nobody's", async () => {
  const app = addonWorkspace();
  const kinds = ['Handmade', 'Templated', 'Packed', 'Plain', 'Free'];
  const [handmade, templated, packed, plain, free] = kinds.map((kind) => definition(app, kind, strings('theirs')));
  const byHand = app.writeChart('1.0.0', { files: { 'crds/a.yaml': handmade, 'templates/b.yaml': templated } });
  await app.helm(context, ['install', 'hand', byHand, '--create-namespace']);
  await establish(free);
  app.write('other/Chart.yaml', { apiVersion: 'v2', name: 'other', version: '1.0.0' });
  app.write('other/charts/sub/Chart.yaml', { apiVersion: 'v2', name: 'sub', version: '1.0.0' });
  app.write('other/charts/sub/crds/packed.yaml', packed);
  const release = (name) => ({ releaseName: name, releaseNamespace: app.namespace, path: `../${name}` });
  app.writeOther('other', { helmCharts: [release('other')], manifests: [{ inline: plain }] });

  const ours = kinds.map((kind) => definition(app, kind, strings('ours')));
  app.write('own/Chart.yaml', { apiVersion: 'v2', name: 'own', version: '1.0.0' });
  app.write('own/crds/all.yaml', ...ours);
  app.writeAddon({}, { helmCharts: [release('own')], dependsOn: ['other'] });
  expect(await app.planned()).toEqual(['Warning CrdOwnedElsewhere']);
  await app.expecting(0, 'run -f fleet');
  const fields = await Promise.all(ours.map((crd) => fieldsOf(app, crd)));
  expect(fields.flat()).toEqual(['theirs', 'theirs', 'theirs', 'theirs', 'ours']);
});
