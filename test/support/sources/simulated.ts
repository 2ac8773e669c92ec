import { sourceType } from '../../../src/model/resources/source.ts';
import { syncSource } from '../../../src/operations/sources/sync.ts';
import { resource } from '../cli/workspace.ts';
import { Simulation, sequenceOf } from '../simulation/simulation.ts';
import { servedRepository, temporaryFolder } from './repository.ts';

export const widget = (version, spec = {}) =>
  resource('Widget', 'w', { clusterSelector: {}, sequence: 'standard', version, ...spec });

/**
 * Simulates the clusters dev-1 and ope-1, which the Source "platform" applies from a real repository, together with
 * widget/w at v1. `sync` reads a Source as the leader does, while the simulation's controller runs.
 */
export async function fleetFromGit({ spec = {}, stages = { dev: {}, ope: {} }, resources = [] } = {}) {
  const simulation = await Simulation.of({ clusters: [], stages, resources });
  Object.assign(simulation.runtime, { scratch: temporaryFolder(), env: { PATH: process.env.PATH } });
  const repository = await servedRepository();
  const addSource = (name, fields) => simulation.apply(resource('Source', name, fields));
  await addSource('platform', { git: { url: repository.url }, prune: true, ...spec });
  const source = (name = 'platform') => simulation.store.get(sourceType, name);

  async function sync({ name = 'platform', store = simulation.store, ...options } = {}) {
    await simulation.settle();
    const { controller, runtime } = simulation;
    const leader = {
      lost: runtime.signal,
      exclusively: (work) => controller.suspendedFor(() => work(controller.cache)),
    };
    await syncSource({ ...runtime, store }, await source(name), { leader, ...options });
    return (await source(name)).status;
  }

  const files = {
    'clusters.yaml': ['dev-1', 'ope-1'].map((name) => simulation.cluster(name)),
    'sequence.yaml': sequenceOf(stages),
    'widget.yaml': widget('v1'),
  };
  const first = await repository.commit(files, 'Add the fleet');
  await sync();
  await simulation.run('10m');
  return {
    simulation,
    repository,
    files,
    first,
    source,
    addSource,
    sync,
    /** Commits, syncs and lets ten minutes pass. Returns the Source's status. */
    async push(...args) {
      await repository.commit(...args);
      const status = await sync();
      await simulation.run('10m');
      return status;
    },
  };
}

/** Returns a store that passes each write through `intercept`, with a description such as "update Widget/w". */
export function interceptingWrites(store, intercept) {
  const wrap = (target, methods, describe) =>
    new Proxy(target, {
      get(_, name) {
        if (name === 'secrets')
          return wrap(store.secrets, ['put', 'replace', 'delete'], (each) => `Secret/${each.name ?? each}`);
        if (name === 'audit') return wrap(store.audit, ['append'], ({ action }) => action);
        if (name === 'content') return wrap(store.content, ['put'], () => 'content');
        if (typeof target[name] !== 'function') return target[name];
        const call = target[name].bind(target);
        return methods.includes(name)
          ? (...args) => intercept(`${name} ${describe(...args)}`, () => call(...args))
          : call;
      },
    });
  return wrap(store, ['create', 'update', 'updateStatus', 'delete'], (first, second) => {
    const { kind, metadata } = first.metadata ? first : second;
    return `${kind}/${metadata.name}`;
  });
}
