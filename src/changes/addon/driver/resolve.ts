import { type Manifest, manifest } from '../../../helm/objects/spec/manifest.ts';
import type { ReleaseReconciler } from '../../../helm/release/reconciler.ts';
import { chartLabelOf } from '../../../helm/release/spec/resolved.ts';
import { withNulls } from '../../../model/expressions/substitution.ts';
import { InvalidInput, messageOf } from '../../../model/reporting/errors.ts';
import { counted } from '../../../model/reporting/wording.ts';
import { refuseEncrypted } from '../../../model/secrets/sops.ts';
import type { ContentStore } from '../../../store/contract.ts';
import type { CallContext, EarlierRevisions, Resolved } from '../../driver.ts';
import { earlierReleasesOf } from '../../earlier-releases.ts';
import { byApplyOrder } from '../decide/order.ts';
import { secretSourcesOf } from '../spec/inputs.ts';
import type { AddonSpec } from '../spec/schema.ts';
import type { AddonContent } from '../spec/types.ts';

/**
 * Returns the manifests in the order in which they are applied. The revision keeps its own copy, since Git may prune
 * the content that it supplied.
 */
export async function resolveManifests({ manifests = [] }: AddonSpec, content: ContentStore): Promise<Manifest[]> {
  const objects: Manifest[] = [];
  for (const [index, { inline, stored }] of manifests.entries()) {
    try {
      refuseEncrypted('inline', inline);
      if (inline) objects.push(inline);
      else if (stored) objects.push(...manifest.array().parse(JSON.parse(String(await content.get(stored.content)))));
    } catch (error) {
      throw new InvalidInput([{ field: `spec.manifests[${index}]`, message: messageOf(error) }]);
    }
  }
  return objects.sort(byApplyOrder);
}

export async function resolveAddonContent(
  spec: AddonSpec,
  { reconciler, context, signal }: CallContext & { reconciler: ReleaseReconciler },
  earlier?: EarlierRevisions<AddonContent>,
): Promise<Resolved<AddonContent>> {
  const releases = await reconciler.resolve(
    spec.helmCharts ?? [],
    'spec.helmCharts',
    signal,
    earlier && earlierReleasesOf(earlier),
  );
  const manifests = await resolveManifests(withNulls(spec), context.content);
  const secretManifests = secretSourcesOf(spec);
  const parts = [
    ...releases.map(({ chart }) => chartLabelOf(chart)),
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
