// What Argo CD makes of the objects that a source gives, other than applying them.
import type { ParsedDocument } from '../../../load/documents.ts';
import { secretTypeOf } from '../clusters/secrets.ts';
import type { Field } from '../field.ts';

export const hookAnnotation = 'argocd.argoproj.io/hook';
export const waveAnnotation = 'argocd.argoproj.io/sync-wave';

export const annotationOf = ({ value }: ParsedDocument, key: string): string | undefined =>
  Object(value).metadata?.annotations?.[key]?.toString();

export function titleOf({ value }: Pick<ParsedDocument, 'value'>): string {
  const { kind, metadata } = Object(value);
  return `${kind}/${metadata?.name ?? metadata?.generateName}`;
}

/** Returns whether an object is an instruction to Argo CD, which the importer converts and Sluice must not apply. */
export function isForArgoCD(document: ParsedDocument): boolean {
  const { apiVersion, kind } = Object(document.value);
  const isOwnKind =
    /^argoproj\.io\//.test(apiVersion) && ['Application', 'ApplicationSet', 'AppProject'].includes(kind);
  return isOwnKind || ['cluster', 'repository', 'repo-creds'].includes(String(secretTypeOf(document)));
}

export const isArgoCDItself = ({ value }: ParsedDocument): boolean =>
  /^(StatefulSet|Deployment)\/.*argocd-application-controller$/.test(titleOf({ value }));

/** Ends the conversion of an Application that installs Argo CD, which is then left out without a problem. */
export class InstallsArgoCD {}

/** Argo CD applies no object with the hook `Skip`, and runs no Helm test or rollback hook. */
export function isSkipped(document: ParsedDocument): boolean {
  const [own, ofHelm] = [annotationOf(document, hookAnnotation), annotationOf(document, 'helm.sh/hook')];
  return own === undefined ? ofHelm !== undefined && !/install|upgrade|delete/.test(ofHelm) : own.trim() === 'Skip';
}

/**
 * Checks a hook that Sluice would apply like any object. That comes close only for a `Sync` hook, and would be harmful
 * for one that is meant to run first, or after a failure or a deletion.
 */
export function checkHook(document: ParsedDocument, field: Field): void {
  if (annotationOf(document, hookAnnotation)?.trim() !== 'Sync' || !Object(document.value).metadata.name)
    field.refuse(
      `has the hook ${titleOf(document)} in ${document.file}; make it a Helm hook in a chart, or a gate if it checks the result`,
    );
  field.warn(
    'WavesNotKept',
    'A Sync hook becomes an ordinary object. A Job runs once, and needs a new name to run again.',
  );
}

/** Warns of the annotations that tell Argo CD when and how to apply an object. */
export function checkSyncAnnotations(documents: readonly ParsedDocument[], field: Field): void {
  if (new Set(documents.map((each) => Number(annotationOf(each, waveAnnotation) ?? 0))).size > 1)
    field.warn(
      'WavesNotKept',
      'Sluice orders objects by their kinds, and not by sync waves. If one must be healthy before another, give each an Addon, with dependsOn.',
    );
  const options = documents.flatMap((each) => annotationOf(each, 'argocd.argoproj.io/sync-options') ?? []).join();
  if (/\b(Prune|Delete)=(false|confirm)/.test(options))
    field.warn(
      'DeletionDiffers',
      'Sluice does not read Prune=false or Delete=false on an object. It keeps only what holds data, or all with onWithdraw: Leave.',
    );
  if (/\b(Replace|Force)=true/.test(options))
    field.warn(
      'SyncDiffers',
      'Sluice does not read Replace=true or Force=true on an object. To change an immutable field, rename the object.',
    );
}
