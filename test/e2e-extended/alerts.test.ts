import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { because } from '../../src/model/reporting/reason.ts';
import { clusterType } from '../../src/model/resources/cluster.ts';
import { pauseAnnotation } from '../../src/model/resources/switches.ts';
import { pauseAll } from '../../src/operations/controls/send.ts';
import { syncNow } from '../../src/operations/sources/sync-now.ts';
import { resource } from '../support/cli/workspace.ts';
import { sandbox } from '../support/sandbox/fleet.ts';
import { startPrometheus } from '../support/servers/prometheus.ts';
import { receiver, runAndSend } from '../support/servers/receiver.ts';
import { metricsOn } from '../support/servers/sluice-metrics.ts';
import { Simulation } from '../support/simulation/simulation.ts';
import { servedRepository, temporaryFolder } from '../support/sources/repository.ts';

const shipped = parse(readFileSync('deploy/sluice/alerts.yaml', 'utf8'));

test('Prometheus scrapes two replicas, and each shipped alert fires once for its own trouble', async () => {
  const hook = await receiver('hook');
  const clusters = ['dev-1', 'dev-2', 'dev-3'];
  const fleet = await Simulation.of({
    clusters,
    stages: { dev: {} },
    widget: { version: '1' },
    resources: hook.resources,
    onError() {},
  });
  const run = (time) => runAndSend(fleet, time);
  await run('10m');
  let isDriven = true;
  let shares = [2, 1];
  const leader = await metricsOn(
    fleet.runtime,
    () => isDriven,
    () => shares[0],
  );
  const standby = await metricsOn(fleet.runtime, undefined, () => shares[1]);
  // Nobody waits a day for an alert: the rules are loaded as they are shipped, and once more without their delays.
  const [{ rules }] = shipped.groups;
  const prompt = rules.map(({ for: _, labels, ...rule }) => ({ ...rule, labels: { ...labels, prompt: 'yes' } }));
  const groups = [...shipped.groups, { name: 'prompt', rules: prompt }];
  const prometheus = await startPrometheus({ urls: [leader, standby], rules: { groups } });
  onTestFinished(prometheus.stop);
  const alerts = async () => (await (await fetch(`${prometheus.url}/api/v1/alerts`)).json()).data.alerts;
  const seen = new Set();
  async function expectFiring(...names) {
    const firing = async () => (await alerts()).filter(({ labels, state }) => labels.prompt && state === 'firing');
    const expected = names.map((name) => `Sluice${name}`).sort();
    await expect.poll(async () => (await firing()).map(({ labels }) => labels.alertname).sort()).toEqual(expected);
    for (const { labels, annotations } of await firing()) {
      expect(JSON.stringify(annotations)).not.toMatch(/error expanding|no value/);
      seen.add(labels.alertname);
    }
  }
  await expect.poll(() => prometheus.query('sluice_driving')).toHaveLength(2);
  await expectFiring();

  await fleet.apply(resource('Source', 'empty', { git: { url: (await servedRepository()).url } }));
  await syncNow({ ...fleet.runtime, scratch: temporaryFolder(), env: { PATH: process.env.PATH } }, 'empty');
  await expectFiring('SourceFailing');
  await fleet.delete('Source', 'empty');

  hook.answer = 503;
  await fleet.edit({ version: 'broken' });
  await run('20m');
  await expectFiring('RolloutHalted', 'NotificationsFailing');

  hook.answer = 200;
  await fleet.edit({ version: '3' });
  await run();
  await fleet.control('pause');
  await run('10m');
  await expectFiring('RolloutPausedForLong');

  await fleet.control('resume');
  await run('10m');
  await fleet.apply(fleet.cluster('dev-1', { annotations: { [pauseAnnotation]: 'true' } }));
  fleet.clusters.get('dev-2').change({ reachable: false });
  const driver = await fleet.kind.loadDriver();
  const { decide } = driver;
  driver.decide = (...given) => ({ ...decide(...given), remark: because('Drifted', 'It was edited.') });
  fleet.clusters.get('dev-3').change({});
  await run('61m');
  const lasting = ['ClusterPausedForLong', 'ClustersUnreachable'];
  await expectFiring(...lasting, 'Drift');

  driver.decide = decide;
  fleet.clusters.get('dev-1').change({});
  fleet.clusters.get('dev-3').change({ sick: true });
  await run('1m');
  // This alert looks five minutes back, which is longer than the test lasts.
  lasting.push('ClustersDegraded');
  await expectFiring(...lasting);

  fleet.hooks.acting = () => Promise.reject(new Error('denied'));
  await fleet.edit({ version: '4' });
  await run('1m');
  await expectFiring(...lasting, 'RolloutStalled');

  await pauseAll(fleet.runtime);
  await fleet.down('61m');
  isDriven = false;
  lasting.push('AllPausedForLong', 'NotDriving');
  await expectFiring(...lasting, 'RolloutStalled');

  shares = [2, 0];
  const stored = await fleet.store.get(clusterType, 'dev-3');
  const owner = { replica: 'gone', silentSince: new Date(fleet.clock.now()).toISOString() };
  await fleet.store.updateStatus(stored, { ...stored.status, owner });
  await expectFiring(...lasting, 'RolloutStalled', 'ClustersUnowned', 'ReplicaWithoutClusters');
  expect([...seen].sort()).toEqual(rules.map(({ alert }) => alert).sort());
});

