import type { KubeObject } from '../../../kube/objects.ts';
import { isMapping } from '../../../model/merge.ts';

/** As in `managedFields`: `f:NAME` is a field, `k:JSON` an item by its keys, and `v:JSON` a member of a set. */
interface FieldSet {
  readonly [member: string]: FieldSet;
}

export interface ManagedFields {
  readonly manager?: string;
  readonly operation?: string;
  readonly subresource?: string;
  readonly fieldsV1?: FieldSet;
}

/** A field manager, with what it has set at and below one place in an object. */
export interface Owner {
  readonly manager: string;
  readonly applies: boolean;
  /** It wrote what is declared. */
  readonly isWriter: boolean;
  readonly fields: FieldSet;
  /** It has set something above this place as one value. */
  readonly ownsWhole?: boolean;
}

export const managedFieldsOf = ({ metadata }: KubeObject): ManagedFields[] =>
  Array.isArray(metadata.managedFields) ? metadata.managedFields : [];

/** An adopted release was written by whoever embeds helm, who is known by having set helm's annotation. */
export const ownersOf = (live: KubeObject, writer: string): Owner[] =>
  managedFieldsOf(live).map(({ manager = '', operation, fieldsV1: fields = {} }) => {
    const hasMarked = fields['f:metadata']?.['f:annotations']?.['f:meta.helm.sh/release-name'] !== undefined;
    const isWriter = manager === writer || (writer === 'helm' && hasMarked && !isHandTool(manager));
    return { manager, applies: operation === 'Apply', isWriter, fields };
  });

/** Owning a mapping without any of its keys looks the same as owning it whole, unless someone else owns a key. */
export function below(owners: readonly Owner[], key: string): Owner[] {
  if (owners.every(({ fields }) => Object.keys(fields).length === 0))
    return owners.map((owner) => ({ ...owner, ownsWhole: true }));
  return owners.flatMap((owner) => {
    const fields = owner.fields[`f:${key}`];
    return fields ? { ...owner, fields } : [];
  });
}

const itemsOf = ({ fields }: Owner): [unknown, FieldSet][] =>
  Object.entries(fields).flatMap(([member, inner]) =>
    /^[kv]:/.test(member) ? [[JSON.parse(member.slice(2)), inner]] : [],
  );

export const belowItem = (owners: readonly Owner[], isIt: (key: unknown) => boolean): Owner[] =>
  owners.flatMap((owner) => itemsOf(owner).flatMap(([key, fields]) => (isIt(key) ? { ...owner, fields } : [])));

/** What tells the items of a list apart. Undefined for a list that is set as one value. */
export function keyNamesOf(owners: readonly Owner[]): string[] | undefined {
  const [first] = owners.flatMap(itemsOf);
  return first && (isMapping(first[0]) ? Object.keys(first[0]) : []);
}

export const isHandTool = (manager: string): boolean => /^(kubectl|k9s|helm$)/.test(manager);

export const isByHand = ({ manager, isWriter }: Owner): boolean => !isWriter && isHandTool(manager);

/** Unlike `kubectl create` and `apply`, these own only what a person has changed, and none of the server's defaults. */
export const isEditor = ({ manager }: Owner): boolean => /^kubectl-(edit|patch|set)$/.test(manager);

/**
 * Whether a field is this manager's to set. The server does not say who is a controller, so that is a program which
 * applies server side, Kubernetes itself, or one that scales, injects a CA bundle, or fills in what was declared empty.
 */
export const hasSay = (
  { manager, applies, isWriter }: Owner,
  path: readonly string[],
  isDeclaredEmpty: boolean,
): boolean =>
  !isWriter &&
  !isHandTool(manager) &&
  (applies ||
    isDeclaredEmpty ||
    manager === 'kube-controller-manager' ||
    /^(replicas|caBundle)$/.test(path.at(-1) ?? ''));
