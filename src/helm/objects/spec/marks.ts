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
}

/** Who owns an object, according to its labels and annotations. */
export interface OwnerMarks {
  /** The value of `appliedByLabel`. */
  readonly appliedBy?: string;
  readonly digest?: string;
  readonly release?: ReleaseName;
  readonly isAdopted: boolean;
  readonly foreign?: ForeignOwner;
}

export function ownerMarksOf({ metadata }: KubeObject): OwnerMarks {
  const { labels = {}, annotations = {} } = metadata;
  const appliedBy = labels[appliedByLabel];
  const [name, namespace] = [annotations[releaseName], annotations[releaseNamespace]];
  return {
    appliedBy,
    digest: annotations[digestAnnotation],
    release: appliedBy === undefined && name && namespace ? { name, namespace } : undefined,
    isAdopted: annotations[adoptedAnnotation] === 'true',
    foreign: byFlux(metadata) ?? byArgo(metadata) ?? bySveltos(metadata),
  };
}

type Metadata = KubeObject['metadata'];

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

function byArgo({ labels = {}, annotations = {}, managedFields }: Metadata): ForeignOwner | undefined {
  const tracking = 'argocd.argoproj.io/tracking-id';
  // Most charts set the common label too, so it counts only on what Argo CD has written, and then has no release.
  const isWritten = Array.isArray(managedFields) && managedFields.some(({ manager }) => /^argocd/.test(manager));
  const common = isWritten && !annotations[tracking] && !annotations[releaseName] ? ['app.kubernetes.io/instance'] : [];
  const keys = ['argocd.argoproj.io/instance', ...common].filter((key) => labels[key]);
  const name = annotations[tracking]?.split(':')[0] ?? labels[keys[0] ?? ''];
  if (!name) return undefined;
  return {
    tool: 'Argo CD',
    kind: 'Application',
    name,
    labels: keys,
    annotations: annotations[tracking] ? [tracking] : [],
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
