import { addonClaimsOf, releaseClaim } from '../../changes/addon/spec/claims.ts';
import { addonType } from '../../changes/addon/spec/schema.ts';
import { repositoryURL } from '../../helm/release/spec/chart.ts';
import { parseSelector, selects } from '../../model/expressions/selector.ts';
import type { Code } from '../../model/reporting/codes.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { suggest } from '../../model/reporting/wording.ts';
import { sequenceType } from '../../model/resources/sequence.ts';
import { openConnections } from '../../operations/runtime/connections.ts';
import { type Runtime, readCache } from '../../operations/runtime/runtime.ts';
import { splitContent } from '../../system/files/content-parts.ts';
import { toYaml } from '../../yaml/index.ts';
import { adoptionsOf } from './addons.ts';
import { findReleases } from './releases.ts';

export interface HelmImportOptions {
  /** Selects the clusters to read, in kubectl's syntax. */
  readonly selector?: string;
  /** The namespaces to read. The default is all of them. */
  readonly namespace?: readonly string[];
  /** The repositories that the charts may have come from. */
  readonly repository?: readonly string[];
  readonly sequence?: string;
  /** Whether Secrets are printed too. */
  readonly secrets?: boolean;
}

/** Returns Addons for the releases of the registered clusters that no addon manages yet. Writes nothing. */
export async function importHelm(
  runtime: Runtime,
  options: HelmImportOptions,
): Promise<{ items: object[]; findings: Finding[] }> {
  const { store, scratch, env, signal } = runtime;
  const { namespace: namespaces = [], repository: repositories = [], sequence, secrets: showsSecrets } = options;
  const selector = parseSelector(options.selector ?? '');
  await checkOptions(runtime, options);
  const fleet = (await readCache(runtime, 'none')).clusters.members().sort((a, b) => a.name.localeCompare(b.name));
  const clusters = fleet.filter((each) => selects(selector, each));
  if (clusters.length === 0)
    throw new InvalidInput(
      fleet.length > 0
        ? 'no cluster matches that selector'
        : 'no cluster is registered; see sluice init and sluice cluster register',
    );
  const existing = (await store.list(addonType)).map(({ metadata, spec }) => ({
    ...metadata,
    spec,
    claims: new Set(addonClaimsOf(spec).map(({ what }) => what)),
  }));
  const connections = openConnections(runtime);
  const { installed, content, findings } = await findReleases(
    {
      clusters,
      repositories,
      isWanted: (release, cluster) =>
        (namespaces.length === 0 || namespaces.includes(release.namespace)) &&
        !existing.some(
          ({ spec, claims }) => claims.has(releaseClaim(release)) && selects(spec.clusterSelector, cluster),
        ),
    },
    { connections, scratch, env },
    signal,
  ).finally(() => connections.close());

  const adoptions = adoptionsOf(installed, { fleet, taken: existing.map(({ name }) => name), sequence });
  const secrets = adoptions.map(({ secret }) => secret).filter(({ values }) => Object.keys(values).length > 0);
  const stored = new Set(installed.map(({ origin }) => origin.content));
  const parts = await Promise.all(
    [...content]
      .filter(([digest]) => stored.has(digest))
      .sort(([a], [b]) => a.localeCompare(b))
      .map(([, bytes]) => splitContent(bytes)),
  );
  const note = (severity: Finding['severity'], code: Code, object: string | undefined, message: string) =>
    findings.push({ severity, code, object, message });
  for (const { addon } of adoptions.filter(({ addon }) => addon.spec.helmCharts?.[0]?.content))
    note(
      'Info',
      'ChartStored',
      `Addon/${addon.metadata.name}`,
      'The chart is embedded in the output as Content resources. To refer to a chart repository instead, name it with --repository.',
    );
  for (const { name } of showsSecrets ? [] : secrets)
    note(
      'Warning',
      'SecretLeftOut',
      `Secret/${name}`,
      'This Secret holds Helm values that look secret, so it was not printed. To print it, add --secrets.',
    );
  if (adoptions.length + findings.length === 0)
    note(
      'Info',
      'NothingToImport',
      undefined,
      'Nothing to import: no Helm release was found that is not already managed by an Addon. Argo CD leaves no releases; for those, use sluice import argocd.',
    );
  const secretDocuments = secrets.map(({ name, values }) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name },
    stringData: Object.fromEntries(Object.entries(values).map(([key, part]) => [key, toYaml(part)])),
  }));
  return {
    items: [...adoptions.map(({ addon }) => addon), ...(showsSecrets ? secretDocuments : []), ...parts.flat()],
    findings,
  };
}

async function checkOptions({ store }: Runtime, { repository = [], sequence }: HelmImportOptions): Promise<void> {
  const [problem] = repository.flatMap((url) => repositoryURL.safeParse(url).error?.issues ?? []);
  if (problem) throw new InvalidInput(`--repository ${problem.message}`);
  const known = (await store.list(sequenceType)).map(({ metadata }) => metadata.name);
  if (sequence !== undefined && !known.includes(sequence))
    throw new InvalidInput(`there is no Sequence "${sequence}"; ${suggest(sequence, known, 'apply it first')}`);
}
