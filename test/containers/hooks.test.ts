import { expect, test } from 'vitest';
import { secret } from '../support/addon/addon.ts';
import { startReplica } from '../support/cli/replica.ts';
import { addonsWorkspace, byAddon } from '../support/containers/addons.ts';
import { uniqueAccount, withoutKubeconfig } from '../support/sandbox/accounts.ts';
import { kubectl, kubectlJson } from '../support/sandbox/fleet.ts';
import { receiver } from '../support/servers/receiver.ts';

const shell = (name, script, more) => ({ name, image: 'busybox', command: ['sh', '-c', script], ...more });
const podSpec = (containers, more) => ({
  restartPolicy: 'Never',
  terminationGracePeriodSeconds: 0,
  containers,
  ...more,
});
const jobSpec = (container, more) => ({ backoffLimit: 0, template: { spec: podSpec([container], more) } });
const job = (name, spec) => ({ apiVersion: 'batch/v1', kind: 'Job', metadata: { name }, spec });
const pod = (name, ...containers) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec: podSpec(containers) });
const settings = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' } };

function asHook(object, event, deletePolicy = 'before-hook-creation') {
  const annotations = { 'helm.sh/hook': event, 'helm.sh/hook-delete-policy': deletePolicy };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** Every log has this word, and no spec does, so it shows where the text of a log has gone. */
const marker = 'logged';
const say = (text) => `echo log''ged ${text}`;

function writeAddons(space) {
  const write = (name, objects, spec) =>
    space.writeAddon(name, objects, { clusterSelector: { cel: 'cluster.name == "dev-1"' }, ...spec });
  const gates = (name, container) => [
    { name: 'smoke', job: { namespace: space.namespaceOf(name), spec: jobSpec(container) } },
  ];
  const withTests = { options: { test: true } };

  write(
    'passes',
    [
      settings,
      asHook(job('migrate', jobSpec(shell('migrate', say('hook')))), 'pre-install'),
      asHook(pod('probe', shell('probe', say('test'))), 'test'),
    ],
    { chart: withTests, gates: gates('passes', shell('smoke', say('gate'))) },
  );

  // helm deletes the Job and the generated password as soon as the Job has failed.
  const env = [{ name: 'GIVEN', value: '{{ .Values.login }}' }];
  const migrate = shell('migrate', `${say('$GIVEN $GENERATED')}; echo no such column >&2; exit 3`, {
    env,
    envFrom: [{ secretRef: { name: 'db' } }],
  });
  write(
    'hook',
    [
      settings,
      asHook(secret('db', { GENERATED: '{{ randAlpha 12 | lower }}' }), 'pre-install', 'hook-succeeded,hook-failed'),
      asHook(job('migrate', jobSpec(migrate)), 'pre-install', 'hook-failed'),
    ],
    { chart: { valuesFrom: [{ secretRef: { name: 'shop', key: 'login' }, targetPath: 'login' }] } },
  );

  const typo = {
    name: 'migrate',
    image: 'busybox',
    command: ['migrate $(WORD)'],
    envFrom: [{ secretRef: { name: 'db' } }],
  };
  write('typo', [
    asHook(secret('db', { WORD: 'mackerel' }), 'pre-install'),
    asHook(job('migrate', jobSpec(typo)), 'pre-install', 'hook-failed'),
  ]);

  // The Job controller deletes this pod when it gives up.
  const restarts = jobSpec(shell('migrate', `${say('again')}; exit 4`), { restartPolicy: 'OnFailure' });
  write('restarts', [settings, asHook(job('migrate', { ...restarts, backoffLimit: 2 }), 'pre-install')]);

  const hangs = job('migrate', jobSpec(shell('migrate', `${say('waiting for a lock')}; sleep 600`)));
  write('hangs', [settings, asHook(hangs, 'pre-install', 'hook-failed')], { timeout: '25s' });

  const noise = `head -c 3000000 /dev/zero | tr '\\0' .; printf '\\n\\033[31mred\\033[0m \\000\\377\\n'`;
  const probe = pod('probe', shell('quiet', 'true'), shell('noisy', `${noise}; ${say('"<b>"')}; exit 5`));
  write('test', [settings, asHook(probe, 'test', 'hook-failed')], { chart: withTests });

  const smoke = shell('smoke', `${say('$WORD')}; exit 6`, { envFrom: [{ secretRef: { name: 'smoke' } }] });
  write('gate', [secret('smoke', { WORD: 'herring' })], { gates: gates('gate', smoke) });

  const withInit = jobSpec(shell('main', 'true'), { initContainers: [shell('setup', `${say('init')}; exit 7`)] });
  space.writeAddon('init', [job('load', withInit)]);
}

/** Registers both clusters with the role that Sluice derives, and takes the right to read logs from int-1's. */
async function registerClusters(space) {
  const account = uniqueAccount('dev-1', 'int-1');
  for (const context of ['dev-1', 'int-1'])
    await space.expecting(0, `cluster register --context ${context} --account ${account}`);
  const { rules } = await kubectlJson('int-1', ['get', 'clusterrole', account]);
  const withoutLogs = rules
    .map((rule) => ({ ...rule, resources: rule.resources?.filter((each) => each !== 'pods/log') }))
    .filter(({ resources }) => resources?.length !== 0);
  await kubectl('int-1', ['patch', 'clusterrole', account, `--patch=${JSON.stringify({ rules: withoutLogs })}`]);
}

test('hooks, tests and Job gates run, and an operator sees the exit code and masked log of each that fails', async () => {
  const space = addonsWorkspace();
  const notified = await receiver('on-call');
  space.write('fleet/fleet.yaml', secret('shop', { login: 'swordfish' }), ...notified.resources);
  writeAddons(space);
  await space.expecting(0, 'apply -f fleet');
  await registerClusters(space);
  const run = await space.expecting(1, 'run', withoutKubeconfig);

  const inNamespace = (name, ...args) => kubectl('dev-1', [`--namespace=${space.namespaceOf(name)}`, ...args]);
  const logs = [['job/migrate'], ['pod/probe'], ['--selector=job-name,job-name!=migrate', '--tail=1']];
  const printed = await Promise.all(logs.map(async (args) => (await inNamespace('passes', 'logs', ...args)).stdout));
  expect(printed.map((text) => text.split('\n')[0])).toEqual(['logged hook', 'logged test', 'logged gate']);
  for (const name of ['hook', 'restarts', 'hangs', 'test'])
    await expect.poll(async () => (await inNamespace(name, 'get', 'pods', '-o', 'name')).stdout).toBe('');

  const failed = (reason, container) => ({ reason, failedContainers: [container] });
  const shown = byAddon(await space.json('why dev-1'));
  expect(shown).toMatchObject({
    passes: { state: 'Done' },
    hook: failed('HelmFailed', {
      object: 'Hook Job migrate',
      revision: 1,
      exitCode: 3,
      log: expect.stringContaining('no such column'),
    }),
    typo: failed('HelmFailed', {
      reason: 'StartError',
      log: expect.stringContaining('"migrate [secret]": executable file not found'),
    }),
    restarts: failed('HelmFailed', { exitCode: 4, log: 'logged again' }),
    hangs: failed('HelmFailed', { log: 'logged waiting for a lock' }),
    test: failed('TestFailed', {
      object: 'Test Pod probe',
      container: 'noisy',
      exitCode: 5,
      log: expect.stringMatching(/^\.{3900,4000}\nred \uFFFD\uFFFD\nlogged <b>$/),
    }),
    gate: failed('GateFailed', { object: 'Gate smoke', exitCode: 6, log: 'logged [secret]' }),
    init: failed('Unhealthy', { container: 'setup', exitCode: 7, log: 'logged init' }),
  });
  expect(shown.passes.failedContainers).toBeUndefined();
  expect(shown.gate.message).toContain('container smoke exited with code 6');
  expect(byAddon(await space.json('why int-1')).init).toMatchObject(
    failed('Unhealthy', { exitCode: 7, whyNoLog: expect.stringContaining('lacks the permission to get pods/log') }),
  );

  const server = await startReplica(space, [], withoutKubeconfig);
  const asRole = async (role) => {
    const token = space.write(
      `${role}.token`,
      (await space.expecting(0, `token create ${role} --role ${role}`)).stdout,
    );
    return async (command) => (await space.expecting(0, `${command} --server ${server.url} --token-file ${token}`)).all;
  };
  const [operator, viewer] = [await asRole('operator'), await asRole('viewer')];
  for (const command of ['why dev-1', 'addons dev-1']) {
    expect(await operator(command)).toContain('│ logged [secret] [secret]\n');
    expect(await viewer(command)).toMatch(/exited with code 3\. Its log is not shown: only the role operator/);
  }
  await expect.poll(() => notified.summaries().join()).toContain('alted');
  const forViewers = ['why dev-1', 'addons dev-1', 'status', 'history --all', 'get deliveries', 'get secrets'];
  const elsewhere = [
    ...(await Promise.all(forViewers.map((command) => viewer(`${command} -o json`)))),
    run.all,
    JSON.stringify([server.log(), notified.attempts]),
  ];
  expect(elsewhere.filter((text) => text.includes(marker) || text.includes('mackerel'))).toEqual([]);
});
