import { type Manifest, manifest, objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { objectClaim } from '../../../helm/objects/spec/names.ts';
import type { ReleaseReconciler } from '../../../helm/release/reconciler.ts';
import { chartLabelOf, type ResolvedRelease } from '../../../helm/release/spec/resolved.ts';
import { withNulls } from '../../../model/expressions/substitution.ts';
import { InvalidInput, messageOf } from '../../../model/reporting/errors.ts';
import { acknowledges } from '../../../model/reporting/reason.ts';
import { counted, formatPath } from '../../../model/reporting/wording.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import { refuseEncrypted } from '../../../model/secrets/sops.ts';
import type { ContentStore } from '../../../store/contract.ts';
import type { CallContext, EarlierRevisions, Resolved } from '../../driver.ts';
import { earlierReleasesOf, readPastReleases } from '../../earlier-releases.ts';
import { byApplyOrder } from '../decide/order.ts';
import { type Alternative, alternativesOf } from '../spec/manifest-overrides.ts';
import type { AddonSpec } from '../spec/schema.ts';
import type { AddonContent, ResolvedAlternative } from '../spec/types.ts';

async function objectsOf({ inline, stored, path }: Alternative, content: ContentStore): Promise<Manifest[]> {
  try {
    refuseEncrypted('inline', inline);
    if (inline) return [inline];
    return stored ? manifest.array().parse(JSON.parse(String(await content.get(stored.content)))) : [];
  } catch (error) {
    throw new InvalidInput([{ field: formatPath(['spec', ...path]), message: messageOf(error) }]);
  }
}

const positionsOf = (items: readonly { source: Alternative }[], source: Alternative): number[] =>
  items.flatMap((item, index) => (item.source === source ? index : []));

/**
 * Returns the manifests in the order in which they are applied. The revision keeps its own copy, since Git may prune
 * the content that it supplied.
 */
export async function resolveManifests(spec: AddonSpec, content: ContentStore) {
  const entries = alternativesOf(spec);
  const objects: { object: Manifest; source: Alternative }[] = [];
  for (const source of entries.flat())
    objects.push(...(await objectsOf(source, content)).map((object) => ({ object, source })));
  objects.sort((a, b) => byApplyOrder(a.object, b.object));
  const secrets = entries.flat().flatMap((source) => (source.secretRef ? { ref: source.secretRef, source } : []));
  const resolved = (source: Alternative): ResolvedAlternative => ({
    selector: source.selector,
    manifests: positionsOf(objects, source),
    secretManifests: positionsOf(secrets, source),
  });
  return {
    manifests: objects.map(({ object }) => object),
    secretManifests: secrets.map(({ ref }) => ref),
    alternatives: entries.filter((entry) => entry.length > 1).map((entry) => entry.map(resolved)),
  };
}

interface ResolveContext extends CallContext {
  readonly reconciler: ReleaseReconciler;
  readonly clusters: readonly FleetMember[];
}

async function resolveCharts(
  spec: AddonSpec,
  { reconciler, context, signal, clusters }: ResolveContext,
  revisions: EarlierRevisions<AddonContent> | undefined,
): Promise<ResolvedRelease[]> {
  const { helmCharts: charts = [] } = spec;
  const field = 'spec.helmCharts';
  const earlier = revisions && earlierReleasesOf(revisions);
  const releases = await reconciler.resolve(charts, field, signal, earlier);
  if (!charts.some(({ maxVersionStep }) => maxVersionStep)) return releases;
  const past = await readPastReleases(revisions, context.content);
  const skipsMissing = acknowledges(spec, 'VersionStepMissing');
  return reconciler.resolveSteps(releases, { charts, field, clusters, earlier, past, skipsMissing }, signal);
}

export async function resolveAddonContent(
  spec: AddonSpec,
  resolveContext: ResolveContext,
  earlier?: EarlierRevisions<AddonContent>,
): Promise<Resolved<AddonContent>> {
  const { context } = resolveContext;
  const releases = await resolveCharts(spec, resolveContext, earlier);
  const { manifests, secretManifests, alternatives } = await resolveManifests(withNulls(spec), context.content);
  const objectCount = new Set(manifests.map((each) => objectClaim(objectNameOf(each)))).size;
  const parts = [
    ...releases.map(({ chart }) => chartLabelOf(chart)),
    ...(manifests.length > 0 ? [counted(objectCount, 'object')] : []),
    ...new Set(secretManifests.map(({ name }) => `Secret ${name}`)),
  ];
  const content = {
    releases,
    kubeVersion: spec.kubeVersion,
    ...(manifests.length > 0 && { manifests }),
    ...(secretManifests.length > 0 && { secretManifests }),
    ...(alternatives.length > 0 && { alternatives }),
  };
  return { content, summary: parts.join(', ') };
}
