import { expect, test } from 'vitest';
import { addonWorkspace, secret, workload } from '../support/addon/addon.ts';
import { cluster } from '../support/sandbox/fleet.ts';
import { receiver } from '../support/servers/receiver.ts';

const clusters = ['dev-1', 'ope-1'];

/** A chart with a Job that fails if `shown.token` is "hush-bad". */
function checkingAddon() {
  const app = addonWorkspace({ clusters });
  const job = JSON.stringify(workload('Job', 'check', 'broken'));
  const check = `{{ if eq .Values.shown.token "hush-bad" }}${job}{{ end }}`;
  app.writeChart('1.0.0', { files: { 'templates/check.yaml': check } });
  app.writeSequence({ ope: { approval: true } });
  return app;
}

const tokensOf = (app) => Promise.all(clusters.map(async (name) => (await app.shown(name)).token));

test('an edited Secret goes through the stages, and a bad one halts in dev, which is put back', async () => {
  const app = checkingAddon();
  const onCall = await receiver('on-call');
  app.write('fleet/notifier.yaml', ...onCall.resources);
  app.writeAddon(
    { valuesFrom: [{ secretRef: { name: 'private', key: 'token' }, targetPath: 'shown.token' }] },
    { manifests: [{ secretRef: { name: 'private', key: 'objects' } }] },
  );
  const writeSecret = (token, note = 'hush-first') =>
    app.write(
      'fleet/secret.yaml',
      secret('private', { token, objects: JSON.stringify(app.configMap('note', { note })) }),
    );
  const notes = () => Promise.all(clusters.map(async (name) => (await app.get(name, 'configmap/note')).data.note));
  writeSecret('hush-1');
  await app.expecting(0, 'apply -f fleet');
  await app.expecting(0, 'approve addon/app');
  await app.expecting(0, 'run');
  const writesToProduction = app.ownWrites('ope-1');

  writeSecret('hush-bad', 'hush-second');
  const planned = await app.expecting(0, 'plan -f fleet');
  expect(planned.stdout).toContain('revision 2 (edit of Secret private)');
  const halted = await app.expecting(1, 'run -f fleet');
  expect([await tokensOf(app), await notes()]).toEqual([
    ['hush-1', 'hush-1'],
    ['hush-first', 'hush-first'],
  ]);
  expect(await app.exists('dev-1', 'job/check')).toBe(false);
  expect(app.ownWrites('ope-1')).toEqual(writesToProduction);
  expect(onCall.summaries()).toContain('Halted 2 dev');
  expect((await app.json('history addon/app')).revisions.at(-1)).toMatchObject({ revision: 2, state: 'Halted' });

  writeSecret('hush-2', 'hush-second');
  await app.sluice('run -f fleet');
  expect([await tokensOf(app), await notes()]).toEqual([
    ['hush-2', 'hush-1'],
    ['hush-second', 'hush-first'],
  ]);

  // A backup without secrets has only the newest values to go by, and must not give them to production early.
  await app.expecting(0, 'export bare.json');
  await app.expecting(0, 'restore bare.json --state bare');
  await app.sluice('run -f fleet --state bare --timeout 5s');
  expect((await app.json('status --state bare')).rollouts[0]).toMatchObject({
    revision: 3,
    reason: 'AwaitingApproval',
  });
  expect(app.ownWrites('ope-1')).toEqual(writesToProduction);

  await app.expecting(0, 'approve addon/app');
  await app.expecting(0, 'run');
  expect(await tokensOf(app)).toEqual(['hush-2', 'hush-2']);

  // The earlier values are in a backup too.
  await app.expecting(0, 'export whole.json --secrets');
  await app.expecting(0, 'restore whole.json --state restored');
  await app.expecting(0, 'rollback addon/app --state restored');
  await app.expecting(0, 'run --state restored');
  expect([await tokensOf(app), await notes()]).toEqual([
    ['hush-1', 'hush-1'],
    ['hush-first', 'hush-first'],
  ]);
  const shown = await Promise.all(
    ['get rollouts -o json', 'get deliveries -o json', 'history --all'].map((each) => app.sluice(each)),
  );
  expect([planned, halted, ...shown].map(({ all }) => all).join()).not.toContain('hush');
});

test('an edited label goes through the stages, and drift in dev holds it there', async () => {
  const app = checkingAddon();
  const writeLabels = (...sizes) =>
    app.writeClusters(
      ...clusters.map((name, index) => {
        const { metadata, ...rest } = cluster(name);
        return { ...rest, metadata: { ...metadata, labels: { ...metadata.labels, size: sizes[index] } } };
      }),
    );
  app.writeSequence();
  app.writeAddon({ values: { shown: { token: '${{ cluster.labels.size }}' } } });
  writeLabels('s', 's');
  await app.expecting(0, 'run -f fleet');

  writeLabels('hush-bad', 'hush-bad');
  await app.expecting(1, 'run -f fleet');
  expect([await tokensOf(app), await app.history('ope-1')]).toEqual([['s', 's'], ['1.0.0 deployed']]);

  app.writeSequence({ dev: { soak: '1h' } });
  writeLabels('m', 'm');
  await app.expecting(0, 'apply -f fleet');
  const soaking = app.sluice('run');
  await expect.poll(async () => (await app.json('status')).rollouts[0].reason).toBe('Soaking');
  await app.kubectl('dev-1', ['set', 'image', 'deployment/app', 'app=example.com/app:by-hand']);
  expect((await soaking).stdout).toContain('The soak is stopped by drift on dev-1');
  app.writeSequence();
  await app.sluice('run -f fleet');
  expect(await tokensOf(app)).toEqual(['m', 's']);

  await app.expecting(0, 'retry addon/app --cluster dev-1');
  await app.expecting(0, 'run');
  expect([await app.tag('dev-1'), await tokensOf(app)]).toEqual(['1.0.0', ['m', 'm']]);
});

test('the value from before an edit is hidden where helm quotes it', async () => {
  const app = addonWorkspace();
  const lookup = 'lookup "v1" "ConfigMap" .Release.Namespace "last"';
  const files = {
    'templates/last.yaml': `{{ with ${lookup} }}{{ fail (print "it was " .data.token) }}{{ end }}
${JSON.stringify(app.configMap('last', { token: '{{ .Values.token }}' }))}`,
  };
  app.writeChart('1.0.0', { files });
  app.writeAddon({ valuesFrom: [{ secretRef: { name: 'private', key: 'values' } }] });
  app.write('fleet/secret.yaml', secret('private', { values: 'token: hush-1' }));
  await app.expecting(0, 'run -f fleet');
  app.write('fleet/secret.yaml', secret('private', { values: 'token: hush-2' }));
  const { all } = await app.expecting(1, 'run -f fleet');
  expect(all).toContain('it was [secret]');
  expect(all).not.toContain('hush');
});

test('a value of a manifest from a Secret is hidden where the API server quotes it', async () => {
  const app = addonWorkspace();
  const objects = JSON.stringify(app.configMap('note', {}, { labels: { pin: 'hush hush' } }));
  app.write('fleet/secret.yaml', secret('private', { objects }));
  app.writeAddon({}, { helmCharts: undefined, manifests: [{ secretRef: { name: 'private', key: 'objects' } }] });
  const { all } = await app.expecting(1, 'run -f fleet');
  expect(all).toMatch(/ConfigMap.*note.*\[secret\]/);
  expect(all).not.toContain('hush');
});
