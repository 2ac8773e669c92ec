import type { AuthoredChart } from '../../helm/release/spec/chart.ts';
import type { PatchSpec } from '../../helm/release/spec/patches.ts';
import type { HelmOptions } from '../../helm/spec/options.ts';
import { unlessEmpty } from '../../model/values/maps.ts';
import { isMapping, type Mapping, mergeMappings } from '../../model/values/merge.ts';
import type { FieldLocation } from '../report.ts';
import { chartInFluxSource } from './flux-sources.ts';
import { secretRefsOf } from './references.ts';
import type { ProfileContext, Resolver } from './resolver.ts';
import type { SveltosChart, SveltosHelmOptions } from './schema.ts';

export async function convertChart(
  chart: SveltosChart,
  patches: PatchSpec[],
  location: FieldLocation,
  resolver: Resolver,
): Promise<AuthoredChart> {
  const { repositoryURL, releaseName, releaseNamespace, options = {} } = chart;
  for (const field of ['repositoryURL', 'chartName', 'releaseName', 'releaseNamespace'] as const) {
    if (chart[field]?.includes('{{'))
      location.at(field).refuse('a template is not supported here, since no override changes it; split the profile');
  }
  if (patches.length > 0 && options.postRenderStrategy !== 'nohooks')
    location.warn('ProfileOptionDiffers', "Sveltos also patches the chart's hooks, and Sluice does not.");
  const source = /^(https?|oci):/i.test(repositoryURL)
    ? { ...chartSourceOf(chart), chartVersion: versionOf(chart, location.at('chartVersion'), resolver) }
    : await chartInFluxSource(repositoryURL, location.at('repositoryURL'), resolver);
  return {
    releaseName,
    releaseNamespace,
    ...source,
    ...loginOf(chart, location.at('registryCredentialsConfig'), resolver.context),
    verify: verifyOf(chart, location),
    options: optionsOf(options, location.at('options')),
    patches: unlessEmpty(patches),
    values: chart.values ? valuesIn(chart.values, true, location.at('values'), resolver) : undefined,
    valuesFrom: unlessEmpty(sourcesOf(chart, location, resolver)),
  };
}

/** In `repo/chart`, the prefix is the name that `helm repo add` gave. Only in an OCI registry can it be a path. */
function chartSourceOf({ repositoryURL, repositoryName, chartName = '' }: SveltosChart) {
  const slash = chartName.lastIndexOf('/');
  const [prefix, bare] = [chartName.slice(0, slash), chartName.slice(slash + 1)];
  if (chartName.startsWith('oci://')) return { repositoryURL: prefix, chartName: bare };
  const isPath = repositoryURL.startsWith('oci://') && prefix !== repositoryName;
  return { repositoryURL, chartName: isPath ? chartName : bare };
}

function versionOf({ chartVersion }: SveltosChart, location: FieldLocation, resolver: Resolver): string | undefined {
  const pieces = chartVersion === undefined ? undefined : resolver.pieces(chartVersion, location);
  if (!pieces || pieces.every((piece) => typeof piece === 'string')) return pieces?.join('').trim();
  return location.refuse('a template may only choose between versions with if; an Addon pins a version with overrides');
}

function verifyOf(chart: SveltosChart, location: FieldLocation): AuthoredChart['verify'] {
  const { signatureVerification: signature, provenanceVerification: provenance, repositoryURL } = chart;
  // Sveltos checks a signature only in an OCI registry, and provenance only in a Helm repository.
  const isOci = repositoryURL.startsWith('oci://');
  const unchecked = isOci ? provenance && 'provenanceVerification' : signature && 'signatureVerification';
  if (unchecked)
    location
      .at(unchecked)
      .warn('ProfileOptionDiffers', 'Left out, since it does not apply to this kind of repository.');
  if (isOci && signature) {
    if (!signature.secretRef) return location.at('signatureVerification', 'secretRef').refuse('is required');
    return { cosign: { secretRef: { name: signature.secretRef.name } } };
  }
  if (isOci || !provenance) return undefined;
  const { name } = provenance.keyringSecretRef;
  const message = `Create the Secret ${name}, with what gpg --export --armor prints for keyring.gpg under keyring.asc.`;
  location.at('provenanceVerification').warn('SecretToCreate', message);
  return { provenance: { secretRef: { name } } };
}

function valuesIn(text: string, isTemplate: boolean, location: FieldLocation, resolver: Resolver): Mapping | undefined {
  const layers = resolver.yaml(text, { isTemplate }, location);
  return layers.every(isMapping) ? mergeMappings(layers) : location.refuse('must be a mapping of values');
}

