import { expect, test } from 'vitest';
import { addonWorkspace, definition, helmVersions, secret } from '../support/addon/addon.ts';

const fromSecret = (key, targetPath) => ({ secretRef: { name: 'private', key }, targetPath });

/** All that a user, a log or `ps` could show. */
async function visible(app, ...results) {
  const commands = ['status', 'history --all', 'get addons', 'get rollouts', 'get deliveries', 'get secrets'];
  for (const command of commands) results.push(await app.expecting(0, `${command} -o json`));
  return [...results.map(({ all }) => all), ...app.helmCalls()].join('\n');
}

test('files, values, overrides, a ConfigMap, secrets and the environment are merged in that order, and a rotated secret is delivered', async () => {
  const app = addonWorkspace({ clusters: ['int-1', 'ope-2'] });
  app.write('base.yaml', { shown: { a: 'file', b: 'file', c: 'file', d: 'file' } });
  app.writeAddon({
    valuesFiles: ['../base.yaml'],
    values: { shown: { b: 'on ${{ cluster.name }}', c: 'values', d: 'values' } },
    overrides: [{ selector: { matchLabels: { environment: 'Ope' } }, values: { shown: { c: 'ope', d: 'ope' } } }],
    valuesFrom: [
      { configMapRef: { name: 'common', key: 'values' } },
      fromSecret('values'),
      fromSecret('token', 'shown.token'),
      { env: 'LICENCE', targetPath: 'shown.licence' },
    ],
  });
  const writeSecret = (token) =>
    app.write('fleet/secret.yaml', secret('private', { values: 'shown: { d: hush-d }', token }));
  writeSecret('hush-1');
  app.write(
    'fleet/common.yaml',
    app.configMap('common', { values: 'shown: { d: map, e: "$${{ x }} on ${{ cluster.name }}" }' }),
  );
  const first = await app.expecting(0, 'run -f fleet', { env: { LICENCE: 'hush-a' } });
  const fromSources = (name) => ({ d: 'hush-d', e: `\${{ x }} on ${name}`, token: 'hush-1', licence: 'hush-a' });
  expect(await app.shown('int-1')).toEqual({ a: 'file', b: 'on int-1', c: 'values', ...fromSources('int-1') });
  expect(await app.shown('ope-2')).toEqual({ a: 'file', b: 'on ope-2', c: 'ope', ...fromSources('ope-2') });

  writeSecret('hush-2');
  const second = await app.expecting(0, 'run -f fleet', { env: { LICENCE: 'hush-b' } });
  for (const name of ['int-1', 'ope-2'])
    expect(await app.shown(name)).toMatchObject({ token: 'hush-2', licence: 'hush-b' });
  expect((await app.json('get rollouts')).items.map(({ spec }) => spec.summary)).toEqual([
    'app-1.0.0',
    expect.stringMatching(/^edit of Secrets .*private/),
  ]);
  expect(await visible(app, first, second)).not.toContain('hush');
});

test.each(helmVersions)('every value reaches %s as it was written', async (_, program) => {
  const app = addonWorkspace({ clusters: ['ope-2'], program });
  const shown = {
    texts: ['yes', '1.10', '0755', '', ' a,b=c ', 'a\n---\nb', '{{ .Values }}', 'é🙂', 'a\u0085b \u2028 c\u007f\uffff'],
    numbers: [0, -1.5, 1e-7, 12345678901],
    'dotted.key': { '<<': { inner: true } },
  };
  app.write('fleet/secret.yaml', JSON.stringify(secret('private', { values: JSON.stringify({ shown }) })));
  app.writeAddon({ valuesFrom: [fromSecret('values')] });
  await app.expecting(0, 'run -f fleet');
  expect(await app.shown('ope-2')).toEqual(shown);
});

const quotingTemplates = {
  'a template': () => ({ 'templates/quote.yaml': '{{ fail (print "refused " .Values.token) }}' }),
  'the API server': () => ({
    'templates/quote.yaml':
      '{ apiVersion: v1, kind: ConfigMap, metadata: { name: quote, labels: { a: {{ .Values.token | quote }} } } }',
  }),
  'a controller': (app) => ({
    'crds/gadget.yaml': definition(app, 'Gadget'),
    'templates/quote.yaml': {
      apiVersion: `${app.namespace}.example.com/v1`,
      kind: 'Gadget',
      metadata: { name: 'quote' },
      status: { conditions: [{ type: 'Ready', status: 'False', message: 'refused {{ .Values.token }}' }] },
    },
  }),
};

test.each(Object.keys(quotingTemplates))('a secret that %s quotes in an error is not shown', async (speaker) => {
  const app = addonWorkspace();
  app.writeChart('1.0.0', { files: { ...quotingTemplates[speaker](app), 'templates/deployment.yaml': '' } });
  app.write('fleet/secret.yaml', secret('private', { token: 'hush&hush' }));
  app.writeAddon({ valuesFrom: [fromSecret('token', 'token')] }, { timeout: '1s' });
  const text = await visible(app, await app.sluice('run -f fleet'));
  expect(text).toContain('[secret]');
  expect(text).not.toContain('hush');
});
