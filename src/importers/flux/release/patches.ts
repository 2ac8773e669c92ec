// What a HelmRelease does to the objects that its chart renders.
import type { PatchSpec } from '../../../helm/release/spec/patches.ts';
import { parseAllYaml, toYaml, YamlError } from '../../../yaml/index.ts';
import type { FieldLocation } from '../../report.ts';
import { hasMarkers, type Markers } from '../build/markers.ts';
import type { WithSpec } from '../objects.ts';
import type { HelmReleaseSpec } from '../schema/helm-release.ts';

type PostRenderer = NonNullable<NonNullable<HelmReleaseSpec['postRenderers']>[number]['kustomize']>;

/** Returns a renderer's patches in the order in which Kustomize applies them. */
const patchesOfRenderer = ({
  patchesStrategicMerge = [],
  patches = [],
  patchesJson6902 = [],
}: PostRenderer): PatchSpec[] => [
  ...patchesStrategicMerge.map((patch) => ({ patch: toYaml(patch) })),
  ...patches,
  ...patchesJson6902.map(({ target, patch }) => ({ target, patch: toYaml(patch) })),
];

/** A patch keeps its text and comments, unless it needs placeholders or their escape. */
function withPlaceholders({ target, patch }: PatchSpec, at: FieldLocation, markers: Markers): PatchSpec | undefined {
  const known = markers.withDefaults({ target }, at);
  if (!known || !(hasMarkers(patch) || patch.includes('${{'))) return known && { ...known, patch };
  try {
    const documents = markers.withPlaceholders(parseAllYaml(patch), at);
    return documents && { ...known, patch: documents.map(toYaml).join('---\n') };
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    return at.refuse(`has a patch that is no valid YAML: ${error.reason}`);
  }
}

export function patchesOf({ spec, at }: WithSpec<HelmReleaseSpec>, markers: Markers): PatchSpec[] | undefined {
  const patches = (spec.postRenderers ?? []).flatMap(({ kustomize = {} }, position) => {
    const rendererAt = at.at('postRenderers', position, 'kustomize');
    if (kustomize.images?.length)
      return rendererAt
        .at('images')
        .refuse("is not supported; set the image in the chart's values, or patch its container");
    return patchesOfRenderer(kustomize).map((patch) => withPlaceholders(patch, rendererAt, markers));
  });
  if (Object.values(spec.commonMetadata ?? {}).some((each) => Object.keys(each).length > 0)) {
    const patch = { target: { kind: '.*' }, patch: toYaml({ metadata: spec.commonMetadata }) };
    patches.push(withPlaceholders(patch, at.at('commonMetadata'), markers));
  }
  if (patches.length > 0 && spec.postRenderStrategy !== 'nohooks')
    at.at(spec.postRenderers ? 'postRenderers' : 'commonMetadata').warn(
      'FluxBehaviourDiffers',
      "Sluice does not patch a chart's hooks. Flux does, from version 2.8.",
    );
  return patches.every((each) => each !== undefined) ? patches : undefined;
}
