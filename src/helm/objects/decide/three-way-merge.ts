// The three-way merge of a client-side apply. The keys of lists are read from the object's field managers.
import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import { adoptedAnnotation } from '../spec/marks.ts';
import {
  controlsField,
  type FieldOwner,
  fieldOwnersOf,
  isSameItem,
  keyNamesOf,
  ownersBelow,
  ownersOfItem,
} from './field-managers.ts';

/** What the API server found invalid in the result of a server-side apply. */
export interface ValidationFailure {
  readonly message: string;
  /** The invalid fields, such as `spec.ports[0].name`. */
  readonly fields: readonly string[];
}

export interface MergeInput {
  readonly declared: Mapping;
  readonly live: KubeObject;
  /** What the previous revision declared, if it had the object. */
  readonly previous: Mapping | undefined;
  readonly manager: string;
  readonly failure: ValidationFailure;
}

export interface MergeResult {
  readonly object: Mapping;
  /** The merge has removed a field that server-side apply leaves, because the writer is not its only owner. */
  readonly removesMore: boolean;
}

interface FieldVersions {
  readonly declared: unknown;
  readonly live: unknown;
  readonly previous: unknown;
  /**
   * The field as the server names it, but without indexes, since those refer to the result of the server's own merge.
   */
  readonly field: string;
  readonly owners: readonly FieldOwner[];
}

/**
 * Lays the declared object over the live one. A live field that is not declared stays, unless the writer set it, the
 * revision before declared it, or it conflicts with what is declared now. A controller's field always stays.
 */
export function threeWayMerge({ declared, live, previous, manager, failure }: MergeInput): MergeResult {
  const merge = new ThreeWayMerger(failure);
  const object = merge.visit({ declared, live, previous, field: '', owners: fieldOwnersOf(live, manager) });
  return { object: object as Mapping, removesMore: merge.removesMore };
}

/** The keys of the lists in a pod's and a Service's spec. A list that has just been adopted has no manager to tell them. */
const builtInKeys: [field: RegExp, keys: string[]][] = [
  [/\.spec\.(containers|initContainers|volumes|imagePullSecrets)$/, ['name']],
  [/[cC]ontainers\[\]\.env$/, ['name']],
  [/[cC]ontainers\[\]\.ports$/, ['containerPort', 'protocol']],
  [/[cC]ontainers\[\]\.volumeMounts$/, ['mountPath']],
  [/^\.spec\.ports$/, ['port', 'protocol']],
];

const builtInKeysOf = (field: string): string[] | undefined => builtInKeys.find(([each]) => each.test(field))?.[1];

const parentOf = (field: string): string => field.replace(/\.[^.]*$/, '');

class ThreeWayMerger {
  removesMore = false;
  readonly #message: string;
  readonly #invalid: readonly string[];

  constructor({ message, fields }: ValidationFailure) {
    this.#message = message;
    this.#invalid = fields.map((field) => `.${field.replaceAll(/\[\d+\]/g, '[]')}`);
  }

  visit(place: FieldVersions): unknown {
    const { declared, live, owners } = place;
    if (isMapping(declared) && isMapping(live)) return this.#mapping(place, declared, live);
    const keys = owners.length > 0 ? keyNamesOf(owners) : builtInKeysOf(place.field);
    return keys && Array.isArray(declared) && Array.isArray(live) ? this.#list(place, declared, live, keys) : declared;
  }

  #mapping(place: FieldVersions, declared: Mapping, live: Mapping): Mapping {
    const isRefused = this.#invalid.some(
      (field) =>
        field === place.field ||
        (parentOf(field) === place.field && declared[field.slice(place.field.length + 1)] != null),
    );
    const gainsField = Object.keys(declared).some((key) => declared[key] != null && live[key] === undefined);
    const entries = Object.keys({ ...live, ...declared }).map((key) => {
      const part = partOf(place, key);
      if (part.declared != null) return [key, this.visit(part)];
      if (key === adoptedAnnotation || part.live === undefined) return [key, part.live];
      // Of fields that exclude each other, such as a probe's handlers, the server names one or only their parent.
      const isRival = isRefused && gainsField && (isMapping(part.live) || this.#message.split(/\W+/).includes(key));
      return [key, this.#undeclared(part, part.declared === null || isRival || this.#invalid.includes(part.field))];
    });
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }

  /** A key may be declared more than once. Its items are then matched in their order. */
  #list(place: FieldVersions, declared: unknown[], live: unknown[], keys: readonly string[]): unknown[] {
    const field = `${place.field}[]`;
    const before = Array.isArray(place.previous) ? place.previous : [];
    const itemPlace = (item: unknown, match: unknown): FieldVersions => ({
      declared: item,
      live: match,
      previous: before.find((other) => isSameItem(keys, other, match)),
      field,
      owners: ownersOfItem(place.owners, (key) => isSameItem(keys, key, match)),
    });
    const unmatched = [...live];
    const merged = declared.map((item) => {
      const at = unmatched.findIndex((other) => isSameItem(keys, item, other));
      return at < 0 ? item : this.visit(itemPlace(item, unmatched.splice(at, 1)[0]));
    });
    // A port that gets another number is a new item, whose name clashes with that of the old one.
    const clashes =
      live.length - unmatched.length < declared.length &&
      /Duplicate value|must be unique|Required value/.test(this.#message) &&
      this.#invalid.some((each) => each === field || parentOf(each) === field);
    const others = unmatched
      .filter((other) => !declared.some((item) => isSameItem(keys, item, other)))
      .filter((other) => !this.#isRemoved(itemPlace(undefined, other), clashes));
    return [...merged, ...others];
  }

  /**
   * Returns what stays of a field that is not declared. If others have added to a mapping or a list, their part stays.
   */
  #undeclared(place: FieldVersions, conflicts: boolean): unknown {
    const { live, owners } = place;
    const isShared = owners.some(({ isWriter, fields }) => !isWriter && Object.keys(fields).length > 0);
    const isOurs = place.previous !== undefined || owners.some(({ isWriter }) => isWriter);
    if (isShared && isOurs && !conflicts) return this.visit({ ...place, declared: Array.isArray(live) ? [] : {} });
    return this.#isRemoved(place, conflicts) ? undefined : live;
  }

  #isRemoved({ previous, field, owners }: FieldVersions, conflicts: boolean): boolean {
    if (owners.some((owner) => controlsField(owner, field.split('.'), false))) return false;
    if (owners.length > 0 && owners.every(({ isWriter, applies }) => isWriter && applies)) return true;
    const isRemoved = conflicts || previous !== undefined || owners.some(({ isWriter }) => isWriter);
    this.removesMore ||= isRemoved;
    return isRemoved;
  }
}

const partOf = ({ declared, live, previous, field, owners }: FieldVersions, key: string): FieldVersions => ({
  declared: Object(declared)[key],
  live: Object(live)[key],
  previous: Object(previous)[key] ?? undefined,
  field: `${field}.${key}`,
  owners: ownersBelow(owners, key),
});