test('the chart gives the Prometheus Operator those rules, and a monitor of its Service', async () => {
  const values = 'monitoring.serviceMonitor=true,monitoring.prometheusRule=true,monitoring.labels.release=prom';
  const { stdout } = await execa(sandbox.helm4, ['template', 'sluice', 'deploy/sluice', '--set', values]);
  const objects = Object.fromEntries(parseAllDocuments(stdout).map((each) => [each.get('kind'), each.toJS()]));
  const { Service, ServiceMonitor, PrometheusRule } = objects;
  expect(PrometheusRule).toMatchObject({ metadata: { labels: { release: 'prom' } }, spec: shipped });
  expect(Service.metadata.labels).toMatchObject(ServiceMonitor.spec.selector.matchLabels);
  expect(Service.spec.ports.map(({ name }) => name)).toContain(ServiceMonitor.spec.endpoints[0].port);
  expect(ServiceMonitor.spec.endpoints[0]).toMatchObject({
    scheme: 'https',
    tlsConfig: { serverName: 'sluice.default.svc', ca: { configMap: { name: 'sluice-ca' } } },
  });
});

test.for([
  ['replicas=2', '--tls-self-signed', 'https', 443],
  ['api.tlsSecret=mine', '--tls-cert-file=/etc/sluice-tls/tls.crt', 'https', 443],
  ['api.plainHTTP=true', '--plain-http', 'http', 80],
])('with %s, the pods, their probes and the Service agree on the scheme', async ([value, flag, scheme, port]) => {
  const { stdout } = await execa(sandbox.helm4, ['template', 'sluice', 'deploy/sluice', '--set', value]);
  const objects = Object.fromEntries(parseAllDocuments(stdout).map((each) => [each.get('kind'), each.toJS()]));
  const [{ args, ports, livenessProbe }] = objects.Deployment.spec.template.spec.containers;
  const webhookPort = objects.ValidatingWebhookConfiguration.webhooks[0].clientConfig.service.port;
  expect(args.filter((each) => /^--(tls-(cert|self)|plain)/.test(each))).toEqual([flag]);
  expect(livenessProbe.httpGet).toMatchObject({ port: scheme, scheme: scheme.toUpperCase() });
  expect(ports.map(({ name }) => name)).toEqual([scheme, 'webhook', 'peers']);
  expect(objects.Service.spec.ports).toMatchObject([
    { port, targetPort: scheme },
    { port: webhookPort, targetPort: 'webhook' },
  ]);
});
