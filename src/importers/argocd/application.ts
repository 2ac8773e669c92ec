import type { AuthoredManifestEntry } from '../../changes/addon/spec/manifest-source.ts';
import type { AuthoredChart } from '../../helm/release/spec/chart.ts';
import type { ParsedDocument } from '../../load/documents.ts';
import type { Secret } from '../../model/resources/secret.ts';
import { unlessEmpty } from '../../model/values/maps.ts';
import type { ConvertedAddon } from '../converted.ts';
import type { ClusterGroup } from './clusters/group.ts';
import { toPlaceholders } from './clusters/placeholders.ts';
import type { Field } from './field.ts';
import type { Application } from './schema.ts';
import { sourcesOf } from './sources/context.ts';
import { convertManifests, type ManifestSource } from './sources/manifests.ts';
import { annotationOf, InstallsArgoCD } from './sources/objects.ts';
import { convertSource } from './sources/source.ts';
import type { Surroundings } from './surroundings.ts';
import { convertSyncPolicy } from './sync-policy.ts';

/** What an Application, or the template of an ApplicationSet, gives a group of clusters. */
export interface ConvertedApplication {
  /** Its strings may have markers. */
  readonly application: Application;
  readonly group: ClusterGroup;
  /** Left out if the Application has nothing for Sluice to deliver. */
  readonly spec?: ConvertedAddon['spec'];
  /** The Applications, ApplicationSets and AppProjects among its objects, and Argo CD's Secrets. */
  readonly children: readonly ParsedDocument[];
  readonly secrets: readonly Secret[];
}

export interface ApplicationContext extends Surroundings {
  /** A RollingSync starts the Application's syncs. */
  readonly isRolling?: boolean;
}

/** Returns the destination's namespace. It is asked for only where needed, since it may split the group. */
function namespaceOf({ spec }: Application, field: Field): string {
  const at = field.at('destination', 'namespace');
  const namespace = at.evaluated(spec.destination.namespace);
  if (!namespace) at.warn('NamespaceAssumed', 'The destination has no namespace, so default is taken.');
  return namespace || 'default';
}

/** Argo CD manages a namespace's labels only if it also creates the namespace. */
function managedNamespace(application: Application, { clusters }: Surroundings, field: Field): AuthoredManifestEntry[] {
  const { managedNamespaceMetadata: given, syncOptions } = application.spec.syncPolicy ?? {};
  const at = field.at('syncPolicy', 'managedNamespaceMetadata');
  if (!given) return [];
  if (syncOptions?.includes('CreateNamespace=true')) {
    const metadata = { name: namespaceOf(application, field), ...toPlaceholders(given, clusters, at) };
    return [{ inline: { apiVersion: 'v1', kind: 'Namespace', metadata } }];
  }
  at.note('OptionNotNeeded', 'Left out, since Argo CD ignores it without CreateNamespace=true.');
  return [];
}

async function convertSources(application: Application, surroundings: Surroundings, field: Field) {
  const { spec } = application;
  const context = { ...surroundings, application, children: [] as ParsedDocument[], secrets: [] as Secret[] };
  const namespace = (): string => namespaceOf(application, field);
  const [helmCharts, ofObjects]: [AuthoredChart[], ManifestSource[]] = [[], []];
  if (spec.sourceHydrator) field.at('sourceHydrator').refuse('is not supported; make its drySource the source');
  if (sourcesOf(application).length === 0) field.fail('needs a source');
  for (const [index, source] of sourcesOf(application).entries()) {
    const at = spec.sources?.length ? field.at('sources', index) : field.at('source');
    const { chart, objects } = await convertSource({ ...context, source }, namespace, at);
    if (chart && helmCharts.some(({ releaseName }) => releaseName === chart.releaseName))
      at.refuse(
        'has the release name of an earlier source, and Helm allows it only once; give each its own releaseName',
      );
    if (chart) helmCharts.push(chart);
    if (objects) ofObjects.push({ objects, field: at.at('path') });
  }
  const keepsObjects = ofObjects.some(({ objects }) =>
    objects.documents.some((each) =>
      /\bDelete=(false|confirm)/.test(annotationOf(each, 'argocd.argoproj.io/sync-options') ?? ''),
    ),
  );
  const manifests = convertManifests(ofObjects, namespace, context);
  const declaresNamespace = () =>
    ofObjects.some(({ objects }) =>
      objects.documents.some(
        ({ value }) => Object(value).kind === 'Namespace' && Object(value).metadata?.name === namespace(),
      ),
    );
  if (spec.syncPolicy?.managedNamespaceMetadata && helmCharts.length + manifests.length > 0 && !declaresNamespace())
    manifests.unshift(...managedNamespace(application, surroundings, field));
  return { children: context.children, secrets: context.secrets, helmCharts, manifests, keepsObjects };
}

/** Converts an Application whose destination is the group of `field`. */
export async function convertApplication(
  application: Application,
  context: ApplicationContext,
  field: Field,
): Promise<ConvertedApplication> {
  const { group } = field;
  const at = field.at('spec');
  try {
    const { helmCharts, manifests, keepsObjects, ...found } = await convertSources(application, context, at);
    if (helmCharts.length + manifests.length === 0) {
      if (found.children.length === 0) at.note('NothingToDeliver', 'Left out, since it has no objects.');
      return { application, group, ...found };
    }
    const policy = convertSyncPolicy(application, context.isRolling ?? false, at);
    const spec = {
      helmCharts: unlessEmpty(helmCharts),
      manifests: unlessEmpty(manifests),
      takeOwnership: true,
      ...policy,
    };
    return { application, group, ...found, spec: keepsObjects ? { ...spec, onWithdraw: 'Leave' } : spec };
  } catch (error) {
    if (!(error instanceof InstallsArgoCD)) throw error;
    field.warn('ArgoCDLeftOut', 'Left out, since it installs Argo CD. To convert it too, add --include-argocd.');
    return { application, group, children: [], secrets: [] };
  }
}
