import type { ParsedDocument } from '../../load/documents.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { resourceName } from '../../model/resources/resource.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import { groupBy } from '../../model/values/maps.ts';
import type { Converted } from '../converted.ts';
import type { ConvertContext } from '../file-importer.ts';
import { type FieldLocation, ImportReport } from '../report.ts';
import { Assembly } from './addons/assemble.ts';
import { environmentsOf } from './addons/environments.ts';
import { nameVariable, serverVariable } from './clusters/lookup.ts';
import { ClusterRegistry } from './clusters/registry.ts';
import { clusterResource, readClusterSecrets, secretTypeOf } from './clusters/secrets.ts';
import { readDocuments } from './documents.ts';
import { Checkouts } from './repository/checkouts.ts';
import { RepositoryLogins } from './repository/logins.ts';
import { type ConvertedResource, convertWithChildren, identityOf, kindOf } from './resources.ts';
import { annotationOf, waveAnnotation } from './sources/objects.ts';

export interface ArgoCDOptions {
  readonly checkout?: readonly string[];
  readonly inCluster?: string;
  readonly keepAnnotation?: readonly string[];
  readonly includeArgocd?: boolean;
}

const isSecret = (document: ParsedDocument): boolean => kindOf(document) === 'Secret';

async function readSecrets(
  documents: readonly ParsedDocument[],
  report: ImportReport,
  { inCluster, keepAnnotation = [] }: ArgoCDOptions,
) {
  const locations = documents.filter(isSecret).map((each) => report.in(each));
  const isCluster = ({ document }: FieldLocation): boolean => secretTypeOf(document) === 'cluster';
  const secrets = await readClusterSecrets(locations.filter(isCluster), keepAnnotation);
  const clusters = new ClusterRegistry(
    secrets.map(({ cluster }) => cluster),
    inCluster,
  );
  return { secrets, clusters, logins: new RepositoryLogins(locations.filter((each) => !isCluster(each))) };
}

/** An Application may declare Secrets of clusters or repositories. Then all is converted again, with those known. */
async function convertAll(context: ConvertContext, options: ArgoCDOptions) {
  const { files, env, signal } = context;
  const checkouts = await Checkouts.find(options.checkout ?? [], context);
  const given = await readDocuments(context);
  const convertWith = async (known: readonly ParsedDocument[]) => {
    const { clusters, logins } = await readSecrets(known, new ImportReport(), options);
    const includesArgoCD = options.includeArgocd ?? false;
    return convertWithChildren(given, { tree: files.tree, env, signal, clusters, logins, checkouts, includesArgoCD });
  };
  const first = await convertWith(given);
  return first.documents.some((each) => isSecret(each) && !given.includes(each)) ? convertWith(first.documents) : first;
}

/** Leaves out what an ApplicationSet among the files has generated, and each resource whose name another has too. */
function withoutDuplicates(converted: readonly ConvertedResource[], report: ImportReport): ConvertedResource[] {
  const sets = new Set(
    converted.flatMap(({ set, applications }) => (set && applications.length > 0 ? set.metadata.name : [])),
  );
  const own = converted.filter(({ document }) => {
    const owners = [Object(document.value).metadata?.ownerReferences ?? []].flat();
    const isGenerated = owners.some((owner) => owner?.kind === 'ApplicationSet' && sets.has(owner.name));
    if (isGenerated) report.in(document).note('NothingToDeliver', 'Left out, since its ApplicationSet is converted.');
    return !isGenerated;
  });
  return [...groupBy(own, ({ document }) => identityOf(document)).values()].flatMap((same) => {
    if (same.length === 1) return same;
    for (const [index, { document }] of same.entries())
      report
        .in(document)
        .refuse(
          `is declared differently in ${same.at(index - 1)?.document.file}; if each is for an Argo CD of its own, import them one by one, with --in-cluster`,
        );
    return [];
  });
}

/** A template often has a gap, such as no image for an old Kubernetes. That is no problem if no cluster is in it. */
function reportRemarks({ document, remarks, applications }: ConvertedResource, report: ImportReport): void {
  for (const [remark] of groupBy(remarks, canonicalJson).values()) {
    const location = report.in(document).at(...remark.path);
    if (remark.level !== 'Problem') location.note(remark.code, remark.message, remark.level);
    else if (remark.isGap && applications.length > 0)
      location.warn(
        'ClustersLeftOut',
        `The Addon does not select the clusters for which Argo CD fails too, because this ${remark.message}.`,
      );
    else location.refuse(remark.message);
  }
}

/** These fields of an AppProject decide when and what Argo CD may sync. */
const projectRules = {
  syncWindows: 'write a MaintenancePolicy',
  signatureKeys: 'set verify on the Source that reads the repository',
  sourceIntegrity: 'set verify on the Source that reads the repository',
  destinationServiceAccounts: "limit the permissions of Sluice's credential in the cluster",
};

function reportProject(location: FieldLocation): void {
  const { spec } = Object(location.document.value);
  location.note(
    'RestrictionNotKept',
    'Left out. Sluice has roles of its own, and no lists of allowed sources, destinations or kinds.',
  );
  for (const [key, advice] of Object.entries(projectRules))
    if (Object.keys(spec?.[key] ?? {}).length > 0) location.at('spec', key).refuse(`is not converted; ${advice}`);
}

/** Only the waves of plain Applications under one parent become dependencies. */
function reportWaves(converted: readonly ConvertedResource[], report: ImportReport): void {
  const children = new Set(converted.flatMap((each) => each.children.map(identityOf)));
  for (const { document, set, applications } of converted) {
    const isKept =
      !set && children.has(identityOf(document)) && applications.every(({ children }) => children.length === 0);
    if (!Number(annotationOf(document, waveAnnotation))) continue;
    const at = report.in(document).at('metadata', 'annotations', waveAnnotation);
    if (isKept) at.note('WaveAsDependency', 'An Addon waits until those of the wave before it are healthy.');
    else at.warn('WavesNotKept', 'Left out. To keep the order, set dependsOn.');
  }
}

export async function convertArgoCD(context: ConvertContext, options: ArgoCDOptions): Promise<Converted> {
  const { report } = context;
  const [badName] = resourceName.optional().safeParse(options.inCluster).error?.issues ?? [];
  if (badName) throw new InvalidInput(`--in-cluster ${badName.message}`);
  const { documents, converted: all } = await convertAll(context, options);
  const { secrets, clusters } = await readSecrets(documents, report, options);
  const converted = withoutDuplicates(all, report);

  const assembly = new Assembly(report);
  for (const each of converted) if (each.set) await assembly.addSet(each, each.set);
  assembly.addApplications(
    converted.filter(({ set }) => !set),
    converted,
  );
  for (const each of converted) reportRemarks(each, report);
  for (const project of documents.filter((each) => kindOf(each) === 'AppProject')) reportProject(report.in(project));
  reportWaves(converted, report);

  const applications = converted.flatMap((each) => each.applications).filter(({ spec }) => spec);
  const text = JSON.stringify(assembly.addons.map(({ spec }) => spec));
  const used = { name: text.includes(nameVariable), server: text.includes(serverVariable) };
  const logins = groupBy(
    applications.flatMap((each) => each.secrets),
    ({ name }) => name,
  );
  return {
    addons: assembly.addons,
    resources: [
      ...secrets.map((each) => ({ resource: clusterResource(each, used), location: each.location })),
      ...assembly.sequences,
    ],
    secrets: [...logins.values()].map(([first]) => first),
    environments: environmentsOf(
      clusters.known,
      applications.map(({ group }) => group.conditions),
    ),
  };
}
