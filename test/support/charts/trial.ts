// A trial takes one chart through its life, with Sluice on one cluster and with plain helm on another.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { extract } from 'tar';
import { parseManifest } from '../../../src/helm/manifest.ts';
import { packageRoot } from '../../../src/system/process/package.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { groupOf, ReleaseObserver } from './evidence.ts';
import { judgePlan, snapshotOf } from './plan.ts';
import { judgeDelivery, judgeSecondRun, judgeWithdrawal, ok, wrong } from './verdicts.ts';

export const [ownContext, plainContext] = ['dev-1', 'int-1'];

/** Sluice has said that the objects are healthy, so they get only a moment for what changes by itself. */
const graceMs = 3000;

const resource = (kind, name, spec) => ({ apiVersion: 'sluice.dev/v1alpha1', kind, metadata: { name }, spec });
const labelOf = ({ name, version }) => `${name}-${version}`;
const valuesFlags = ({ values }) => (values ? [`--values=${values}`] : []);
const errorOf = ({ failed, stderr }) =>
  failed ? stderr.slice(Math.max(stderr.search(/^Error: /m), 0)).replace(/\s+/g, ' ') : undefined;

export class ChartTrial {
  /** These health rules let kinds pass that cannot work without containers. */
  #waivers = [];
  /** Lists every object that either version had. */
  #declared = [];

