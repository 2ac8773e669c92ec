// This file builds generated cases on a real control plane, and compares what Kubernetes does with what the scheduling
// model says.
import { setMaxListeners } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { expect, onTestFinished } from 'vitest';
import { readSnapshot } from '../../../src/nodes/read-snapshot.ts';
import { Scheduler } from '../../../src/nodes/scheduling/scheduler.ts';
import { checkTaints } from '../../../src/nodes/scheduling/taint-check/check.ts';
import { addNode } from '../../../src/sandbox/kubelet/nodes.ts';
import { sandboxDown, sandboxUp } from '../../../src/sandbox/sandbox.ts';
import { clientOf } from './node-pool.ts';
import { caseOf } from './scheduling-cases.ts';

const zone = 'topology.kubernetes.io/zone';
const signal = new AbortController().signal;
setMaxListeners(0, signal);
const each = (items, action) => pLimit(16).map(items, action);
const keyOf = ({ metadata }) => `${metadata.namespace}/${metadata.name}`;
const verdictOn = (pod) =>
  pod.spec.nodeName ?? pod.status.conditions?.find(({ reason }) => reason === 'Unschedulable')?.message;

/**
 * Starts a control plane for one test. It cannot be shared, because the scheduler's message counts every node of the
 * cluster.
 */
export async function schedulingComparison() {
  const stateDirectory = await mkdtemp(join(tmpdir(), 'sluice-differential-'));
  const request = { stateDirectory, clusters: 1, attached: true, env: process.env, signal, onProgress() {} };
  const { kubeconfig, clusters } = await sandboxUp(request);
  const client = await clientOf(kubeconfig, clusters[0]);
  onTestFinished(async () => {
    await client.transport.close();
    await sandboxDown(stateDirectory);
    await rm(stateDirectory, { recursive: true, force: true });
  });
  for (const side of ['left', 'right']) {
    await client.call('POST', '/api/v1/namespaces', { body: { metadata: { name: side, labels: { side } } } });
    await expect.poll(() => client.find(`/api/v1/namespaces/${side}/serviceaccounts/default`)).toBeDefined();
  }
  return (seeds) => new CaseComparison(client, seeds.map(caseOf)).run();
}

/** Cases share the cluster, so each pod selects only the nodes and pods of its own case. */
class CaseComparison {
  disagreements = [];
  tally = { cases: 0, placed: 0, refused: 0, deleted: 0, delayed: 0, spared: 0, reasons: new Set() };

  constructor(client, cases) {
    this.client = client;
    this.cases = cases;
    this.marker = `marker-${cases[0].id}`;
  }

  async run() {
    await this.build();
    await this.compareScheduling({ guarded: true });
    await this.compareScheduling({ guarded: false });
    await this.compareEvictions();
    await this.remove('left', 'right');
    await this.client.call('DELETE', '/api/v1/nodes', { query: { labelSelector: 'case' } });
    return { disagreements: this.disagreements, ...this.tally, cases: this.cases.length };
  }

  post(path, body) {
    return this.client.call('POST', path, { body });
  }

  create(name, { namespace, labels, volume, spec }, { claim = name } = {}) {
    const volumes = volume && [{ name: 'data', persistentVolumeClaim: { claimName: claim } }];
    const body = { metadata: { name, labels }, spec: { ...spec, volumes } };
    return this.post(`/api/v1/namespaces/${namespace}/pods`, body);
  }

  async list(labelSelector) {
    return (await this.client.list('/api/v1/pods', { query: { labelSelector } })).items;
  }

  async remove(...namespaces) {
    await each(namespaces, (namespace) =>
      this.client.call('DELETE', `/api/v1/namespaces/${namespace}/pods`, { query: { gracePeriodSeconds: '0' } }),
    );
  }

