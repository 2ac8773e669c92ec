import { InvalidInput, Refused } from '../../../../src/model/reporting/errors.ts';
import { apply } from '../../../../src/operations/apply/apply.ts';
import { deleteResource } from '../../../../src/operations/apply/delete.ts';
import { enableAddon, resumeCluster } from '../../../../src/operations/controls/cluster.ts';
import { resumeAll, sendControl } from '../../../../src/operations/controls/send.ts';
import { bundleOf } from '../../inputs/bundles.ts';
import { changeFile, changes, fleetFiles, inputFiles } from './files.ts';

/** Plays the person who keeps the fleet's files and sends the controls, through the real operations. */
export class Operator {
  simulation;
  /** Holds the version that the files give for each change that is not deleted. */
  versions = {};
  /** Holds every version that was written of each change, with its flaw. */
  versionHistory = Object.fromEntries(Object.keys(changes).map((id) => [id, []]));
  #inputEdits = 0;

  constructor(simulation) {
    this.simulation = simulation;
  }

  /** Runs an operation, and returns whether it was accepted. */
  async attempt(what, operation) {
    const { simulation } = this;
    if (simulation.process?.isDeaf) simulation.isInformed = false;
    simulation.note(`OPERATOR ${what}`);
    try {
      await operation(simulation.runtime);
      return true;
    } catch (error) {
      if (!(error instanceof Refused || error instanceof InvalidInput)) throw error;
      simulation.note(`refused: ${error.message}`);
      return false;
    }
  }

  apply(what, items) {
    return this.attempt(`applies ${what}`, async (runtime) =>
      apply(runtime, { bundle: await bundleOf(runtime, items) }),
    );
  }

  async applyAll() {
    const { fleet } = this.simulation;
    const files = Object.entries(this.versions).map(([id, version]) => changeFile(id, version, fleet));
    if (!(await this.apply('all files', [...fleetFiles(fleet), ...files]))) throw new Error('the files were refused');
  }

  /** Puts a new version in the files, without applying it. */
  write(id, flaw = undefined) {
    const version = changes[id].version(this.versionHistory[id].length + 1, flaw);
    this.versionHistory[id].push({ version, flaw });
    this.versions[id] = version;
  }

  edit(id, flaw = undefined) {
    this.write(id, flaw);
    return this.#applyChange(id);
  }

  /** Gives the Secret `token` or the label `size` a new value in the files, without applying it. */
  writeInput(name, flaw = undefined) {
    this.simulation.fleet.inputs[name] = `${flaw ?? name}-${++this.#inputEdits}`;
  }

  editInput(name, flaw = undefined) {
    this.writeInput(name, flaw);
    return this.apply(`${name} ${this.simulation.fleet.inputs[name]}`, inputFiles(this.simulation.fleet));
  }

  /** Applies a good version. With `onNewRevision: Queue`, a stalled rollout blocks the next until it is cancelled. */
  async repair(id) {
    const { fleet, referee } = this.simulation;
    const isStalled = ({ state, reason } = {}) =>
      state === 'Stalled' || (['Waiting', 'Failed'].includes(state) && reason === 'Unhealthy');
    const hasStalled = referee.all('Delivery').some(({ spec, status }) => spec.change === id && isStalled(status));
    const moving = referee
      .all('Rollout')
      .filter(({ spec, status }) => spec.change === id && !spec.edit && status?.state === 'Progressing');
    for (const { spec } of hasStalled && fleet.travel[id].onNewRevision ? moving : [])
      await this.control('cancel', { change: id, scope: spec.scope, revision: spec.revision });
    for (const name of this.simulation.writeRules.forgotten) this.#freeReleases(this.simulation.clusters.get(name));
    this.restartBrokenProxies(this.simulation.clusters.keys());
    await this.edit(id);
  }

  /** Restarts broken proxies as a person must, because Sluice restarts nothing once a migration is finalized. */
  restartBrokenProxies(names) {
    const isBroken = ({ hasBrokenProxy }) => hasBrokenProxy;
    for (const cluster of [...names].map((name) => this.simulation.clusters.get(name)))
      if (!cluster.state.releases['istiod-old'] && cluster.state.pods.some(isBroken))
        cluster.change(() => cluster.removePods(isBroken));
  }

  /** Sluice frees only a pending version that it knows for its own, and asks a person to free any other. */
  #freeReleases(cluster) {
    const pending = Object.values(cluster.state.releases)
      .flat()
      .filter(({ status }) => status === 'pending-upgrade');
    for (const record of pending) cluster.change(() => Object.assign(record, { status: 'failed' }));
  }

  revert(id) {
    this.versions[id] = (this.versionHistory[id].at(-2) ?? this.versionHistory[id][0]).version;
    return this.#applyChange(id);
  }

  async delete(id) {
    const isDeleted = await this.attempt(`deletes ${id}`, (runtime) => deleteResource(runtime, changes[id]));
    if (isDeleted) delete this.versions[id];
    return isDeleted;
  }

  isFlawed(id) {
    return this.versionHistory[id].some(({ version, flaw }) => flaw && version === this.versions[id]);
  }

  control(name, request) {
    return this.attempt(`${name} ${JSON.stringify(request)}`, (runtime) => sendControl(runtime, name, request));
  }

  /** Sends the approvals that Sluice's messages ask for, and returns whether there were any. */
  async approveAll() {
    const { referee } = this.simulation;
    let hasApproved = false;
    for (const { spec, status } of [...referee.all('Rollout'), ...referee.all('Delivery')]) {
      const [, change, stage, revision] =
        /sluice approve (\S+) --stage (\S+)(?: --scope \S+)?(?: --revision (\d+))?/.exec(status?.message) ?? [];
      // A Delivery repeats what its rollout asks for, unless it waits for an approval that was never asked.
      if (!change || (spec.cluster && !status.message.includes('while it had no clusters'))) continue;
      const request = { change, stage, scope: spec.scope, revision: revision && Number(revision) };
      hasApproved = (await this.control('approve', request)) || hasApproved;
    }
    return hasApproved;
  }

  /** Ends every pause and kill switch. With `now`, the addons return without waiting for a window. */
  async releaseAll({ now } = {}) {
    const { referee } = this.simulation;
    if (referee.all('Pause').length > 0) await this.attempt('resumes all', resumeAll);
    for (const { metadata } of referee.all('Cluster').filter((each) => each.metadata.annotations)) {
      const cluster = metadata.name;
      await this.attempt(`releases ${cluster}`, async (runtime) => {
        await resumeCluster(runtime, { cluster });
        for (const addon of ['base', 'app'].filter((name) => metadata.annotations[`addons.sluice.dev/enable-${name}`]))
          await enableAddon(runtime, { cluster, addon, now, reason: 'needed' });
      });
    }
    for (const { spec } of referee
      .all('Rollout')
      .filter(({ spec, status }) => spec.paused && status?.state !== 'Superseded'))
      await this.control('resume', { change: spec.change, scope: spec.scope });
  }

  #applyChange(id) {
    return this.apply(`${id} ${this.versions[id]}`, [changeFile(id, this.versions[id], this.simulation.fleet)]);
  }
}
