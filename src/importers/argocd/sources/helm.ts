import type { AuthoredChart } from '../../../helm/release/spec/chart.ts';
import { isRange } from '../../../helm/release/spec/follow.ts';
import { unlessEmpty } from '../../../model/values/maps.ts';
import type { Field } from '../field.ts';
import { refuseMissingCheckout } from '../repository/checkouts.ts';
import type { SourceContext, SourceFolder } from './context.ts';
import { inspectChart, warnOfAnnotations } from './local-chart.ts';
import { InstallsArgoCD } from './objects.ts';
import { valuesOf } from './values.ts';

function loginFor(url: string, { logins, secrets }: SourceContext, field: Field): { name: string } | undefined {
  const secret = logins.secretFor(url, field);
  if (secret) secrets.push(secret);
  return secret && { name: secret.name };
}

/** A `repoURL` without a scheme is an OCI registry. One that starts with `oci://` ends in the chart's name. */
function chartInRepository(context: SourceContext, field: Field): Partial<AuthoredChart> {
  const { source } = context;
  const url = field.at('repoURL').evaluated(source.repoURL).replace(/\/+$/, '');
  const chart = field.at('chart').evaluated(source.chart);
  const [, registry, artifact] = /^(oci:\/\/.+)\/([^/]+)$/.exec(url) ?? [];
  const chartName = chart || artifact;
  const chartVersion = field.at('targetRevision').evaluated(source.targetRevision);
  if (chartName === 'argo-cd' && !context.includesArgoCD) throw new InstallsArgoCD();
  if (!chartVersion || chartVersion.startsWith('sha256:'))
    return field.at('targetRevision').refuse("must be the chart's version, or a range");
  const secretRef = loginFor(url, context, field.at('repoURL'));
  return {
    repositoryURL: artifact === chartName ? registry : url.includes('://') ? url : `oci://${url}`,
    chartName,
    chartVersion,
    // Argo CD takes the newest version of a range whenever it looks.
    follow: isRange(chartVersion) ? {} : undefined,
    credentials: secretRef && { secretRef },
  };
}

/** Sluice takes a chart from another Git repository only at a tag or a commit. */
function chartInGit(context: SourceContext, field: Field): Partial<AuthoredChart> {
  const { repoURL: url, targetRevision: revision = '', path } = field.evaluated({ ...context.source, helm: undefined });
  const commit = /^[0-9a-f]{40}$/.exec(revision)?.[0];
  const tag = /^(?:refs\/tags\/(.+)|([-\w/]*?v?\d+\.\d+\.\d+[-+.\w]*))$/.exec(revision)?.slice(1).find(Boolean);
  if (!commit && !tag) refuseMissingCheckout({ repoURL: url, revision }, field.at('repoURL'));
  return {
    git: {
      url,
      tag,
      commit,
      path: path === '.' ? undefined : path,
      secretRef: loginFor(url, context, field.at('repoURL')),
    },
  };
}

function checkSettings({ source, application }: SourceContext, field: Field): void {
  const helm = source.helm ?? {};
  for (const key of (['kubeVersion', 'apiVersions'] as const).filter((each) => helm[each]?.length))
    field
      .at(key)
      .refuse('is not supported, since Sluice renders for each cluster as it is; remove it if that gives the same');
  if (helm.namespace && !field.equals(helm.namespace, application.spec.destination.namespace || helm.namespace))
    field
      .at('namespace')
      .refuse("differs from the destination's namespace, and a release has only one; make them equal");
  for (const key of (['version', 'skipTests'] as const).filter((each) => helm[each]))
    field.at(key).note('OptionNotNeeded', 'This has no use in Sluice.');
  if (helm.passCredentials)
    field
      .at('passCredentials')
      .warn('CredentialsNotImported', "Sluice sends a login only to the repository's own host.");
  if (/argocd\.argoproj\.io\W+(hook|sync-wave)/.test(JSON.stringify(helm))) warnOfAnnotations(field);
}

/** Converts a Helm source. `local` is its folder if it is checked out. A chart of only Applications gives nothing. */
export async function convertChart(
  local: SourceFolder | undefined,
  namespace: () => string,
  context: SourceContext,
  field: Field,
): Promise<AuthoredChart | undefined> {
  const { source, application } = context;
  const { helm = {} } = source;
  const isInRepository = source.chart || source.repoURL.startsWith('oci://');
  const origin = local
    ? { path: local.folder }
    : isInRepository
      ? chartInRepository(context, field)
      : chartInGit(context, field);
  const release = {
    releaseName: field.at('helm', 'releaseName').evaluated(helm.releaseName || application.metadata.name),
    releaseNamespace: field.evaluated(helm.namespace) || namespace(),
  };
  const adjustments = local ? await inspectChart(local, release, context, field) : {};
  if (!adjustments) return undefined;
  checkSettings(context, field.at('helm'));
  const options = {
    ...(helm.skipCrds && { skipCRDs: true }),
    ...(helm.skipSchemaValidation && { skipSchemaValidation: true }),
    ...(application.spec.syncPolicy?.syncOptions?.includes('Validate=false') && { disableOpenAPIValidation: true }),
  };
  return {
    ...release,
    ...origin,
    ...adjustments,
    options: unlessEmpty(options),
    ...(await valuesOf(local, context, field.at('helm'))),
  };
}
