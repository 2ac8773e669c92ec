// This file collects what helm and kubectl show of a release in one cluster. It shares no logic with Sluice's health
// checks.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { parseManifest } from '../../../src/helm/manifest.ts';
import { cloudManager } from './cloud.ts';

const signsOfWork = ['Ready', 'Available', 'Programmed', 'Accepted', 'Reconciled', 'Synced', 'Healthy'];

/** Listing the CRDs is slow, so it is skipped for a chart that has only these built-in groups. */
const commonGroups = /^(rbac\.authorization|apiextensions|admissionregistration|apiregistration|networking)\.k8s\.io$/;

const titleOf = ({ kind, metadata }) => `${kind} ${metadata.name}`;
const conditionOf = ({ status }, type) => status?.conditions?.find((each) => each.type === type);

function troubleOfWorkload({ kind, metadata, spec, status = {} }) {
  if (status.observedGeneration !== metadata.generation) return 'is not yet seen by its controller';
  const [wanted = 0, ready = 0, updated = 0] =
    kind === 'DaemonSet'
      ? [status.desiredNumberScheduled, status.numberAvailable, status.updatedNumberScheduled]
      : [spec.replicas, status.availableReplicas, status.updatedReplicas];
  const { type, rollingUpdate } = spec.updateStrategy ?? {};
  const keepsOldPods = type === 'OnDelete' || rollingUpdate?.partition > 0 || spec.paused;
  const refusal = conditionOf({ status }, 'ReplicaFailure')?.message;
  if (ready < wanted) return `has ${ready} of ${wanted} pods available${refusal ? ` (${refusal})` : ''}`;
  return !keepsOldPods && (updated < wanted || status.replicas > updated) ? 'still has old pods' : undefined;
}

function troubleOfConditions(object, expected) {
  const untrue = signsOfWork.map((type) => conditionOf(object, type)).find((each) => each && each.status !== 'True');
  if (untrue) return `has ${untrue.type}=${untrue.status} (${untrue.reason})`;
  const missing = expected.find((type) => !conditionOf(object, type));
  return missing && `has no ${missing} condition, as no controller has written one`;
}

const builtInChecks = {
  Deployment: troubleOfWorkload,
  StatefulSet: troubleOfWorkload,
  DaemonSet: troubleOfWorkload,
  Job: (job) => !job.spec.suspend && conditionOf(job, 'Complete')?.status !== 'True' && 'has not completed',
  Pod: (pod) => pod.status.phase !== 'Succeeded' && troubleOfConditions(pod, ['Ready']),
  PersistentVolumeClaim: ({ status }) => status.phase !== 'Bound' && `is ${status.phase}`,
  Service: ({ spec, status }) => spec.type === 'LoadBalancer' && !status.loadBalancer?.ingress && 'has no address',
  APIService: (service) => troubleOfConditions(service, ['Available']),
};

export const groupOf = ({ apiVersion }) => (apiVersion.includes('/') ? apiVersion.split('/')[0] : '');

export class ReleaseObserver {
  constructor({ sandbox, context, release, helmProgram, signal }) {
    Object.assign(this, { sandbox, context, release, namespace: release, helmProgram, signal });
  }

  helm(args, options) {
    const flags = [`--kubeconfig=${this.sandbox.kubeconfig}`, `--kube-context=${this.context}`];
    return execa(this.helmProgram, [...flags, `--namespace=${this.namespace}`, ...args], {
      cancelSignal: this.signal,
      reject: false,
      env: { KUBECACHEDIR: join(this.sandbox.root, 'cache') },
      ...options,
    });
  }

  kubectl(args, options) {
    const { bin, kubeconfig, root } = this.sandbox;
    const flags = [`--kubeconfig=${kubeconfig}`, `--context=${this.context}`, `--cache-dir=${join(root, 'cache')}`];
    return execa(join(bin, 'kubectl'), [...flags, ...args], { cancelSignal: this.signal, ...options });
  }

  /**
   * Returns the newest version in `helm history`, such as `app-1.0.0 deployed`, or undefined if there is no release.
   */
  async newest() {
    const { stdout, stderr, failed } = await this.helm(['history', this.release, '--max=1', '--output=json']);
    if (failed && stderr.includes('release: not found')) return undefined;
    if (failed) throw new Error(stderr);
    const { chart, status } = JSON.parse(stdout).at(-1);
    return `${chart} ${status}`;
  }

