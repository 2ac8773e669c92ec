// The simulation runs the four real kinds of change. Each keeps its schema, `layout` and `decide`, and only its I/O is
// simulated.

import { changeKinds } from '../../../../../src/changes/index.ts';
import { encodeFileSet } from '../../../../../src/system/files/file-set.ts';
import { addonDriver } from './addon.ts';
import { meshDriver } from './mesh.ts';
import { taintDriver } from './taint.ts';
import { upgradeDriver } from './upgrade.ts';

const drivers = { addon: addonDriver, upgrade: upgradeDriver, mesh: meshDriver, taint: taintDriver };

/** Stands for the content store. A simulated chart declares no range, so only an entry's `kubeVersion` limits it. */
const charts = {
  get: async () => encodeFileSet(new Map([['Chart.yaml', Buffer.from('{name: any, version: 1.0.0}')]])),
};

/**
 * Returns the kinds with simulated drivers. With no `network` they can only resolve a revision, which is all that an
 * operation needs.
 */
export const simulatedKinds = (network = undefined) =>
  changeKinds.map((kind) => {
    const own = drivers[kind.prefix](network);
    const forget = (id) => {
      network.forget(id);
      own.forget?.(id);
    };
    const driver = {
      preflight: async () => [],
      compare: async () => ({ differences: [], findings: [] }),
      ...own,
      forget,
    };
    const kubernetesTermsOf = kind.kubernetesTermsOf && ((content) => kind.kubernetesTermsOf(content, charts));
    return { ...kind, kubernetesTermsOf, loadDriver: async () => driver };
  });