/** Sveltos merges templated sources after the others, so they are sorted last. */
function sourcesOf({ valuesFrom = [] }: SveltosChart, location: FieldLocation, resolver: Resolver) {
  return valuesFrom
    .flatMap((reference, index) => {
      const at = location.at('valuesFrom', index);
      const forEachCluster = resolver.secretForEachCluster(reference, at);
      const found = forEachCluster ?? resolver.find(reference, at);
      return found ? { ...found, optional: (forEachCluster && reference.optional) || undefined } : [];
    })
    .sort((a, b) => Number(a.isTemplate) - Number(b.isTemplate))
    .flatMap(
      (given): NonNullable<AuthoredChart['valuesFrom']> =>
        given.kind === 'Secret'
          ? secretRefsOf(given, given.optional)
          : given.texts.map(({ text, location }) => ({
              values: valuesIn(text, given.isTemplate, location, resolver) ?? {},
            })),
    );
}

function loginOf(
  { registryCredentialsConfig: config = {} }: SveltosChart,
  location: FieldLocation,
  { referable }: ProfileContext,
) {
  const { credentials, ca, plainHTTP } = config;
  const secret = credentials ?? ca;
  if (credentials && ca && credentials.name !== ca.name)
    location.at('ca').refuse('must name the same Secret as credentials; put ca.crt beside username and password');
  const login = credentials && { kind: 'Secret' as const, ...credentials };
  const keys =
    login && referable.has(login) && referable.find(login, location.at('credentials'))?.texts.map(({ key }) => key);
  if (keys && !keys.includes('password'))
    location.at('credentials').refuse('its Secret needs the keys username and password');
  return { credentials: secret && { secretRef: { name: secret.name } }, plainHTTP: plainHTTP || undefined };
}

/** These settings ask for what Sluice does anyway, or change nothing in a cluster. */
const unneededOptions: [path: string[], given: boolean, because: string][] = [
  [['wait'], true, 'Sluice always waits until a release is healthy.'],
  [['waitForJobs'], true, "Sluice always waits for a release's Jobs."],
  [
    ['atomic'],
    true,
    'Sluice rolls a failed upgrade back by default. A failed first install is left in place for inspection.',
  ],
  [['dependencyUpdate'], true, 'A chart from a repository has its dependencies with it.'],
  [['enableClientCache'], true, 'This option changes nothing in the cluster.'],
  [['installOptions', 'replace'], false, 'Sluice installs over a release that was uninstalled.'],
  [['upgradeOptions', 'subNotes'], true, 'Sluice shows no notes.'],
];

function noteDifferences(options: SveltosHelmOptions, location: FieldLocation): void {
  for (const [path, given, because] of unneededOptions) {
    if (path.reduce<unknown>((value, key) => Object(value)[key], options) === given)
      location.at(...path).note('OptionNotNeeded', `Left out. ${because}`);
  }
  if (options.upgradeOptions?.upgradeCRDs === false && !options.skipCRDs)
    location
      .at('upgradeOptions', 'upgradeCRDs')
      .warn('DefinitionsUpgraded', 'Sluice upgrades crds/ unless skipCRDs is set.');
}

function optionsOf(options: SveltosHelmOptions, location: FieldLocation): HelmOptions | undefined {
  const { installOptions: install, upgradeOptions: upgrade, uninstallOptions: uninstall } = options;
  noteDifferences(options, location);
  const operations = ['installOptions', 'upgradeOptions', 'uninstallOptions'] as const;
  const withoutHooks = operations.filter((each) => options.disableHooks || options[each]?.disableHooks);
  for (const each of withoutHooks.length < operations.length ? withoutHooks : [])
    location
      .at(each, 'disableHooks')
      .refuse('is not supported for a single operation; options.disableHooks disables hooks for all operations');
  const converted = {
    createNamespace: install?.createNamespace === false ? false : undefined,
    skipCRDs: options.skipCRDs || undefined,
    skipSchemaValidation: options.skipSchemaValidation || undefined,
    disableOpenAPIValidation: options.disableOpenAPIValidation || undefined,
    disableHooks: withoutHooks.length > 0 || undefined,
    test: options.runTests || undefined,
    force: upgrade?.force || undefined,
    labels: options.labels,
    description: options.description,
    maxHistory: upgrade?.maxHistory,
    keepHistory: uninstall?.keepHistory || undefined,
    deletionPropagation: uninstall?.deletionPropagation,
  };
  return Object.values(converted).some((value) => value !== undefined) ? converted : undefined;
}

export const takesOwnership = ({ options }: SveltosChart): boolean =>
  Boolean(options?.installOptions?.takeOwnership || options?.upgradeOptions?.takeOwnership);
