import { hasStatus, type KubeClient } from '../../kube/client/client.ts';
import { CascadeGuard, whatStays } from '../../kube/deletion/cascade.ts';
import type { KubeObject } from '../../model/kubernetes/objects.ts';
import { isDataPath } from '../objects/spec/data.ts';
import { isRecordPath } from '../storage/records.ts';
import type { DeletionGuard } from './relay.ts';

export interface DeletionRules {
  readonly deleteData: boolean;
  /** helm asks for no cascade, so an owner takes no data with it. */
  readonly orphans?: boolean;
  /** Whether this object is to stay, although helm would delete it. */
  spares?(path: string, live: KubeObject): Promise<boolean>;
  /** Is told of each object that stays because it owns data. */
  onKept?(description: string): void;
}

/** Returns a guard that decides on each object that one run of helm asks to delete. */
export function deletionGuard(client: KubeClient, rules: DeletionRules, signal: AbortSignal): DeletionGuard {
  const cascades = new CascadeGuard(client, signal);
  return async (path) => {
    if (isRecordPath(path)) return 'Cascade';
    const live = await client.find<KubeObject>(path, { signal }).catch((error) => {
      if (!hasStatus(error, 403)) throw error;
    });
    if (live && (await rules.spares?.(path, live))) return 'Keep';
    if (rules.deleteData) return 'Cascade';
    if (isDataPath(path)) return 'Keep';
    const deletion = live && !rules.orphans ? await cascades.prepare(live) : 'Cascade';
    if (live && deletion !== 'Cascade') rules.onKept?.(whatStays(live, deletion));
    return deletion;
  };
}
