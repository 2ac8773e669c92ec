// The four real kinds of change. Each keeps its schema, `layout` and `decide`; what contacts anything is simulated.
import { changeKinds } from '../../../../../src/changes/index.ts';
import { addonDriver } from './addon.ts';
import { meshDriver } from './mesh.ts';
import { taintDriver } from './taint.ts';
import { upgradeDriver } from './upgrade.ts';

const drivers = { addon: addonDriver, upgrade: upgradeDriver, mesh: meshDriver, taint: taintDriver };

/** Without a `link` they can only freeze, which is all that an operation asks of them. */
export const simulatedKinds = (link = undefined) =>
  changeKinds.map((kind) => {
    const own = drivers[kind.prefix](link);
    const forget = (id) => {
      link.forget(id);
      own.forget?.(id);
    };
    const driver = { preflight: async () => [], ...own, forget };
    return { ...kind, loadDriver: async () => driver };
  });