  async addVolume(name, { namespace, volume: { reach, zones } }) {
    const shared = { accessModes: ['ReadWriteMany'], storageClassName: '' };
    const inZones = { nodeSelectorTerms: [{ matchExpressions: [{ key: zone, operator: 'In', values: zones }] }] };
    await this.post('/api/v1/persistentvolumes', {
      metadata: { name, labels: reach === 'label' ? { [zone]: zones.join('__') } : {} },
      spec: {
        ...shared,
        capacity: { storage: '1Gi' },
        csi: { driver: 'disk.example.com', volumeHandle: name },
        nodeAffinity: reach === 'affinity' ? { required: inZones } : undefined,
      },
    });
    // The scheduler goes by the annotation, which the volume controller can take 15 seconds to add.
    // It would give a claim up for lost if it did not know the volume yet.
    const phase = async () => (await this.client.find(`/api/v1/persistentvolumes/${name}`)).status.phase;
    await expect.poll(phase, { interval: 50 }).toBe('Available');
    await this.post(`/api/v1/namespaces/${namespace}/persistentvolumeclaims`, {
      metadata: { name, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
      spec: { ...shared, volumeName: name, resources: { requests: { storage: '1Gi' } } },
    });
  }

  async addNode(name, { unschedulable, mostVolumes, ...traits }) {
    await addNode(this.client, name, traits);
    if (unschedulable) await this.patchNode(name, { unschedulable });
    if (mostVolumes === undefined) return;
    const drivers = [{ name: 'disk.example.com', nodeID: name, allocatable: { count: mostVolumes } }];
    await this.post('/apis/storage.k8s.io/v1/csinodes', { metadata: { name }, spec: { drivers } });
  }

  patchNode(name, spec) {
    return this.client.call('PATCH', `/api/v1/nodes/${name}`, {
      body: { spec },
      contentType: 'application/merge-patch+json',
    });
  }

  /** Each node has a guard, which repels pods labelled `guarded` at the last of the scheduler's filters. */
  async build() {
    const containers = [{ name: 'app', image: 'app:1' }];
    const repelling = {
      topologyKey: 'kubernetes.io/hostname',
      namespaceSelector: {},
      labelSelector: { matchLabels: { guarded: 'true' } },
    };
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [repelling] } };
    await each(this.cases, async ({ id, nodes, residents, candidate }) => {
      for (const [index, node] of nodes.entries()) {
        await this.addNode(`${id}-${index}`, node);
        const spec = { containers, affinity, nodeName: `${id}-${index}`, tolerations: [{ operator: 'Exists' }] };
        await this.create(`${id}-guard-${index}`, { namespace: 'right', spec });
      }
      for (const [index, resident] of residents.entries()) {
        if (resident.volume) await this.addVolume(`${id}-${index}`, resident);
        const tolerations = [{ key: 'old', operator: 'Exists' }, ...resident.spec.tolerations];
        await this.create(`${id}-${index}`, { ...resident, spec: { ...resident.spec, tolerations } });
      }
      if (candidate.volume) await this.addVolume(id, candidate);
    });
    // Watches deliver in order, so a scheduler that places this pod has seen every node, volume and pod before it.
    const { marker } = this;
    const tolerations = [{ key: 'marker', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 4 }];
    const pod = {
      namespace: 'left',
      labels: { marker },
      volume: { reach: 'anywhere', zones: [] },
      spec: { containers, tolerations, nodeSelector: { case: marker } },
    };
    await this.addNode(marker, { labels: { case: marker } });
    await this.addVolume(marker, pod);
    await this.create(marker, pod);
    await expect.poll(async () => (await this.list('marker'))[0].spec.nodeName).toBe(marker);
  }

  /** A guarded pod fits nowhere, so the scheduler gives its reason for every node. A plain one may be placed. */
  async compareScheduling({ guarded }) {
    const scheduler = new Scheduler(await readSnapshot(this.client, signal));
    const round = `round-${guarded}`;
    const expected = new Map();
    await each(this.cases, async ({ id, candidate }) => {
      const labels = { ...candidate.labels, round, guarded: String(guarded) };
      // The pod must stay until the scheduler's answer has been read.
      const tolerations = candidate.spec.tolerations.map((one) => ({ ...one, tolerationSeconds: undefined }));
      const spec = { ...candidate.spec, tolerations };
      const { metadata } = await this.create(`${id}-${round}`, { ...candidate, labels, spec }, { claim: id });
      // The model gets the pod as it was written, without the API server's defaults.
      const volumes = candidate.volume && [{ name: 'data', persistentVolumeClaim: { claimName: id } }];
      const pod = { metadata, spec: { ...spec, volumes } };
      const open = [...scheduler.obstaclesFor(pod)].flatMap(([node, found]) =>
        found.length > 0 ? [] : node.metadata.name,
      );
      expected.set(metadata.name, { fit: scheduler.fit(pod), open, summary: scheduler.summaryFor(pod) });
    });
    await expect.poll(async () => (await this.list(`round=${round}`)).filter(verdictOn).length).toBe(this.cases.length);
    const pods = await this.list(`round=${round}`);
    for (const pod of pods) this.judgeScheduling(pod, expected.get(pod.metadata.name), guarded);
    await each(pods, ({ metadata: { namespace, name } }) =>
      this.client.call('DELETE', `/api/v1/namespaces/${namespace}/pods/${name}`, {
        query: { gracePeriodSeconds: '0' },
      }),
    );
  }

  judgeScheduling(pod, { fit, open, summary }, guarded) {
    const { nodeName } = pod.spec;
    // The plugins that run after a refusal add their text after the summary's last full stop.
    const [line] = verdictOn(pod).split(/ (?:no new claims to deallocate|preemption:)|(?<=\.) not found/);
    const agrees = nodeName ? fit.fits === 'Yes' && open.includes(nodeName) : fit.fits === 'No' && line === summary;
    if (!agrees) this.disagreements.push({ pod: keyOf(pod), kubernetes: line, model: { fit, open, summary } });
    if (!guarded) this.tally[nodeName ? 'placed' : 'refused']++;
    if (nodeName) return;
    for (const reason of line.replace(/^.*?: |\.$/g, '').split(', '))
      this.tally.reasons.add(reason.replace(/^\d+ /, ''));
  }

  async compareEvictions() {
    const snapshot = await readSnapshot(this.client, signal);
    const deadlines = new Map();
    await each(this.cases, async ({ id, edit }) => {
      const nodes = snapshot.nodes.filter(({ metadata }) => metadata.labels.case === id);
      const { evicted } = checkTaints(snapshot, { edit: { add: edit, remove: [] }, nodes });
      for (const { pod, afterSeconds } of evicted) deadlines.set(pod, afterSeconds);
    });
    await each(this.cases, async ({ id, nodes, edit }) => {
      for (const [index, { taints = [] }] of nodes.entries()) {
        const kept = taints.filter(
          ({ key, effect }) => !edit.some((added) => added.key === key && added.effect === effect),
        );
        await this.patchNode(`${id}-${index}`, { taints: [...edit, ...kept] });
      }
    });
    // The marker's countdown starts last, and is longer than all but those of an hour.
    await this.patchNode(this.marker, { taints: [{ key: 'marker', effect: 'NoExecute' }] });
    await expect.poll(() => this.list('marker')).toEqual([]);
    const isDue = (pod) => deadlines.get(keyOf(pod)) < 3600;
    await expect
      .poll(async () => (await this.list()).filter((pod) => isDue(pod) && !pod.metadata.deletionTimestamp).map(keyOf))
      .toEqual([]);
    const left = new Set((await this.list()).filter(({ metadata }) => !metadata.deletionTimestamp).map(keyOf));
    for (const pod of snapshot.pods.filter(({ metadata }) => metadata.name !== this.marker)) {
      const key = keyOf(pod);
      if (!left.has(key) && !isDue(pod))
        this.disagreements.push({ pod: key, kubernetes: 'deleted', model: deadlines.get(key) });
      if (pod.metadata.labels?.case) this.tally[left.has(key) ? 'spared' : 'deleted']++;
      if (isDue(pod) && deadlines.get(key) > 0) this.tally.delayed++;
    }
  }
}
