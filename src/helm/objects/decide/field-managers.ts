import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import { isMapping, mergeMappings } from '../../../model/values/merge.ts';
import { adoptedAnnotation, manifestManager } from '../spec/marks.ts';

/**
 * A set of fields as `managedFields` has it: `f:NAME` is a field, `k:JSON` an item by its keys, and `v:JSON` a member
 * of a set.
 */
export interface FieldSet {
  [member: string]: FieldSet;
}

export interface ManagedFields {
  readonly manager?: string;
  readonly operation?: string;
  readonly subresource?: string;
  readonly apiVersion?: string;
  readonly fieldsV1?: FieldSet;
}

/** A field manager, with what it has set at and below one place in an object. */
export interface FieldOwner {
  readonly manager: string;
  readonly applies: boolean;
  /** This manager wrote what is declared. */
  readonly isWriter: boolean;
  readonly fields: FieldSet;
  /** The members that lead from the manager's whole set to `fields`. */
  readonly at: readonly string[];

  /** The manager has set something above this place as one value. */
  readonly ownsWhole?: boolean;
}

export const managedFieldsOf = ({ metadata }: KubeObject): ManagedFields[] =>
  Array.isArray(metadata.managedFields) ? metadata.managedFields : [];

/** A program that embeds helm, as Flux's helm-controller does, is recognized by having set helm's annotation. */
const embedsHelm = ({ manager = '', fieldsV1 }: ManagedFields): boolean =>
  fieldsV1?.['f:metadata']?.['f:annotations']?.['f:meta.helm.sh/release-name'] !== undefined && !isHandTool(manager);

/** Returns the name under which another program's helm has applied the object server side. */
export const embeddedApplierOf = (live: KubeObject): string | undefined =>
  managedFieldsOf(live).find((entry) => entry.operation === 'Apply' && embedsHelm(entry))?.manager;

/** Returns `managedFields` with all that `from` has applied recorded as applied by `to`. */
export function withApplierRenamed(live: KubeObject, from: string, to: string): ManagedFields[] {
  const isMerged = ({ manager, operation, subresource }: ManagedFields): boolean =>
    (manager === from || manager === to) && operation === 'Apply' && !subresource;
  const [entries, merged] = [managedFieldsOf(live), managedFieldsOf(live).filter(isMerged)];
  const fieldsV1 = mergeMappings(merged.map((entry) => entry.fieldsV1)) as FieldSet;
  return [...entries.filter((entry) => !isMerged(entry)), { ...merged[0], manager: to, fieldsV1 }];
}

/** Returns an object's field managers. An adopted release may have been written by a program that embeds helm. */
export const fieldOwnersOf = (live: KubeObject, writer: string): FieldOwner[] =>
  managedFieldsOf(live).map((entry) => {
    const { manager = '', operation, fieldsV1: fields = {} } = entry;
    const isWriter = manager === writer || (writer === 'helm' && embedsHelm(entry));
    return { manager, applies: operation === 'Apply', isWriter, fields, at: [] };
  });

/**
 * Returns the managers of one key. Owning a mapping without any of its keys looks the same as owning it whole, unless
 * someone else owns a key.
 */
export function ownersBelow(owners: readonly FieldOwner[], key: string): FieldOwner[] {
  if (owners.every(({ fields }) => Object.keys(fields).length === 0))
    return owners.map((owner) => ({ ...owner, ownsWhole: true }));
  return owners.flatMap((owner) => within(owner, `f:${key}`));
}

function within(owner: FieldOwner, member: string): FieldOwner[] {
  const fields = owner.fields[member];
  return fields ? [{ ...owner, fields, at: [...owner.at, member] }] : [];
}

const itemsOf = ({ fields }: FieldOwner): [key: unknown, member: string][] =>
  Object.keys(fields).flatMap((member) => (/^[kv]:/.test(member) ? [[JSON.parse(member.slice(2)), member]] : []));

export const ownersOfItem = (owners: readonly FieldOwner[], isIt: (key: unknown) => boolean): FieldOwner[] =>
  owners.flatMap((owner) => itemsOf(owner).flatMap(([key, member]) => (isIt(key) ? within(owner, member) : [])));

/** Returns the keys that tell the items of a list apart, or undefined for a list that is set as one value. */
export function keyNamesOf(owners: readonly FieldOwner[]): string[] | undefined {
  const [first] = owners.flatMap(itemsOf);
  return first && (isMapping(first[0]) ? Object.keys(first[0]) : []);
}

/**
 * Returns whether `other` has the keys of `item`, which may leave some to defaults. A set has no keys but the whole
 * value.
 */
export const isSameItem = (keys: readonly string[], item: unknown, other: unknown): boolean =>
  isMapping(item) ? keys.every((key) => item[key] == null || item[key] === Object(other)[key]) : item === other;

