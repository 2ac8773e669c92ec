import type { AuthoredManifestEntry } from '../../../changes/addon/spec/manifest-source.ts';
import type { Manifest } from '../../../helm/objects/spec/manifest.ts';
import type { ParsedDocument } from '../../../load/documents.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { hasMarkers } from '../clusters/lookup.ts';
import { toPlaceholders } from '../clusters/placeholders.ts';
import type { Field } from '../field.ts';
import type { SourceContext } from './context.ts';
import type { ObjectSet } from './directory.ts';
import {
  annotationOf,
  checkHook,
  checkSyncAnnotations,
  hookAnnotation,
  InstallsArgoCD,
  isArgoCDItself,
  isForArgoCD,
  isSkipped,
  titleOf,
} from './objects.ts';

/** The common kinds that have no namespace. Sluice ignores the namespace of any other such kind. */
const isClusterScoped = (kind: string): boolean =>
  /^(Cluster\w+|Namespace|Node|PersistentVolume|CustomResourceDefinition|APIService|CSIDriver|(Storage|Priority|Ingress|Runtime|Gateway|VolumeSnapshot)Class|\w+WebhookConfiguration)$/.test(
    kind,
  );

function lacksNamespace({ value }: ParsedDocument): boolean {
  const { kind, metadata } = Object(value);
  return !metadata?.namespace && !isClusterScoped(kind);
}

/** The objects of one source, and the field that names it. */
export interface ManifestSource {
  readonly objects: ObjectSet;
  readonly field: Field;
}

const isHook = (document: ParsedDocument): boolean =>
  annotationOf(document, hookAnnotation) !== undefined ||
  /install|upgrade|delete/.test(annotationOf(document, 'helm.sh/hook')?.replace('crd-install', '') ?? '');

/**
 * Converts the objects of an Application's directory and Kustomize sources. It refers to a folder or file if Sluice
 * would apply the same from it, and copies the objects otherwise.
 */
export function convertManifests(
  sources: readonly ManifestSource[],
  namespace: () => string,
  context: Pick<SourceContext, 'children' | 'clusters' | 'includesArgoCD'>,
): AuthoredManifestEntry[] {
  const all = sources.flatMap(({ objects }) => objects.documents);
  if (!context.includesArgoCD && all.some(isArgoCDItself)) throw new InstallsArgoCD();
  context.children.push(...all.filter(isForArgoCD));
  const keyOf = (document: ParsedDocument): string => {
    const { apiVersion, metadata } = Object(document.value);
    return [
      String(apiVersion).replace(/\/?[^/]*$/, ''),
      titleOf(document),
      lacksNamespace(document) ? namespace() : metadata?.namespace,
    ].join();
  };
  // Of two objects with one name, Argo CD applies the later.
  const applied = new Set(
    [
      ...groupBy(
        all.filter((each) => !isForArgoCD(each) && !isSkipped(each)),
        keyOf,
      ).values(),
    ].map((same) => same.at(-1)),
  );
  const isAsWritten = (document: ParsedDocument): boolean =>
    applied.has(document) && !hasMarkers(document.value) && !JSON.stringify(document.value).includes('${{');

  const entriesOf = ({ documents, path, parts }: ObjectSet, field: Field): AuthoredManifestEntry[] => {
    if (path && documents.length > 0 && documents.every(isAsWritten)) {
      const defaultNamespace = documents.some(lacksNamespace) ? namespace() : 'default';
      return [defaultNamespace === 'default' ? { path } : { path, namespace: defaultNamespace }];
    }
    if (parts) return parts.flatMap((part) => entriesOf(part, field));
    return documents
      .filter((each) => applied.has(each))
      .map((document) => {
        field.warn(
          'FilesCopied',
          'Objects are copied into the Addon, since Sluice would not apply the same from the files. Edit them there from now on.',
        );
        const object: Manifest = Object(document.value);
        const given = Object.fromEntries(Object.entries(object.metadata ?? {}).filter(([, value]) => value !== null));
        const metadata = {
          ...given,
          ...(lacksNamespace(document) && { namespace: namespace() }),
        } as Manifest['metadata'];
        return { inline: toPlaceholders({ ...object, metadata }, context.clusters, field) };
      });
  };
  return sources.flatMap(({ objects, field }) => {
    const own = objects.documents.filter((each) => applied.has(each));
    for (const hook of own.filter(isHook)) checkHook(hook, field);
    checkSyncAnnotations(own, field);
    return entriesOf(objects, field);
  });
}