  constructor({ name, from, to }, { folder, sandbox, helmProgram, timeoutSeconds, signal }) {
    const release = name
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 40)
      .replace(/^-|-$/g, '');
    Object.assign(this, { from, to, folder, sandbox, helmProgram, timeoutSeconds, release, signal });
    [this.own, this.plain] = [ownContext, plainContext].map(
      (context) => new ReleaseObserver({ sandbox, context, release, helmProgram, signal }),
    );
  }

  /** Fills `cells` step by step, so that what was found is kept if a later step throws. */
  async run(cells) {
    await this.#settleNamespaces();
    const install = ['install', this.release, this.from.path, '--create-namespace', ...valuesFlags(this.from)];
    const installed = await this.#deliver(this.from, install);
    cells.install = installed.cell;
    if (installed.works) {
      cells.secondRun = await this.#secondRun();
      cells.drift = await this.#drift();
      await this.#upgradeAndRollBack(cells);
    }
    if (await this.own.newest()) cells.withdrawal = await this.#withdraw();
  }

  #sluice(...args) {
    const env = {
      SLUICE_STATE: join(this.folder, 'state'),
      KUBECONFIG: this.sandbox.kubeconfig,
      SLUICE_HELM: this.helmProgram,
    };
    const elsewhere = { SLUICE_HUB: undefined, SLUICE_SERVER: undefined };
    return execa(process.execPath, [join(packageRoot, 'dist/sluice.js'), ...args], {
      cwd: this.folder,
      env: { ...env, ...elsewhere },
      cancelSignal: this.signal,
      reject: false,
      all: true,
    });
  }

  async #must(...args) {
    const { failed, all, stdout } = await this.#sluice(...args);
    if (failed) throw new Error(`sluice ${args.join(' ')}: ${all}`);
    return stdout;
  }

  /** Runs Sluice to its end, and returns whether it is done, or else why not. */
  async #drive(...args) {
    const { exitCode, all } = await this.#sluice('run', `--timeout=${20 * this.timeoutSeconds}s`, ...args);
    if (exitCode === 0) return { isDone: true };
    const { rollouts = [] } = JSON.parse((await this.#sluice('status', '--output=json')).stdout || '{}');
    const [cluster] = rollouts.flatMap(({ stages }) => stages.flatMap(({ clusters }) => clusters));
    const why = exitCode === 2 ? undefined : cluster;
    return {
      isDone: false,
      isRefused: exitCode === 2,
      reason: why?.reason,
      message: why?.message ?? all.replace(/\s+/g, ' '),
    };
  }

  async #writeFiles(chart) {
    const { release, timeoutSeconds } = this;
    const valuesFiles = chart.values ? [chart.values] : undefined;
    const helmCharts = [{ releaseName: release, releaseNamespace: this.own.namespace, path: chart.path, valuesFiles }];
    const addon = { clusterSelector: {}, timeout: `${timeoutSeconds}s`, helmCharts, health: this.#waivers };
    const resources = [
      resource('Cluster', ownContext, { connection: { context: ownContext } }),
      resource('Addon', release, addon),
    ];
    await writeFile(join(this.folder, 'fleet.yaml'), resources.map(toYaml).join('---\n'));
  }

  /**
   * A chart may put objects into namespaces that it expects to exist. Those are created. If there is just one, such as
   * istio-system, the chart is meant to be installed there.
   */
  async #settleNamespaces() {
    const render = (chart) => this.plain.helm(['template', this.release, chart.path, ...valuesFlags(chart)]);
    const rendered = await Promise.all([this.from, this.to].filter(Boolean).map(render));
    const objects = rendered.flatMap(({ stdout }) => parseManifest(stdout));
    const declared = objects.filter(({ kind }) => kind === 'Namespace').map(({ metadata }) => metadata.name);
    const provided = [this.release, 'default', 'kube-system', 'kube-public', 'kube-node-lease', ...declared];
    const named = new Set(objects.flatMap(({ metadata }) => metadata.namespace || []));
    const expected = [...named].filter((name) => !provided.includes(name));
    for (const witness of [this.own, this.plain]) {
      for (const name of expected) await witness.kubectl(['create', 'namespace', name]);
      if (expected.length === 1) witness.namespace = expected[0];
    }
  }

  async #withPlainHelm(args) {
    const error = errorOf(await this.plain.helm([...args, `--timeout=${this.timeoutSeconds}s`]));
    return error ? { error, troubles: [] } : this.plain.settled(this.timeoutSeconds * 1000, this.#waivers);
  }

  async #judge(said, plain, chart) {
    const seen = await this.own.settled(said.isDone ? graceMs : 0, this.#waivers);
    this.#declared.push(...seen.declared);
    this.objects = seen.objects;
    return judgeDelivery({ said, own: { ...seen, newest: await this.own.newest() }, plain, wanted: labelOf(chart) });
  }

  /**
   * A halt is correct where only a running container is lacking. The kind is then waived, so that the later steps are
   * tried.
   */
  async #deliver(chart, helmArgs) {
    await this.#writeFiles(chart);
    const [said, plain] = await Promise.all([this.#drive('--filename=fleet.yaml'), this.#withPlainHelm(helmArgs)]);
    const cell = await this.#judge(said, plain, chart);
    const isWaivable =
      cell.mark === 'halts' && !plain.error && plain.troubles.every(({ needsProgram }) => needsProgram);
    if (!isWaivable) return { cell, works: said.isDone, isRefused: said.isRefused };

    const kinds = new Map(plain.troubles.map(({ name }) => [name.kind, groupOf(name)]));
    this.#waivers.push(...[...kinds].map(([kind, group]) => ({ group, kind, healthy: 'true' })));
    await this.#writeFiles(chart);
    await this.#must('apply', '--filename=fleet.yaml');
    await this.#must('retry', `addon/${this.release}`);
    const again = await this.#drive();
    const second = await this.#judge(again, { ...plain, troubles: [] }, chart);
    const note = `${cell.note}. The later steps ran with a health rule that passes ${[...kinds.keys()].join(' and ')}`;
    return { cell: second.mark === 'ok' ? { ...cell, note } : second, works: again.isDone };
  }

  async #secondRun() {
    const before = (await this.own.writes()).length;
    const said = await this.#drive('--filename=fleet.yaml');
    return judgeSecondRun({ said, writes: (await this.own.writes()).slice(before) });
  }

  /** Returns the objects that Sluice calls drifted, such as `Deployment app was edited`. */
  async #drifted() {
    const { addons } = JSON.parse(await this.#must('addons', ownContext, '--output=json'));
    const { resources, reason, message } = addons[this.release].clusters[ownContext];
    if (!resources) throw new Error(`sluice addons ${ownContext} could not read the cluster`);
    const drifted = resources.flatMap(({ kind, name, drift }) => (drift ? `${kind} ${name} was ${drift}` : []));
    // The last run may have seen drift that is over by now.
    return drifted.length === 0 && reason === 'Drifted' ? [message] : drifted;
  }

  async #falseDrift(when) {
    const drifted = await this.#drifted();
    return drifted.length > 0
      ? wrong(`Nobody edited anything, but ${when} Sluice says: ${drifted.join('; ')}`)
      : undefined;
  }

  /** Edits the image of a workload or, in a chart without one, a label. Sluice must see that, and undo it on a retry. */
  async #drift() {
    const unfounded = await this.#falseDrift('after the install');
    if (unfounded) return unfounded;
    const workload = this.objects.find(({ kind }) => ['Deployment', 'DaemonSet', 'StatefulSet'].includes(kind));
    const object = workload ?? this.objects[0];
    if (!object) return ok('The chart has no object to edit');
    const { apiVersion, kind, metadata } = object;
    const name = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
    const path = workload ? '/spec/template/spec/containers/0/image' : '/metadata/labels/app.kubernetes.io~1managed-by';
    const patch = JSON.stringify([{ op: 'replace', path, value: 'edited-by-hand' }]);
    await this.own.kubectl(['patch', '--filename=-', '--type=json', `--patch=${patch}`], {
      input: JSON.stringify(name),
    });

    const title = `${kind} ${metadata.name}`;
    await this.#drive();
    const drifted = await this.#drifted();
    if (drifted.length !== 1 || !drifted[0].startsWith(`${title} `))
      return wrong(`${title} was edited, and Sluice says: ${drifted.join('; ') || 'nothing has drifted'}`);
    await this.#must('retry', `addon/${this.release}`, `--cluster=${ownContext}`);
    const said = await this.#drive();
    if (!said.isDone) return wrong(`The repair of ${title} ended with: ${said.message}`);
    const isUndone = !JSON.stringify(await this.own.live([name])).includes('edited-by-hand');
    return isUndone ? ok() : wrong(`Sluice is done with its repair, but ${title} is still edited`);
  }

  /** Returns the same chart under the next patch version. */
  async #repackaged() {
    const folder = join(this.folder, 'repackaged');
    const version = `${this.from.order.major}.${this.from.order.minor}.${this.from.order.patch + 1}`;
    await mkdir(folder);
    await extract({ file: this.from.path, cwd: folder, strip: 1 });
    await execa(this.helmProgram, ['package', folder, `--version=${version}`, `--destination=${this.folder}`]);
    return { ...this.from, version, path: join(this.folder, `${this.from.name}-${version}.tgz`) };
  }

  async #upgradeAndRollBack(cells) {
    const next = this.to ?? (await this.#repackaged());
    await this.#writeFiles(next);
    const before = await snapshotOf(this.own);
    const plan = await this.#sluice('plan', '--filename=fleet.yaml', '--output=json');
    const upgraded = await this.#deliver(next, [
      'upgrade',
      this.release,
      next.path,
      '--reset-values',
      ...valuesFlags(next),
    ]);
    const only = 'The folder has no later version, so the upgrade is to the same chart under the next patch number';
    cells.upgrade = this.to
      ? upgraded.cell
      : { ...upgraded.cell, note: [upgraded.cell.note, only].filter(Boolean).join('. ') };
    if (upgraded.cell.mark === 'held' || upgraded.isRefused) return;
    if (upgraded.works) {
      cells.plan = judgePlan(JSON.parse(plan.stdout), before, await snapshotOf(this.own, before));
      cells.drift = (cells.drift.mark === 'ok' && (await this.#falseDrift('after the upgrade'))) || cells.drift;
      await this.#must('rollback', `addon/${this.release}`, '--to=1');
    }

    // After a failed upgrade, Sluice has rolled back by itself.
    const [plain] = await Promise.all([
      this.#withPlainHelm(['rollback', this.release, '1']),
      upgraded.works && this.#drive(),
    ]);
    cells.rollback = await this.#judge(await this.#saidOfRollback(), plain, this.from);
    if (cells.rollback.mark === 'ok' && cells.drift.mark === 'ok')
      cells.drift = (await this.#falseDrift('after the rollback')) ?? cells.drift;
  }

  /** After a failed upgrade, the exit status is about that failure, so the cluster's state is read. */
  async #saidOfRollback() {
    const { rollouts } = JSON.parse((await this.#sluice('status', `addon/${this.release}`, '--output=json')).stdout);
    const [{ state, reason, message }] = rollouts.flatMap(({ stages }) => stages.flatMap(({ clusters }) => clusters));
    return { isDone: ['RolledBack', 'Done', 'Drifted'].includes(state), reason, message: message ?? state };
  }

  async #withdraw() {
    await this.#must('delete', 'addon', this.release);
    const [said, uninstall] = await Promise.all([
      this.#drive(),
      this.plain.helm(['uninstall', this.release, '--ignore-not-found', `--timeout=${this.timeoutSeconds}s`]),
    ]);
    const declared = [...new Map(this.#declared.map((each) => [JSON.stringify(each), each])).values()];
    const leftIn = async (witness) =>
      (await witness.live(declared)).filter(({ metadata }) => !metadata.deletionTimestamp);
    const [ownLeft, plainLeft, newest] = await Promise.all([leftIn(this.own), leftIn(this.plain), this.own.newest()]);
    return judgeWithdrawal({
      said,
      own: { newest, left: ownLeft },
      plain: { error: errorOf(uninstall), left: plainLeft },
    });
  }
}