/** Returns `managedFields` with the updates of `manager` recorded as applies, or undefined if it has made no update. */
export function withUpdatesAsApplied(live: KubeObject, manager: string): ManagedFields[] | undefined {
  const isOwn = (entry: ManagedFields): boolean => entry.manager === manager && !entry.subresource;
  const entries = structuredClone(managedFieldsOf(live));
  const update = entries.find((entry) => isOwn(entry) && entry.operation === 'Update');
  if (!update) return undefined;
  const fieldsV1 = mergeMappings(entries.filter(isOwn).map((entry) => entry.fieldsV1)) as FieldSet;
  // No revision declares this mark, so the next apply would remove it.
  delete fieldsV1['f:metadata']?.['f:annotations']?.[`f:${adoptedAnnotation}`];
  return [...entries.filter((entry) => !isOwn(entry)), { ...update, operation: 'Apply', fieldsV1 }];
}

/**
 * Returns `managedFields` with the fields of these owners given to `manager` alone, so that its next apply removes
 * them.
 */
export function withFieldsReassigned(live: KubeObject, from: readonly FieldOwner[], manager: string): ManagedFields[] {
  const entries = structuredClone(managedFieldsOf(live));
  const found = entries.find((each) => each.manager === manager && each.operation === 'Apply' && !each.subresource);
  const own = found ?? {
    manager,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: {},
  };
  for (const { manager: editor, at, fields } of from) {
    const [parents, member = ''] = [at.slice(0, -1), at.at(-1)];
    for (const { fieldsV1 } of entries.filter((each) => each.manager === editor))
      delete parents.reduce<FieldSet | undefined>((set, each) => set?.[each], fieldsV1)?.[member];
    let set: FieldSet = own.fieldsV1 ?? {};
    for (const each of parents) set = set[each] ??= {};
    set[member] = { ...set[member], ...fields };
  }
  return found ? entries : [...entries, own];
}

/** This name stands for an autoscaler that the cluster has not recorded as a manager. */
export const autoscalerManager = 'unrecorded autoscaler';

export const isHandTool = (manager: string): boolean => /^(kubectl|k9s|helm$)/.test(manager);

/**
 * Returns whether a manager is one through which objects were deployed before. Sveltos's manager is named after a
 * content type.
 */
export const isFormerWriter = (manager = ''): boolean =>
  isHandTool(manager) ||
  manager === manifestManager ||
  /^(argocd|(kustomize|helm)-controller$|application\/apply-patch)/.test(manager);

/** Returns the field managers that an object keeps when it is adopted. */
export const managersAfterAdoption = (live: KubeObject): ManagedFields[] =>
  managedFieldsOf(live).filter((each) => each.subresource === 'status' || !isFormerWriter(each.manager));

/**
 * Returns an entry that gives `manager` what has been applied to the object as a whole, so that its next apply removes
 * a field that it does not declare. An edit by hand, such as a restart's annotation, is not among that.
 */
export function inheritedFields(live: KubeObject, manager: string): ManagedFields[] {
  const isDeclaration = (each: ManagedFields): boolean =>
    !each.subresource &&
    (each.manager === manager
      ? each.operation === 'Apply'
      : /^(argocd|kubectl$|kubectl-(client-side-apply|create|replace)$)/.test(each.manager ?? ''));
  const entries = managedFieldsOf(live).filter(isDeclaration);
  const fieldsV1 = mergeMappings(entries.map((each) => each.fieldsV1)) as FieldSet;
  return entries.slice(0, 1).map((first) => ({ ...first, manager, operation: 'Apply', fieldsV1 }));
}

export const isByHand = ({ manager, isWriter }: FieldOwner): boolean => !isWriter && isHandTool(manager);

/**
 * Unlike `kubectl create` and `apply`, these managers own only what a person has changed, and none of the server's
 * defaults.
 */
export const isEditor = ({ manager }: FieldOwner): boolean => /^kubectl-(edit|patch|set)$/.test(manager);

/**
 * Whether a field is this manager's to set. The server does not say who is a controller, so a controller is taken to be
 * a program which applies server side, Kubernetes itself, or one that scales, injects a CA bundle, arms its own webhook
 * as istiod does, or fills in what was declared empty.
 */
export const controlsField = (
  { manager, applies, isWriter }: FieldOwner,
  path: readonly string[],
  isDeclaredEmpty: boolean,
): boolean =>
  !isWriter &&
  !isHandTool(manager) &&
  (applies ||
    isDeclaredEmpty ||
    manager === 'kube-controller-manager' ||
    /^(replicas|caBundle|failurePolicy)$/.test(path.at(-1) ?? ''));
