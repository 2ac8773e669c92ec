import type { ParsedDocument } from '../../../load/documents.ts';
import type { Secret } from '../../../model/resources/secret.ts';
import type { Field } from '../field.ts';
import type { Application, Source } from '../schema.ts';
import type { Surroundings } from '../surroundings.ts';

/** One source of an Application, with what its conversion needs. */
export interface SourceContext extends Surroundings {
  readonly application: Application;
  readonly source: Source;
  /** Collects the Applications and ApplicationSets that the source declares. */
  readonly children: ParsedDocument[];
  /** Collects the Secrets that the source's chart refers to. */
  readonly secrets: Secret[];
}

/** A source's folder in a checkout. Both paths are absolute. */
export interface SourceFolder {
  readonly root: string;
  readonly folder: string;
}

export const sourcesOf = ({ spec }: Application): Source[] =>
  spec.sources?.length ? spec.sources : spec.source ? [spec.source] : [];

/** Fills in `$ARGOCD_APP_NAME` and the like. As in Argo CD, any other variable is empty, and `$$` gives `$`. */
export function withBuildVariables(text: string, { application, source }: SourceContext, field: Field): string {
  const variables = new Map([
    ['$', '$'],
    ['ARGOCD_APP_NAME', application.metadata.name],
    ['ARGOCD_APP_NAMESPACE', application.spec.destination.namespace],
    ['ARGOCD_APP_PROJECT_NAME', application.spec.project],
    ['ARGOCD_APP_SOURCE_REPO_URL', source.repoURL],
    ['ARGOCD_APP_SOURCE_PATH', source.path],
    ['ARGOCD_APP_SOURCE_TARGET_REVISION', source.targetRevision],
  ]);
  return text.replaceAll(/\$(?:\{([^}]*)\}|([*#$@!?\d-]|\w+))/g, (whole, braced?: string, bare?: string) => {
    const name = field.evaluated(braced ?? bare ?? '');
    if (name.startsWith('ARGOCD_APP_REVISION') || name.startsWith('KUBE_'))
      field.refuse(`reads ${whole}, which Sluice does not have; write the value itself`);
    return variables.get(name) ?? '';
  });
}
