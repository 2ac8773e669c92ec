// Works out what a tool such as Argo CD last declared for an object, from what the cluster has recorded of that write.
import { isMapping, type Mapping, mergeMappings } from '../../../model/values/merge.ts';
import { parseManifest, type RenderedObject } from '../../manifest.ts';
import { type FieldSet, isFormerWriter, isSameItem, managedFieldsOf } from '../../objects/decide/field-managers.ts';
import { asDeclared } from '../../objects/diff/live.ts';
import {
  argoAnnotations,
  argoLabel,
  isArgoManager,
  isFluxLabel,
  lastAppliedAnnotation,
} from '../../objects/spec/marks.ts';

/** Returns the parts of `value` that are in a set of `managedFields`. */
function partsIn(fields: FieldSet, value: unknown): unknown {
  const members = Object.keys(fields).filter((member) => member !== '.');
  if (members.length === 0) return value;
  if (Array.isArray(value)) {
    const keys = members.map((member) => ({ member, key: JSON.parse(member.slice(2)) }));
    return value.flatMap((item) => {
      const found = keys.find(({ key }) => isSameItem(Object.keys(Object(key)), key, item));
      return found ? [partsIn(fields[found.member] ?? {}, item)] : [];
    });
  }
  const entries = Object.entries(Object(value)).flatMap(([key, part]) => {
    const below = fields[`f:${key}`];
    return below ? [[key, partsIn(below, part)]] : [];
  });
  return Object.fromEntries(entries);
}

function lastDeclared(live: RenderedObject): Mapping {
  const writers = managedFieldsOf(live).filter(({ manager, subresource }) => !subresource && isFormerWriter(manager));
  const applied = writers.filter(({ manager, operation }) => isArgoManager(manager) && operation === 'Apply');
  const [clientSide] = parseManifest(live.metadata.annotations?.[lastAppliedAnnotation] ?? '');
  if (applied.length === 0 && clientSide) return { ...clientSide };
  // An update owns the server's defaults too. Declaring those does no harm.
  const fields = mergeMappings((applied.length > 0 ? applied : writers).map(({ fieldsV1 }) => fieldsV1));
  // What was written under a Secret's stringData is stored under data.
  const data = fields['f:stringData'] ? { 'f:data': fields['f:stringData'] } : undefined;
  return Object(partsIn(mergeMappings([fields, data]) as FieldSet, live));
}

const isTrackingMark = (key: string): boolean => isFluxLabel(key) || key === argoLabel || argoAnnotations.includes(key);

function withoutTracking(marks: unknown): Record<string, string> {
  const entries = Object.entries(isMapping(marks) ? marks : {}).filter(([key]) => !isTrackingMark(key));
  return Object.fromEntries(entries.map(([key, value]) => [key, String(value)]));
}

/** Returns the manifest from which an object was last written, without the marks by which its tool tracked it. */
export function declarationOf(live: RenderedObject): RenderedObject {
  const declared = lastDeclared(live);
  const { labels, annotations } = Object(declared.metadata);
  const { name, namespace } = live.metadata;
  const metadata = { name, namespace, labels: withoutTracking(labels), annotations: withoutTracking(annotations) };
  return asDeclared({ apiVersion: live.apiVersion, kind: live.kind, ...declared, metadata });
}