  /** Returns the names of the objects in the newest version's manifest. */
  async declared() {
    const { stdout } = await this.helm(['get', 'manifest', this.release]);
    return parseManifest(stdout).map(({ apiVersion, kind, metadata: { name, namespace }, spec }) => ({
      apiVersion,
      kind,
      metadata: { name, namespace: namespace || this.namespace },
      hasTtl: spec?.ttlSecondsAfterFinished !== undefined,
    }));
  }

  /** Returns those of `objects` that exist. */
  async live(objects) {
    if (objects.length === 0) return [];
    const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects });
    const args = ['get', '--filename=-', '--ignore-not-found', '--output=json'];
    const { stdout, stderr, failed } = await this.kubectl(args, { input, reject: false });
    // The objects of a kind have gone with its CRD.
    if (failed && !/no matches for kind|could not find the requested resource/.test(stderr)) throw new Error(stderr);
    const found = JSON.parse(stdout || '{"items":[]}');
    return found.items ?? [found];
  }

  /** Returns the conditions that `kubectl get` shows for each custom kind, by `group/Kind`. */
  async #printedConditions() {
    const columns = '{.spec.group}/{.spec.names.kind} {.spec.versions[*].additionalPrinterColumns[*].jsonPath}';
    const { stdout } = await this.kubectl(['get', 'crds', `--output=jsonpath={range .items[*]}${columns}{"\\n"}{end}`]);
    const printedIn = (line) => signsOfWork.filter((type) => new RegExp(`type\\s*==\\s*\\W+${type}\\b`).test(line));
    return new Map(stdout.split('\n').map((line) => [line.split(' ')[0], printedIn(line)]));
  }

  /**
   * Polls until nothing is in trouble, or nothing has changed for `quietMs`. A trouble has `needsProgram` if only a
   * running container could end it. The kinds in `waivers` only have to exist.
   */
  async settled(quietMs, waivers) {
    const declared = await this.declared();
    const hasCustomKinds = declared.some((each) => groupOf(each).includes('.') && !commonGroups.test(groupOf(each)));
    const printed = hasCustomKinds ? await this.#printedConditions() : new Map();
    const troublesIn = (names, found) =>
      names.flatMap((name) => {
        const object = found.find((each) => titleOf(each) === titleOf(name) && groupOf(each) === groupOf(name));
        const conditions = printed.get(`${groupOf(name)}/${name.kind}`);
        const check = conditions ? (each) => troubleOfConditions(each, conditions) : builtInChecks[name.kind];
        const isWaived = waivers.some(({ kind }) => kind === name.kind);
        const trouble = object ? !isWaived && check?.(object) : !name.hasTtl && 'does not exist';
        const needsProgram = Boolean(object && (conditions || name.kind === 'APIService'));
        return trouble ? { name, text: `${titleOf(name)} ${trouble}`, needsProgram } : [];
      });

    const objects = await this.live(declared);
    let troubles = troublesIn(declared, objects);
    let deadline = Date.now() + quietMs;
    while (troubles.length > 0 && Date.now() < deadline) {
      await sleep(1000);
      const names = troubles.map(({ name }) => name);
      const now = troublesIn(names, await this.live(names));
      if (now.length < troubles.length) deadline = Date.now() + quietMs;
      troubles = now;
    }
    return { declared, objects, troubles };
  }

  /** Returns the writes that Sluice has made, itself or through helm, such as `patch configmaps/app`. */
  async writes() {
    const log = await readFile(join(this.sandbox.root, 'clusters', this.context, 'audit.log'), 'utf8');
    return log
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter(({ userAgent = '' }) => !userAgent.startsWith('kubectl'))
      .filter(({ requestURI }) => !requestURI.includes(cloudManager) && !requestURI.includes('dryRun='))
      .map(({ verb, objectRef }) => `${verb} ${objectRef.resource}/${objectRef.name}`);
  }
}

/**
 * Returns what two clusters with the same release have in common: the kinds of its objects, with their images. Names
 * are left out because they may be random.
 */
export const outlineOf = (objects) =>
  objects
    .filter(({ spec }) => spec?.ttlSecondsAfterFinished === undefined)
    .map(({ kind, spec }) => [kind, ...(spec?.template?.spec?.containers ?? []).map(({ image }) => image)].join(' '))
    .sort();
