import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import type { ChangeId } from '../../../model/resources/change.ts';
import type { ReleaseName } from '../../spec/release-name.ts';

/**
 * Names the change that applied an object outside any release. A change's name has at most 53 characters, and so is a
 * valid value.
 */
export const appliedByLabel = 'sluice.dev/addon';
export const digestAnnotation = 'sluice.dev/digest';
/**
 * Marks an object that was there before Sluice. The annotation stays when the object passes from one change to another.
 */
export const adoptedAnnotation = 'sluice.dev/adopted';

/** Names the release that applied a CRD from its chart's crds/, as `namespace/name`. */
export const definedByAnnotation = 'sluice.dev/release';

/** Holds the digest of what was applied, on a CRD from a chart's crds/. */
export const definitionDigestAnnotation = 'sluice.dev/crd-digest';

/** The field manager of manifests. CRDs from crds/ have another, so that neither removes the other's fields. */
export const manifestManager = 'sluice-addon';

const helmLabel = 'app.kubernetes.io/managed-by';
const releaseName = 'meta.helm.sh/release-name';
const releaseNamespace = 'meta.helm.sh/release-namespace';

export type MetadataPatch = Record<'labels' | 'annotations', Record<string, string | null>>;

/** Returns the marks that helm puts on the objects of a release, and requires of one that exists already. */
export const releaseMarks = ({ name, namespace }: ReleaseName): MetadataPatch => ({
  labels: { [helmLabel]: 'Helm' },
  annotations: { [releaseName]: name, [releaseNamespace]: namespace },
});

/** The merge patch that removes helm's marks. */
export const noReleaseMarks: MetadataPatch = {
  labels: { [helmLabel]: null },
  annotations: { [releaseName]: null, [releaseNamespace]: null },
};

/** Another tool's claim to an object, and the labels and annotations that make it. */
export interface ForeignOwner {
  readonly tool: 'Flux' | 'Argo CD' | 'Sveltos';
  readonly kind: string;
  readonly name: string;
  readonly labels: readonly string[];
  readonly annotations: readonly string[];
  /** The object also has `instanceLabel`, which must stay, so letting go also takes `releasedAnnotation`. */
  readonly needsReleasedMark?: boolean;
}

/** Who owns an object, according to its labels and annotations. */
export interface OwnerMarks {
  /** The value of `appliedByLabel`. */
  readonly appliedBy?: string;
  readonly digest?: string;
  readonly release?: ReleaseName;
  readonly isAdopted: boolean;
  readonly foreign?: ForeignOwner;
  /** The marks of `foreign` come only from Sluice's own write, as when a rollback restores a revision of Flux's. */
  readonly isForeignOutdated?: boolean;
  /** Argo CD has written the object. The cluster still knows that after Argo CD's marks have been removed. */
  readonly isFromArgo?: boolean;
}

export function ownerMarksOf({ metadata }: KubeObject): OwnerMarks {
  const { labels = {}, annotations = {} } = metadata;
  const appliedBy = labels[appliedByLabel];
  const [name, namespace] = [annotations[releaseName], annotations[releaseNamespace]];
  const foreign = byFlux(metadata) ?? byArgo(metadata) ?? bySveltos(metadata);
  return {
    appliedBy,
    digest: annotations[digestAnnotation],
    release: appliedBy === undefined && name && namespace ? { name, namespace } : undefined,
    isAdopted: annotations[adoptedAnnotation] === 'true',
    foreign,
    isForeignOutdated: foreign && isWrittenBySluice(foreign, metadata),
    isFromArgo: isWrittenByArgo(metadata) || undefined,
  };
}

type Metadata = KubeObject['metadata'];

