import { expect, test } from 'vitest';
import { addonWorkspace, definition, helmVersions } from '../support/addon/addon.ts';
import { kubectl } from '../support/sandbox/fleet.ts';

const context = 'dev-1';

test.each(helmVersions)('every option has its effect under %s', async (_, program) => {
  const app = addonWorkspace({ program });
  const crd = definition(app, 'Gadget');
  const files = { 'crds/gadget.yaml': crd, 'values.schema.json': JSON.stringify({ required: ['absent'] }) };
  app.writeChart('1.0.0', { files });
  app.writeAddon({ values: { hold: true } });
  expect((await app.expecting(2, 'apply -f fleet')).stderr).toContain('absent');

  const options = {
    skipSchemaValidation: true,
    skipCRDs: true,
    disableHooks: true,
    disableOpenAPIValidation: true,
    createNamespace: false,
  };
  app.writeAddon({ values: { hold: true }, options });
  expect((await app.expecting(1, 'run -f fleet')).all).toContain(`namespaces "${app.namespace}" not found`);

  const more = {
    createNamespace: true,
    labels: { team: 'blue' },
    description: '--debug, "as is"',
    maxHistory: 2,
    keepHistory: true,
    deletionPropagation: 'orphan',
  };
  app.writeAddon({ values: { hold: true }, options: { ...options, ...more } });
  await app.expecting(0, 'run -f fleet');
  expect(await app.exists(context, 'job/hold')).toBe(false);
  expect((await kubectl(context, ['get', 'crd', crd.metadata.name, '--ignore-not-found'])).stdout).toBe('');
  expect((await app.get(context, 'secrets', '-l', 'team=blue')).items).toHaveLength(1);
  expect(JSON.parse((await app.helm(context, ['history', 'app', '-o', 'json'])).stdout)[0].description).toBe(
    more.description,
  );

  // An edit of the options alone is delivered too.
  await app.kubectl(context, ['annotate', 'configmap/app', 'by=hand']);
  app.writeAddon({ values: { hold: true }, options: { ...options, ...more, force: true, skipCRDs: false } });
  await app.expecting(0, 'run -f fleet');
  expect((await app.get(context, 'configmap/app')).metadata.annotations.by).toBeUndefined();
  expect(await app.exists(context, `crd/${crd.metadata.name}`)).toBe(true);
  app.writeChart('2.0.0', { files });
  await app.expecting(0, 'run -f fleet');
  await app.expecting(0, 'delete addon app');
  await app.expecting(0, 'run');
  expect(await app.history(context)).toEqual(['1.0.0 superseded', '2.0.0 uninstalled']);
  expect(
    (await app.get(context, 'replicasets')).items.flatMap(({ metadata }) => metadata.deletionTimestamp ?? []),
  ).toEqual([]);
  await expect.poll(() => app.exists(context, 'deployment/app')).toBe(false);
  expect((await app.get(context, 'replicasets')).items).not.toEqual([]);
});
