import type { AuthoredAddonSpec } from '../../changes/addon/spec/schema.ts';
import { type Selector, selectsEverything } from '../../model/expressions/selector.ts';
import { convertedAnnotation } from '../../model/resources/change.ts';
import { apiVersion, newResource, type Resource } from '../../model/resources/resource.ts';
import { type StageSpec, sequenceType } from '../../model/resources/sequence.ts';
import type { Place } from '../report.ts';
import { anyOf, noCluster } from '../selectors.ts';
import { concurrencyOf, convertContent } from './content.ts';
import { durationOf, metadataOf, nameOf, namespaceLabel } from './naming.ts';
import type { Alongside } from './references.ts';
import { type LabelSelector, type Metadata, profile, promotion } from './schema.ts';

function selectorOf(given: LabelSelector | undefined, place: Place): Selector {
  if (given && !selectsEverything(given)) return given;
  place.warn('EmptySelector', 'An empty selector matches no cluster in Sveltos, and so becomes cel: "false".');
  return noCluster;
}

/** With stages, a Sequence of its own comes first. */
function addonOf(
  name: string,
  { metadata, place }: { metadata: Metadata; place: Place },
  spec: AuthoredAddonSpec,
  stages?: StageSpec[],
): Resource[] {
  const sequence = stages && newResource(sequenceType, { name: nameOf(name, 'stages') }, { stages });
  const own = metadataOf(name, metadata, place);
  const origin = [Object(place.entry.value).kind, metadata.name].join('/');
  const addon = {
    apiVersion,
    kind: 'Addon',
    metadata: { ...own, annotations: { ...own.annotations, [convertedAnnotation]: origin } },
    spec: { ...spec, sequence: sequence?.metadata.name },
  };
  return sequence ? [sequence, addon] : [addon];
}

/** A ClusterProfile, or a Profile, which is its twin for the clusters of one namespace. */
export function convertProfile(place: Place, alongside: Alongside): Resource[] {
  const document = place.read(profile, place.entry.value);
  if (!document) return [];
  const { kind, metadata, spec } = document;
  const namespace = kind === 'Profile' ? metadata.namespace : undefined;
  if (kind === 'Profile' && !namespace)
    return (
      place.at('metadata', 'namespace').refuse('is required, since it says which clusters a Profile can reach') ?? []
    );
  let clusterSelector = selectorOf(spec.clusterSelector, place.at('spec', 'clusterSelector'));
  if (namespace) {
    clusterSelector = {
      ...clusterSelector,
      matchLabels: { ...clusterSelector.matchLabels, [namespaceLabel]: namespace },
    };
    const message = `It selects only clusters with the label ${namespaceLabel}=${namespace}, which imported ones have.`;
    place.at('metadata', 'namespace').note('NamespaceAsLabel', message);
  }
  const maxConcurrency = concurrencyOf(spec);
  return addonOf(
    nameOf(namespace, metadata.name),
    { metadata, place },
    { clusterSelector, ...convertContent(spec, place.at('spec'), { alongside, namespace }) },
    maxConcurrency === undefined ? undefined : [{ name: 'all', maxConcurrency }],
  );
}

/** A stage's trigger says when the next one may open: its delay is a soak, and `manual` the next stage's approval. */
export function convertPromotion(place: Place, alongside: Alongside): Resource[] {
  const document = place.read(promotion, place.entry.value);
  if (!document) return [];
  const { metadata, spec } = document;
  const selectors = spec.stages.map((each, index) =>
    selectorOf(each.clusterSelector, place.at('spec', 'stages', index, 'clusterSelector')),
  );
  const stages = spec.stages.map(({ name, trigger: { auto, manual } = {} }, index): StageSpec => {
    const at = place.at('spec', 'stages', index, 'trigger', manual ? 'manual' : 'auto');
    const isLast = index === spec.stages.length - 1;
    if (manual && isLast) at.note('NothingToApprove', 'Left out, since no stage follows.');
    else if (manual?.approved)
      at.at('approved').note('ApprovalNotKept', 'Left out. Each revision is approved with sluice approve.');
    return {
      name,
      // The Addon selects no cluster outside the stages, so the rest are exactly those of the last.
      selector: isLast ? undefined : selectors[index],
      soak: durationOf((auto ?? manual)?.delay, at.at('delay')),
      maxConcurrency: concurrencyOf(spec.profileSpec),
      approval: spec.stages[index - 1]?.trigger?.manual ? true : undefined,
      allowEmpty: selectors[index] === noCluster || undefined,
    };
  });
  const content = convertContent(spec.profileSpec, place.at('spec', 'profileSpec'), { alongside });
  return addonOf(nameOf(metadata.name), { metadata, place }, { clusterSelector: anyOf(selectors), ...content }, stages);
}
