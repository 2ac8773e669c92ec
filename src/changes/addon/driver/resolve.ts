import type { FreezeTools } from '../../../helm/release/render/resolve.ts';
import { resolveReleases } from '../../../helm/release/render/resolve.ts';
import { withNulls } from '../../../model/expressions/substitution.ts';
import { counted } from '../../../model/reporting/wording.ts';
import type { Resolved } from '../../driver.ts';
import { resolveManifests } from '../decide/desired.ts';
import type { AddonSpec } from '../spec/schema.ts';
import type { AddonContent } from '../spec/types.ts';
import { secretSourcesOf } from './secret-manifests.ts';

export async function freezeAddon(written: AddonSpec, tools: FreezeTools): Promise<Resolved<AddonContent>> {
  const spec = withNulls(written);
  const releases = await resolveReleases(spec, tools);
  const manifests = await resolveManifests(spec, tools.context.content);
  const secretManifests = secretSourcesOf(spec);
  const parts = [
    ...releases.map(({ chart }) => `${chart.name}-${chart.version}`),
    ...(manifests.length > 0 ? [counted(manifests.length, 'object')] : []),
    ...new Set(secretManifests.map(({ name }) => `Secret ${name}`)),
  ];
  const content = {
    releases,
    ...(manifests.length > 0 && { manifests }),
    ...(secretManifests.length > 0 && { secretManifests }),
  };
  return { content, summary: parts.join(', ') };
}
