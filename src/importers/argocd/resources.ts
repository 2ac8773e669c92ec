// Converts each Application and ApplicationSet, and those that they declare in turn.
import type { ParsedDocument } from '../../load/documents.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { digestOfJson, sameJson } from '../../model/values/digest.ts';
import { groupBy } from '../../model/values/maps.ts';
import { convertApplication } from './application.ts';
import { convertApplicationSet, type GeneratedApplication } from './application-set.ts';
import { meets } from './clusters/conditions.ts';
import { ClusterGroup } from './clusters/group.ts';
import { Field, type Remark } from './field.ts';
import { type ApplicationSet, application, applicationSet } from './schema.ts';
import { titleOf } from './sources/objects.ts';
import type { Surroundings } from './surroundings.ts';

/** An Application or ApplicationSet, and what became of it. */
export interface ConvertedResource {
  readonly document: ParsedDocument;
  /** The root of the document, which collects `remarks`. */
  readonly field: Field;
  readonly remarks: readonly Remark[];
  readonly applications: readonly GeneratedApplication[];
  readonly set?: ApplicationSet;
  /** The resources that it declares for the Argo CD that is being converted. */
  readonly children: readonly ParsedDocument[];
}

export const kindOf = ({ value }: ParsedDocument): unknown => Object(value).kind;

/** Applications are unique by their namespace and name, but most files leave the namespace to kubectl. */
export function identityOf(document: ParsedDocument): string {
  const { namespace } = Object(Object(document.value).metadata);
  return [titleOf(document), /^(argo-?cd|openshift-gitops)$/.test(namespace) ? undefined : namespace].join();
}

async function convertPlain(value: unknown, surroundings: Surroundings, field: Field): Promise<GeneratedApplication[]> {
  const read = field.read(application, value);
  const cluster = surroundings.clusters.find(read.spec.destination, field.at('spec', 'destination'));
  const converted = await convertApplication(read, surroundings, field.for(ClusterGroup.only(cluster)));
  return [{ ...converted, origin: [read.metadata.namespace, read.metadata.name].join('/') }];
}

async function convertResource(document: ParsedDocument, surroundings: Surroundings): Promise<ConvertedResource> {
  const remarks: Remark[] = [];
  const field = new Field(ClusterGroup.everyCluster(surroundings.clusters.known), [], remarks);
  const value = structuredClone(document.value);
  const [{ set, applications = [] } = {}] = await field.forEachPart(async (root) => {
    if (kindOf(document) === 'Application') return { applications: await convertPlain(value, surroundings, root) };
    const set = root.read(applicationSet, value);
    return { set, applications: await convertApplicationSet(set, surroundings, root.at('spec')) };
  });
  const isLocal = ({ group }: GeneratedApplication): boolean => meets(surroundings.clusters.local, group.conditions);
  const children = applications.filter(isLocal).flatMap((each) => each.children);
  if (applications.some((each) => each.children.length > 0 && !(isLocal(each) && each.group.known.length === 1)))
    await field.forEachPart((root) =>
      root.refuse(
        "declares Applications for an Argo CD in another cluster; import those by themselves, with --in-cluster and that cluster's name",
      ),
    );
  return { document, field, remarks, applications, set, children };
}

export const isApplicationOrSet = (document: ParsedDocument): boolean =>
  ['Application', 'ApplicationSet'].includes(String(kindOf(document)));

/** Apps of apps are seldom three deep. This ends a chain in which each declares a new one. */
const maxDepth = 20;

/**
 * Converts the resources among `given`, and all that those declare. One that a parent declares replaces the one of its
 * name in the files, since the parent may have patched it. Returns every document that counts, and the conversions.
 */
export async function convertWithChildren(given: readonly ParsedDocument[], surroundings: Surroundings) {
  const cache = new Map<string, ConvertedResource>();
  let documents = distinct(given);
  for (let depth = 0; ; depth++) {
    const converted: ConvertedResource[] = [];
    for (const document of documents.filter(isApplicationOrSet)) {
      const key = digestOfJson(document.value);
      const result = cache.get(key) ?? (await convertResource(document, surroundings));
      cache.set(key, result);
      converted.push(result);
    }
    const children = converted.flatMap((each) => each.children);
    const declared = new Set(children.map(identityOf));
    const next = distinct([...given.filter((each) => !declared.has(identityOf(each))), ...children]);
    if (sameJson(digestsOf(next), digestsOf(documents))) return { documents, converted };
    if (depth === maxDepth)
      throw new InvalidInput(`the Applications declare others more than ${maxDepth} levels deep, or in a circle`);
    documents = next;
  }
}

const digestsOf = (documents: readonly ParsedDocument[]): string[] =>
  documents.map(({ value }) => digestOfJson(value)).sort();

const distinct = (documents: readonly ParsedDocument[]): ParsedDocument[] =>
  [...groupBy(documents, ({ value }) => digestOfJson(value)).values()].map(([first]) => first);
