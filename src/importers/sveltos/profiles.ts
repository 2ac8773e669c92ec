import type { AuthoredAddonSpec } from '../../changes/addon/spec/schema.ts';
import { type Selector, selectsEverything } from '../../model/expressions/selector.ts';
import { convertedAnnotation } from '../../model/resources/change.ts';
import { apiVersion, newResource, type Resource } from '../../model/resources/resource.ts';
import { type StageSpec, sequenceType } from '../../model/resources/sequence.ts';
import type { FieldLocation } from '../report.ts';
import { noCluster, unionOfSelectors } from '../selectors.ts';
import { concurrencyOf } from './content.ts';
import { convertDuration, convertMetadata, joinName, namespaceLabel } from './naming.ts';
import type { Surroundings } from './resolver.ts';
import { profileDocument, promotionDocument, type SveltosMetadata, type SveltosSelector } from './schema.ts';
import { convertVariants } from './variants.ts';

function selectorOf(given: SveltosSelector | undefined, location: FieldLocation): Selector {
  if (given && !selectsEverything(given)) return given;
  location.warn('EmptySelector', 'An empty selector matches no cluster in Sveltos, and so becomes cel: "false".');
  return noCluster;
}

/** Returns the Addon. If `stages` are given, a Sequence of the Addon's own comes before it. */
function addonOf(
  name: string,
  { metadata, location }: { metadata: SveltosMetadata; location: FieldLocation },
  spec: AuthoredAddonSpec,
  stages?: StageSpec[],
): Resource[] {
  const sequence = stages && newResource(sequenceType, { name: joinName(name, 'stages') }, { stages });
  const own = convertMetadata(name, metadata, location);
  const origin = [Object(location.document.value).kind, metadata.name].join('/');
  const addon = {
    apiVersion,
    kind: 'Addon',
    metadata: { ...own, annotations: { ...own.annotations, [convertedAnnotation]: origin } },
    spec: { ...spec, sequence: sequence?.metadata.name },
  };
  return sequence ? [sequence, addon] : [addon];
}

/** Converts a ClusterProfile, or a Profile, which is the same for the clusters of one namespace. */
export async function convertProfile(location: FieldLocation, surroundings: Surroundings): Promise<Resource[]> {
  const valid = location.read(profileDocument, location.document.value);
  if (!valid) return [];
  const { kind, metadata, spec } = valid;
  const namespace = kind === 'Profile' ? metadata.namespace : undefined;
  if (kind === 'Profile' && !namespace)
    return (
      location.at('metadata', 'namespace').refuse('is required, since it says which clusters a Profile can reach') ?? []
    );
  let clusterSelector = selectorOf(spec.clusterSelector, location.at('spec', 'clusterSelector'));
  if (namespace) {
    clusterSelector = {
      ...clusterSelector,
      matchLabels: { ...clusterSelector.matchLabels, [namespaceLabel]: namespace },
    };
    const message = `The Addon selects only clusters with the label ${namespaceLabel}=${namespace}, which imported Clusters have.`;
    location.at('metadata', 'namespace').note('NamespaceAsLabel', message);
  }
  const maxConcurrency = concurrencyOf(spec);
  return addonOf(
    joinName(namespace, metadata.name),
    { metadata, location },
    await convertVariants(spec, clusterSelector, location.at('spec'), { ...surroundings, namespace }),
    maxConcurrency === undefined ? undefined : [{ name: 'all', maxConcurrency }],
  );
}

/** Converts a ClusterPromotion. A trigger's delay becomes the stage's soak, and `manual` the next stage's approval. */
export async function convertPromotion(location: FieldLocation, surroundings: Surroundings): Promise<Resource[]> {
  const valid = location.read(promotionDocument, location.document.value);
  if (!valid) return [];
  const { metadata, spec } = valid;
  const selectors = spec.stages.map((each, index) =>
    selectorOf(each.clusterSelector, location.at('spec', 'stages', index, 'clusterSelector')),
  );
  const stages = spec.stages.map(({ name, trigger: { auto, manual } = {} }, index): StageSpec => {
    const at = location.at('spec', 'stages', index, 'trigger', manual ? 'manual' : 'auto');
    const isLast = index === spec.stages.length - 1;
    if (manual && isLast) at.note('NothingToApprove', 'Left out, since no stage follows.');
    else if (manual?.approved)
      at.at('approved').note('ApprovalNotKept', 'Left out. Each revision is approved with sluice approve.');
    return {
      name,
      // The Addon selects no cluster outside the stages, so the last stage catches exactly its own clusters.
      selector: isLast ? undefined : selectors[index],
      soak: convertDuration((auto ?? manual)?.delay, at.at('delay')),
      maxConcurrency: concurrencyOf(spec.profileSpec),
      approval: spec.stages[index - 1]?.trigger?.manual ? true : undefined,
      allowEmpty: selectors[index] === noCluster || undefined,
    };
  });
  const content = await convertVariants(
    spec.profileSpec,
    unionOfSelectors(selectors),
    location.at('spec', 'profileSpec'),
    surroundings,
  );
  return addonOf(joinName(metadata.name), { metadata, location }, content, stages);
}
