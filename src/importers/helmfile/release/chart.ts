import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { AuthoredChart } from '../../../helm/release/spec/chart.ts';
import { plainCause } from '../../../system/files/read-text.ts';
import { validName } from '../../output/names.ts';
import type { FieldLocation } from '../../report.ts';
import type { Repository } from '../schema.ts';
import { type DeclaredRelease, type DeclaredRepository, locationOfOption, optionOf } from './declared.ts';

export interface ChartSource {
  readonly fields: Partial<AuthoredChart>;
  /** The contents of the Secret that `fields.credentials` names, as far as the files or the environment have them. */
  readonly login?: Record<string, string>;
}

/** Says where a release's chart comes from. If that cannot be converted, this reports why. */
export async function chartSourceOf(declared: DeclaredRelease, env: NodeJS.ProcessEnv): Promise<ChartSource> {
  const { release, state, folder } = declared;
  const chart = state.chart ?? release.chart;
  const at = declared.location.at('chart');
  const slash = chart.indexOf('/');
  const repository = declared.repositories.findLast(({ name }) => name === chart.slice(0, slash));
  if (chart.startsWith('git::')) return { fields: { git: gitChartOf(chart, at) } };
  if (chart.startsWith('oci://')) return fromRegistry(declared, chart, env);
  if (/::|:\/\//.test(chart))
    return refused(at, 'is a URL that Sluice cannot fetch; name a repository, or keep the chart beside the Addon');
  if (existsSync(resolve(folder, chart))) return localChart(resolve(folder, chart), declared);
  if (!repository?.url)
    return refused(at, 'is neither a local chart nor in one of the repositories; add its repository to this file');
  const url = repository.oci ? `oci://${repository.url.replace(/^oci:\/\//, '')}` : repository.url;
  return fromRepository(declared, { ...repository, url, chartName: chart.slice(slash + 1) }, env);
}

const refused = (at: FieldLocation, message: string): ChartSource => at.refuse(message) ?? { fields: {} };

async function lacksDependencies(folder: string): Promise<boolean> {
  const text = await readFile(join(folder, 'Chart.yaml'), 'utf8').catch(() => '');
  return /^dependencies:(?!\s*\[\])/m.test(text) && !existsSync(join(folder, 'charts'));
}

async function localChart(path: string, { release, location }: DeclaredRelease): Promise<ChartSource> {
  if (!path.endsWith('.tgz') && !existsSync(join(path, 'Chart.yaml')))
    return refused(
      location.at('chart'),
      "is a folder of manifests, of which helmfile makes a chart; give it a Chart.yaml, or list it in an Addon's manifests",
    );
  if (release.version) location.at('version').note('OptionNotNeeded', 'Left out. A local chart has its own version.');
  const unbuilt = 'helmfile fetches its dependencies, and Sluice does not. Run helm dependency build before you apply.';
  if (await lacksDependencies(path)) location.at('chart').warn('DependenciesNotBuilt', unbuilt);
  return { fields: { path } };
}

/** Converts `git::URL@PATH?ref=REF`. */
function gitChartOf(chart: string, at: FieldLocation): AuthoredChart['git'] {
  const url = URL.parse(chart.slice('git::'.length));
  const [repository = '', path] = url?.pathname.split('@') ?? [];
  const ref = url?.searchParams.get('ref') ?? '';
  if (!url || path === undefined) return at.refuse('must have the form git::https://HOST/REPOSITORY@PATH?ref=TAG');
  const isCommit = /^[0-9a-f]{40}$/.test(ref);
  // Only the repository can tell a branch from a tag, so what has no version in it counts as a branch.
  if (!isCommit && !/\d\.\d|^v\d/.test(ref))
    return at.refuse('follows a branch, but a chart in Git needs a tag or a whole commit hash as its ref');
  const isSsh = url.protocol === 'ssh:';
  const name = `${validName(url.hostname)}-git-login`;
  const secretRef = isSsh || url.username ? { name } : undefined;
  const keys = isSsh ? 'identity and known_hosts' : 'username and password';
  if (secretRef) at.warn('SecretToCreate', `Create the Secret ${name}, with the keys ${keys}.`);
  return {
    url: `${url.protocol}//${isSsh && url.username ? `${url.username}@` : ''}${url.host}${repository}`,
    [isCommit ? 'commit' : 'tag']: ref,
    path: path.replaceAll(/^\/|\/$/g, '') || undefined,
    secretRef,
  };
}

/** Converts `oci://HOST/PATH/NAME[:TAG]`. helmfile logs in to a host for all the charts there. */
function fromRegistry(declared: DeclaredRelease, chart: string, env: NodeJS.ProcessEnv): Promise<ChartSource> {
  const [, url = '', chartName = '', tag] = /^(.*)\/([^/:]*)(?::(.*))?$/.exec(chart) ?? [];
  const hostOf = (address = ''): string | undefined => address.replace(/^oci:\/\//, '').split('/')[0];
  const host = hostOf(url) ?? '';
  const repository = declared.repositories.findLast((each) => each.oci && hostOf(each.url) === host);
  return fromRepository(declared, { name: host, location: declared.location, ...repository, url, chartName, tag }, env);
}

interface ChartInRepository extends DeclaredRepository {
  readonly url: string;
  readonly chartName: string;
  readonly tag?: string;
}

const unsupportedOfRepository = {
  certFile: 'log in with a username and a password',
  keyFile: 'log in with a username and a password',
  registryConfig: 'give the username and the password',
  managed: "give the registry's url, with oci: true",
  passCredentials: "Sluice sends credentials only to the repository's own host",
  skipTLSVerify: "give the repository's certificate authority as caFile",
} as const;

async function fromRepository(declared: DeclaredRelease, chart: ChartInRepository, env: NodeJS.ProcessEnv) {
  const at = chart.location;
  for (const [field, instead] of Object.entries(unsupportedOfRepository))
    if (chart[field as keyof Repository]) at.at(field).refuse(`is not supported; ${instead}`);
  const url = /^(https?|oci):\/\//.test(chart.url) ? URL.parse(chart.url) : undefined;
  if (!url)
    return refused(
      at.at('url'),
      'needs a plugin of helm; Sluice reads https:// and oci:// repositories, and Git with chart: git::URL@PATH?ref=TAG',
    );
  const login = await loginOf({ ...chart, ...userInfoOf(url) }, env);
  const name = `${validName(chart.name)}-login`;
  const isUnknown = Object.values(login).some((text) => text.includes('ref+')) || !login.username !== !login.password;
  if (isUnknown) at.warn('SecretToCreate', `Create the Secret ${name}, with the keys username and password.`);
  const hasLogin = Object.keys(login).length > 0;
  const isPlain = url.protocol === 'oci:' && (chart.plainHttp || optionOf(declared, 'plainHttp'));
  const fields = {
    repositoryURL: chart.url.replace(/\/\/[^/]*@/, '//').replace(/\/+$/, ''),
    chartName: chart.chartName,
    chartVersion: versionOf(declared, chart),
    credentials: hasLogin ? { secretRef: { name } } : undefined,
    plainHTTP: isPlain || undefined,
    verify: verifyOf(declared, chart),
  };
  return { fields, login: hasLogin && !isUnknown ? login : undefined };
}

const userInfoOf = ({ username, password }: URL) =>
  username ? { username: decodeURIComponent(username), password: decodeURIComponent(password) } : {};

/** Where a repository has no username or password, helmfile reads NAME_USERNAME and NAME_PASSWORD. */
async function loginOf(repository: DeclaredRepository, env: NodeJS.ProcessEnv) {
  const { name, username, password, caFile } = repository;
  const prefix = name.toUpperCase().replaceAll('-', '_');
  const refuse = (error: unknown) => repository.location.at('caFile').refuse(`cannot be read: ${plainCause(error)}`);
  const entries = Object.entries({
    username: username ?? env[`${prefix}_USERNAME`],
    password: password ?? env[`${prefix}_PASSWORD`],
    'ca.crt': caFile && (await readFile(caFile, 'utf8').catch(refuse)),
  });
  return Object.fromEntries(entries.flatMap(([key, text]): [string, string][] => (text ? [[key, text]] : [])));
}

function versionOf(declared: DeclaredRelease, { chartName, tag }: ChartInRepository): string | undefined {
  const version = declared.release.version ?? tag;
  const at = declared.location.at('version');
  if (`${chartName}${tag}${version}`.includes('@sha256'))
    return at.refuse('a digest is not supported; name the version alone, which Sluice fetches once and stores');
  if (version) return version;
  at.warn(
    'VersionNotPinned',
    'Sluice takes the newest version at the first apply, and keeps it. Pin the installed one.',
  );
  return optionOf(declared, 'devel') ? '>0.0.0-0' : '*';
}

function verifyOf(declared: DeclaredRelease, repository: DeclaredRepository): AuthoredChart['verify'] {
  if (!(declared.release.verify ?? (repository.verify || optionOf(declared, 'verify')))) return undefined;
  const name = `${validName(repository.name)}-signers`;
  const at = repository.verify ? repository.location.at('verify') : undefined;
  const message = `Create the Secret ${name}, with what gpg --export --armor prints for the keyring under keyring.asc.`;
  (at ?? locationOfOption(declared, 'verify')).warn('SecretToCreate', message);
  return { provenance: { secretRef: { name } } };
}
