import { wasAdopted } from '../../../helm/release/spec/checkpoint.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import type { ChangeSpec } from '../../../model/resources/change.ts';
import type { AddonSpec } from '../spec/schema.ts';
import type { AddonCheckpoint } from '../spec/types.ts';

/** Returns warnings for a user who expects a withdrawal to stop the addon, where it would not. */
export function describeLeftRunning(spec: ChangeSpec, checkpoint: unknown): string[] {
  const { onWithdraw } = spec as AddonSpec;
  const remedy = 'To stop it now, uninstall it with helm. A switch does that for an addon with onWithdraw: Uninstall.';
  if (onWithdraw) return onWithdraw === 'Leave' ? [`It KEEPS RUNNING, as its onWithdraw is Leave. ${remedy}`] : [];
  const { releases = {} } = (checkpoint ?? {}) as Partial<AddonCheckpoint>;
  const adopted = Object.entries(releases).flatMap(([name, managed]) => (wasAdopted(managed) ? name : []));
  return adopted.length > 0 ? [`What was adopted KEEPS RUNNING: ${listNames(adopted, adopted.length)}. ${remedy}`] : [];
}
