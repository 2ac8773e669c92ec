import { apply } from '../../../../src/operations/apply/apply.ts';
import { resource } from '../../cli/workspace.ts';
import { bundleOf } from '../../inputs/bundles.ts';
import { apiOn } from '../../servers/sluice-api.ts';

/** Serves the API on a fleet simulation's store and clock. The Fleet is the one that the member's token needs. */
export async function apiOnFleet({ runtime }) {
  await apply(runtime, { bundle: await bundleOf(runtime, [resource('Fleet', 'retail', {})]) });
  return apiOn(runtime);
}
