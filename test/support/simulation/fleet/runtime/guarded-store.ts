import { StoreWatch } from './store-watch.ts';

const titleOf = ({ kind, metadata, spec }) =>
  spec.change
    ? `${kind} ${spec.change} ${spec.cluster ?? `${spec.scope} ${spec.revision}`}`
    : `${kind} ${metadata.name}`;

function summaryOf({ state, wanted, work, reason, message, owner } = {}) {
  const target =
    wanted && `[${wanted.intent} ${wanted.revision}.${wanted.pass} ${work?.progress}${work?.slot ? ' slot' : ''}]`;
  return [state, target, reason, message, owner && JSON.stringify(owner)].filter(Boolean).join(' ');
}

/** Returns the store as one process sees it. Each write passes the pending faults and the referee. */
export function guardedStore(simulation, process, lock = undefined) {
  const { store, referee } = simulation;
  const reading =
    (read) =>
    (...args) =>
      process.callStore(() => read(...args));
  const writing = (place, perform, subject) => process.callStore(() => process.write(place, perform, subject), lock);
  /** `judge` is skipped when the process could not have known that its decision was outdated. */
  const storing = (resource, what, perform, judge = () => {}) => {
    const write = async () => {
      if (simulation.isInformed && process.isAlive) judge();
      const stored = await perform();
      simulation.note(`${titleOf(resource)} ${what}`);
      return stored;
    };
    return writing('store', write, resource);
  };
  const remote = (part, methods) =>
    Object.fromEntries(methods.map((name) => [name, reading((...args) => part[name](...args))]));
  return {
    ...remote(store, ['get', 'list']),
    content: remote(store.content, ['get', 'put']),
    secrets: remote(store.secrets, ['get', 'list', 'put', 'replace', 'delete']),
    audit: { append: (event) => writing('audit', () => store.audit.append(event)) },
    watch: (types, listener, signal) => {
      const feed = new StoreWatch(listener);
      let hasListed = false;
      process.feed = feed;
      const receive = (event) =>
        hasListed ? process.fromStore(() => signal.aborted || feed.receive(event)) : feed.receive(event);
      return process.callStore(async () => {
        const watching = store.watch(types, receive, signal);
        hasListed = true;
        await watching;
      });
    },
    create: (type, resource) => storing(resource, 'is created', () => store.create(type, resource)),
    update: (resource) => storing(resource, 'is updated', () => store.update(resource)),
    delete: (resource) =>
      storing(
        resource,
        'is deleted',
        () => store.delete(resource),
        () => referee.deleting(resource),
      ),
    updateStatus: (resource, status) =>
      storing(
        resource,
        summaryOf(status),
        () => store.updateStatus(resource, status),
        () => referee.writing(resource, status),
      ),
  };
}
