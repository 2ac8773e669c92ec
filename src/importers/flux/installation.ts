// Recognizes Flux's own installation, and those of its objects that Sluice has no use for.
import { suggest } from '../../model/reporting/wording.ts';
import { valueAt } from './build/origins.ts';
import { type BuiltObject, fluxKindOf, type ObjectIndex, seenFrom } from './objects.ts';

const ownArtifact =
  /(^|\/)(flux2|flux2-sync|flux-operator|flux-instance|flux-manifests|flux-operator-manifests)(\.git)?$/;

export const partOfFlux = "it is part of Flux's installation; see --include-flux";

export function isFluxInstallation(object: BuiltObject, index: ObjectIndex): boolean {
  const { spec, metadata } = object.value;
  const kind = fluxKindOf(object);
  if (kind !== 'HelmRelease' && kind !== 'Kustomization')
    return metadata.labels?.['app.kubernetes.io/part-of'] === 'flux';
  const reference = valueAt(spec, [kind === 'HelmRelease' ? 'chartRef' : 'sourceRef']);
  const source = index.get(seenFrom(object, Object(reference)));
  const [chart, url] = [valueAt(spec, ['chart', 'spec', 'chart']), valueAt(source?.value, ['spec', 'url'])];
  return ownArtifact.test(String(chart)) || (/fluxcd|controlplane/.test(String(url)) && ownArtifact.test(String(url)));
}

/** Reports a Flux object that becomes no part of an Addon. */
export function reportFluxObject(object: BuiltObject, index: ObjectIndex): void {
  const { location, value } = object;
  if (value.kind === 'HelmRelease' || value.kind === 'Kustomization') return;
  if (/^(source|source\.extensions)\./.test(value.apiVersion)) {
    if (!index.isUsed(object) && value.kind !== 'ArtifactGenerator')
      location.note('FluxObjectLeftOut', 'Left out, since nothing that is converted uses this source.');
  } else if (value.kind === 'Receiver')
    location.note('FluxObjectLeftOut', "Left out. Sluice's Source takes webhooks itself.");
  else if (value.apiVersion.startsWith('notification.'))
    location.warn('FluxFeatureLeftOut', 'Left out. Sluice sends its events through a Notifier.');
  else if (value.apiVersion.startsWith('image.'))
    location.warn('FluxFeatureLeftOut', 'Left out. Sluice updates no images in Git; use a tool such as Renovate.');
  else if (/^(FluxInstance|FluxReport|ResourceSetInputProvider)$/.test(value.kind))
    location.note('FluxObjectLeftOut', 'Left out, since only Flux reads it.');
  else if (ownArtifact.test(value.metadata.name))
    location.note('FluxObjectLeftOut', 'Left out, since it installs Flux.');
  else if (value.kind !== 'ResourceSet')
    location
      .at('kind')
      .refuse(`is no kind that can be converted; ${suggest(value.kind, ['HelmRelease', 'Kustomization'])}`);
  else
    location.refuse(
      'is not converted; for what it generates, import the output of kubectl get helmreleases,helmrepositories,ocirepositories -A -o yaml',
    );
}