function isWrittenBySluice({ labels, annotations }: ForeignOwner, { managedFields }: Metadata): boolean {
  const writers = (Array.isArray(managedFields) ? managedFields : []).filter(({ fieldsV1 }) => {
    const { 'f:labels': ownLabels = {}, 'f:annotations': ownAnnotations = {} } = fieldsV1?.['f:metadata'] ?? {};
    return labels.some((key) => ownLabels[`f:${key}`]) || annotations.some((key) => ownAnnotations[`f:${key}`]);
  });
  return writers.length > 0 && writers.every(({ manager }) => manager === 'helm' || manager === manifestManager);
}

export const isFluxLabel = (key: string): boolean => /^(helm|kustomize)\.toolkit\.fluxcd\.io\/name(space)?$/.test(key);

function byFlux({ labels = {} }: Metadata): ForeignOwner | undefined {
  const [group, kind] = labels['helm.toolkit.fluxcd.io/name']
    ? ['helm', 'HelmRelease']
    : ['kustomize', 'Kustomization'];
  const [name, namespace] = ['name', 'namespace'].map((key) => labels[`${group}.toolkit.fluxcd.io/${key}`]);
  if (!name) return undefined;
  return {
    tool: 'Flux',
    kind,
    name: [namespace, name].filter(Boolean).join('/'),
    labels: Object.keys(labels).filter(isFluxLabel),
    annotations: [],
  };
}

const trackingId = 'argocd.argoproj.io/tracking-id';
export const argoAnnotations: readonly string[] = [trackingId, 'argocd.argoproj.io/installation-id'];
export const argoLabel = 'argocd.argoproj.io/instance';

/** Before version 3, Argo CD by default tracks an object by writing the Application's name into this common label. */
export const instanceLabel = 'app.kubernetes.io/instance';

/** Says that `instanceLabel` is no claim of Argo CD's. The label itself must stay, since others select by it. */
export const releasedAnnotation = 'sluice.dev/released';

export const lastAppliedAnnotation = 'kubectl.kubernetes.io/last-applied-configuration';

export const isArgoManager = (manager = ''): boolean => manager.startsWith('argocd');

const isWrittenByArgo = ({ managedFields }: Metadata): boolean =>
  Array.isArray(managedFields) && managedFields.some(({ manager }) => isArgoManager(manager));

function byArgo(metadata: Metadata): ForeignOwner | undefined {
  const { labels = {}, annotations = {} } = metadata;
  // Most charts set the common label too, so it counts only on what Argo CD has written and has not tracked otherwise.
  const mayBeLabelled =
    isWrittenByArgo(metadata) &&
    !annotations[releaseName] &&
    !annotations[releasedAnnotation] &&
    !annotations[lastAppliedAnnotation]?.includes(trackingId);
  const instance = mayBeLabelled ? labels[instanceLabel] : undefined;
  const name = annotations[trackingId]?.split(':')[0] || labels[argoLabel] || instance;
  if (!name) return undefined;
  return {
    tool: 'Argo CD',
    kind: 'Application',
    name,
    labels: [argoLabel].filter((key) => labels[key]),
    annotations: argoAnnotations.filter((key) => annotations[key]),
    needsReleasedMark: instance !== undefined || undefined,
  };
}

function bySveltos({ labels = {}, annotations = {} }: Metadata): ForeignOwner | undefined {
  const keysIn = (tags: object): string[] =>
    Object.keys(tags).filter((key) => /^projectsveltos\.io\/(owner|reference)-/.test(key));
  if (keysIn({ ...labels, ...annotations }).length === 0) return undefined;
  const kind = annotations['projectsveltos.io/owner-kind'] ?? 'profile';
  const name = annotations['projectsveltos.io/owner-name'] ?? 'that deploys it';
  return { tool: 'Sveltos', kind, name, labels: keysIn(labels), annotations: keysIn(annotations) };
}

/**
 * Marks an object that came out of a Secret. The Secret's version in the value keeps the object's digest from revealing
 * its contents.
 */
export const sourceAnnotation = 'sluice.dev/from-secret';

/** Returns the value of `appliedByLabel` for a change: its name without the kind. */
export const appliedByValueOf = (change: ChangeId): string => change.slice(change.indexOf('/') + 1);
