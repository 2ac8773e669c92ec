class Died extends Error {}

/**
 * Runs `send` with a store that stops for good after `writes` writes. The last of them is made, but its answer is lost.
 * Returns whether `send` was cut short.
 */
export async function diesAfter(writes, runtime, send) {
  let left = writes;
  const dying = (target, methods) =>
    new Proxy(target, {
      get(_, name) {
        if (name === 'audit') return dying(target.audit, ['append']);
        if (typeof target[name] !== 'function') return target[name];
        return async (...args) => {
          if (left === 0) throw new Died();
          const result = await target[name](...args);
          if (methods.includes(name) && --left === 0) throw new Died();
          return result;
        };
      },
    });
  try {
    await send({ ...runtime, store: dying(runtime.store, ['create', 'update', 'updateStatus', 'delete']) });
    return false;
  } catch (error) {
    if (error instanceof Died) return true;
    throw error;
  }
}
