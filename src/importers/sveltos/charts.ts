import type { AuthoredChart, HelmOptions } from '../../helm/release/spec/chart.ts';
import { isMapping, type Mapping, mergeMappings } from '../../model/values/merge.ts';
import type { Place } from '../report.ts';
import { type Alongside, documentsIn, secretRefsOf } from './references.ts';
import type { HelmChart, Options } from './schema.ts';

export interface Surroundings {
  readonly alongside: Alongside;
  /** Of a Profile, which refers only to what is in it. */
  readonly namespace?: string;
}

export function convertChart(chart: HelmChart, place: Place, surroundings: Surroundings): AuthoredChart {
  const { releaseName, releaseNamespace, chartVersion } = chart;
  for (const field of ['repositoryURL', 'chartName', 'chartVersion', 'releaseName', 'releaseNamespace'] as const) {
    if (chart[field].includes('{{'))
      place.at(field).refuse('a template is supported only in values; an Addon can pin a version with overrides');
  }
  const valuesFrom = sourcesOf(chart, place, surroundings);
  return {
    releaseName,
    releaseNamespace,
    ...locationOf(chart),
    chartVersion,
    ...loginOf(chart, place.at('registryCredentialsConfig'), surroundings),
    options: optionsOf(chart.options ?? {}, place.at('options')),
    values: chart.values ? valuesIn(chart.values, { isTemplate: true }, place.at('values')) : undefined,
    valuesFrom: valuesFrom.length > 0 ? valuesFrom : undefined,
  };
}

/** `repo/chart` names the repository as `helm repo add` would have. Only a registry has charts below other paths. */
function locationOf({ repositoryURL, repositoryName, chartName }: HelmChart) {
  const slash = chartName.lastIndexOf('/');
  const [prefix, bare] = [chartName.slice(0, slash), chartName.slice(slash + 1)];
  if (chartName.startsWith('oci://')) return { repositoryURL: prefix, chartName: bare };
  const isPath = repositoryURL.startsWith('oci://') && prefix !== repositoryName;
  return { repositoryURL, chartName: isPath ? chartName : bare };
}

function valuesIn(text: string, how: { isTemplate: boolean }, place: Place): Mapping | undefined {
  const layers = documentsIn(text, how, place);
  return layers.every(isMapping) ? mergeMappings(layers) : place.refuse('must be a mapping of values');
}

/** Sveltos merges the sources that are templates last. */
function sourcesOf({ valuesFrom = [] }: HelmChart, place: Place, { alongside, namespace }: Surroundings) {
  return valuesFrom
    .flatMap(
      (each, index) =>
        alongside.find({ ...each, namespace: namespace ?? each.namespace }, place.at('valuesFrom', index)) ?? [],
    )
    .sort((a, b) => Number(a.isTemplate) - Number(b.isTemplate))
    .flatMap(
      (given): NonNullable<AuthoredChart['valuesFrom']> =>
        given.kind === 'Secret'
          ? secretRefsOf(given)
          : given.texts.map(({ text, place }) => ({ values: valuesIn(text, given, place) ?? {} })),
    );
}

function loginOf({ registryCredentialsConfig: config = {} }: HelmChart, place: Place, { alongside }: Surroundings) {
  const { credentials, ca, plainHTTP } = config;
  const secret = credentials ?? ca;
  if (credentials && ca && credentials.name !== ca.name)
    place.at('ca').refuse('must name the same Secret as credentials; put ca.crt beside username and password');
  const login = credentials && { kind: 'Secret' as const, ...credentials };
  const keys =
    login && alongside.has(login) && alongside.find(login, place.at('credentials'))?.texts.map(({ key }) => key);
  if (keys && !keys.includes('password'))
    place.at('credentials').refuse('its Secret needs the keys username and password');
  return { credentials: secret && { secretRef: { name: secret.name } }, plainHTTP: plainHTTP || undefined };
}

/** Settings that ask for what Sluice does anyway, or that change nothing in a cluster. */
const moot: [path: string[], given: boolean, because: string][] = [
  [['wait'], true, 'Sluice always waits until a release is healthy.'],
  [['waitForJobs'], true, "Sluice always waits for a release's Jobs."],
  [['atomic'], true, 'Sluice rolls a failed upgrade back by default. A failed first install stays, to be looked at.'],
  [['dependencyUpdate'], true, 'A chart from a repository has its dependencies with it.'],
  [['enableClientCache'], true, 'It changes nothing in the cluster.'],
  [['installOptions', 'replace'], false, 'Sluice installs over a release that was uninstalled.'],
  [['upgradeOptions', 'subNotes'], true, 'Sluice shows no notes.'],
];

function noteDifferences(options: Options, place: Place): void {
  for (const [path, given, because] of moot) {
    if (path.reduce<unknown>((value, key) => Object(value)[key], options) === given)
      place.at(...path).note('OptionNotNeeded', `Left out. ${because}`);
  }
  if (options.upgradeOptions?.upgradeCRDs === false && !options.skipCRDs)
    place
      .at('upgradeOptions', 'upgradeCRDs')
      .warn('DefinitionsUpgraded', 'Sluice upgrades crds/ unless skipCRDs is set.');
}

function optionsOf(options: Options, place: Place): HelmOptions | undefined {
  const { installOptions: install, upgradeOptions: upgrade, uninstallOptions: uninstall } = options;
  noteDifferences(options, place);
  const operations = ['installOptions', 'upgradeOptions', 'uninstallOptions'] as const;
  const withoutHooks = operations.filter((each) => options.disableHooks || options[each]?.disableHooks);
  for (const each of withoutHooks.length < operations.length ? withoutHooks : [])
    place.at(each, 'disableHooks').refuse('is not supported for one operation alone; options.disableHooks is for all');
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

export const takesOwnership = ({ options }: HelmChart): boolean =>
  Boolean(options?.installOptions?.takeOwnership || options?.upgradeOptions?.takeOwnership);
