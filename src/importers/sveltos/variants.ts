// Converts a profile once for each case that its templates tell apart, and makes overrides of the differences.
import type { AuthoredAddonSpec } from '../../changes/addon/spec/schema.ts';
import type { Selector } from '../../model/expressions/selector.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import { type NonEmpty, unlessEmpty } from '../../model/values/maps.ts';
import { mergeCharts } from '../output/merge-charts.ts';
import { mergeManifests } from '../output/merge-manifests.ts';
import { type FieldLocation, ImportReport } from '../report.ts';
import { intersectionOfSelectors, unionOfSelectors } from '../selectors.ts';
import { type Content, convertContent } from './content.ts';
import { NothingForClusters, type ProfileContext, Resolver } from './resolver.ts';
import type { ProfileContent } from './schema.ts';
import { Assumptions, Undecided } from './template/assumptions.ts';

/** Each condition on another label doubles the cases. This is twice the clusters of the largest fleet. */
const maxCases = 20_000;

interface Variant {
  readonly selector: Selector;
  readonly spec: Content;
}

function merged(variants: NonEmpty<Variant>): Content {
  const [first, ...others] = variants;
  if (others.length === 0) return first.spec;
  const partsOf = <Part>(partOf: (spec: Content) => Part) => {
    const selected = ({ selector, spec }: Variant) => ({ selector, part: partOf(spec) });
    return [selected(first), ...others.map(selected)] as const;
  };
  const exclusions = variants.flatMap(({ spec }) => spec.driftExclusions ?? []);
  return {
    ...first.spec,
    helmCharts: first.spec.helmCharts?.map((chart, index) =>
      mergeCharts(partsOf(({ helmCharts }) => helmCharts?.[index] ?? chart)),
    ),
    manifests: unlessEmpty(mergeManifests(partsOf(({ manifests = [] }) => manifests))),
    driftExclusions: unlessEmpty([...new Map(exclusions.map((each) => [canonicalJson(each), each])).values()]),
    takeOwnership: variants.some(({ spec }) => spec.takeOwnership) || undefined,
  };
}

async function convertCases(content: ProfileContent, location: FieldLocation, context: ProfileContext) {
  const variants: Variant[] = [];
  const lacking: NothingForClusters[] = [];
  const cases = [new Assumptions()];
  for (const assumptions of cases) {
    if (cases.length > maxCases)
      return location.refuse(`its templates tell more than ${maxCases} cases apart; split the profile`);
    // A case that cannot be finished must leave nothing in the report.
    const report = new ImportReport();
    const at = report.in(location.document).at(...location.path);
    const resources = (content.templateResourceRefs ?? []).map((each, index) => ({
      ...each,
      location: at.at('templateResourceRefs', index),
    }));
    try {
      const spec = await convertContent(content, at, new Resolver(context, assumptions, resources));
      variants.push({ selector: assumptions.selector, spec });
      location.adopt(report);
    } catch (error) {
      if (error instanceof Undecided) cases.push(...assumptions.cases(error));
      else if (error instanceof NothingForClusters) lacking.push(error);
      else throw error;
    }
  }
  return { variants, lacking };
}

/** Converts what a profile delivers to the clusters of `selector`. If that fails, this reports why. */
export async function convertVariants(
  content: ProfileContent,
  selector: Selector,
  location: FieldLocation,
  context: ProfileContext,
): Promise<AuthoredAddonSpec> {
  const { variants: [first, ...others] = [], lacking: [lack] = [] } =
    (await convertCases(content, location, context)) ?? {};
  const at = lack && location.in(lack.location.document).at(...lack.location.path);
  if (!first) return at?.refuse(lack?.message ?? '') ?? { clusterSelector: selector };
  const variants: NonEmpty<Variant> = [first, ...others];
  at?.warn(
    'ClustersNarrowed',
    'The Addon selects only the clusters for which this is in the files. Sveltos fails on the others.',
  );
  const served = at && unionOfSelectors(variants.map((each) => each.selector));
  return { clusterSelector: served ? intersectionOfSelectors([selector, served]) : selector, ...merged(variants) };
}
