import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import {
  autoscalerManager,
  controlsField,
  type FieldOwner,
  fieldOwnersOf,
  isByHand,
  isEditor,
  isSameItem,
  keyNamesOf,
  ownersBelow,
  ownersOfItem,
} from './field-managers.ts';

/** A field in which an object is not as declared. An edit never holds the value, which may be a secret. */
export interface FieldEdit {
  /** A JSON pointer into the object as the cluster has it. */
  readonly path: string;
  /** The field manager, where the cluster has recorded one. */
  readonly by?: string;
  /** The field is not declared at all, so applying would leave it. */
  readonly isAddition?: boolean;
  /** The difference may only be the server's own spelling of the declared value. */
  readonly isUncertain?: boolean;
}

export interface FieldRules {
  /** The field manager that the declared object is written as. */
  readonly manager: string;
  isExcluded(path: readonly string[]): boolean;
  /** The write replaces the object, so it must also carry the controllers' fields that are not declared. */
  readonly replaces?: boolean;
}

export interface FieldComparison {
  readonly edits: FieldEdit[];
  /** The managers who have set the fields that are not declared. */
  readonly adders: FieldOwner[];
  /** The declared object, in which the fields that others control have their live values. */
  readonly toApply: Mapping;
}

/** One field as it is declared, as it is live and as it was declared before, with the managers who have set it. */
interface FieldVersions {
  readonly declared: unknown;
  readonly live: unknown;
  readonly previous: unknown;
  readonly path: readonly string[];
  readonly owners: readonly FieldOwner[];
}

const pointerTo = (path: readonly string[]): string =>
  path.map((key) => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');

/** The server leaves an empty value out, or puts a default in its place. */
const isEmpty = (value: unknown): boolean => !value || (typeof value === 'object' && Object.keys(value).length === 0);

/** Of the metadata, only labels and annotations are compared. */
const isCompared = ([first, second]: readonly string[]): boolean =>
  first !== 'status' &&
  (first !== 'metadata' || second === undefined || second === 'labels' || second === 'annotations');

/** Annotating, restarting, and scaling what declares no size are ordinary operations. */
const mayBeAdded = (path: readonly string[]): boolean => path.includes('metadata') || path.at(-1) === 'replicas';

/**
 * Compares an object with what is declared for it. A value that differs is an edit only if the cluster's record of
 * field managers does not put it down to the declaring write itself, as with `0.5` stored as `500m`, or to a
 * controller. A field that `previous` declared otherwise is written even if it is a controller's or excluded.
 */
export function compareFields(
  declared: Mapping,
  live: KubeObject,
  rules: FieldRules,
  previous: Mapping = declared,
): FieldComparison {
  const walk = new FieldComparer(rules);
  const toApply = walk.visit({ declared, live, previous, path: [], owners: fieldOwnersOf(live, rules.manager) });
  return { edits: walk.edits, adders: walk.adders, toApply: toApply as Mapping };
}

/** Walks an object and collects its edits. Each method returns the value to apply. */
class FieldComparer {
  readonly edits: FieldEdit[] = [];
  readonly adders: FieldOwner[] = [];
  readonly #rules: FieldRules;

  constructor(rules: FieldRules) {
    this.#rules = rules;
  }

  visit(place: FieldVersions): unknown {
    const { declared, live, path } = place;
    if (!isCompared(path) || sameJson(declared, live)) return declared;
    if (declared === null) return isSetByController(place) ? live : null;
    if (!hasParts(place) && this.#isExcluded(path)) return liveUnlessChanged(place);
    if (isMapping(declared) && (live === undefined || isMapping(live)))
      return this.#mapping(place, declared, live ?? {});
    return Array.isArray(declared) && Array.isArray(live) ? this.#list(place, declared, live) : this.#value(place);
  }

  #list(place: FieldVersions, declared: unknown[], live: unknown[]): unknown {
    const keys = keyNamesOf(place.owners);
    if (keys) return this.#keyedList(place, declared, live, keys);
    if (declared.length !== live.length) return this.#value(place);
    return declared.map((_, index) => this.visit(partOf(place, String(index))));
  }

  /** Sluice's own marks say what has been applied, and so are always written. */
  #isExcluded(path: readonly string[]): boolean {
    const holdsMarks = path[0] === 'metadata' && (path[2]?.startsWith('sluice.dev/') ?? true);
    return !holdsMarks && this.#rules.isExcluded(path);
  }

  #mapping(place: FieldVersions, declared: Mapping, live: Mapping): Mapping {
    for (const key of Object.keys(live)) if (declared[key] == null) this.#undeclared(partOf(place, key));
    const entries = Object.keys(declared).map((key) => [key, this.visit(partOf(place, key))]);
    for (const key of Object.keys(live)) {
      if (!this.#rules.replaces && key !== 'replicas') continue;
      const part = partOf(place, key);
      if (!this.#rules.replaces && !isHeldForAutoscaler(part)) continue;
      if (part.declared === undefined && isCompared(part.path) && isSetByController(part))
        entries.push([key, part.live]);
    }
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }

  #keyedList(
    { previous, path, owners }: FieldVersions,
    declared: unknown[],
    live: unknown[],
    keys: readonly string[],
  ): unknown[] {
    const isSame = (item: unknown, other: unknown): boolean => isSameItem(keys, item, other);
    const unmatched = new Map(live.entries());
    const toApply = declared.map((item, index) => {
      const [at = index, match] = [...unmatched].find(([, other]) => isSame(item, other)) ?? [];
      if (match !== undefined) unmatched.delete(at);
      const before = Array.isArray(previous) ? previous.find((other) => isSame(item, other)) : undefined;
      const own = ownersOfItem(owners, (key) => (match === undefined ? isSame(item, key) : isSame(key, match)));
      const place = { declared: item, live: match, previous: before, path: [...path, String(at)], owners: own };
      return match === undefined ? this.#value(place) : this.visit(place);
    });
    for (const [at, item] of unmatched)
      this.#undeclared({ path: [...path, String(at)], owners: ownersOfItem(owners, (key) => isSame(key, item)) });
    return toApply.filter((item) => item !== undefined);
  }

  #value(place: FieldVersions): unknown {
    const { declared, live, path } = place;
    // A manager who still owns a mapping that has been emptied has not thereby written what is missing from it.
    const owners = place.owners.filter(({ ownsWhole }) => !ownsWhole || live !== undefined);
    if (this.#isExcluded(path)) return liveUnlessChanged(place);
    if (owners.some((owner) => controlsField(owner, path, isEmpty(declared))))
      return isNewPlaceholder(place) ? live : liveUnlessChanged(place);
    const [editor] = owners;
    if (owners.some(({ isWriter }) => isWriter) || (isEmpty(declared) && (!editor || live === undefined)))
      return declared;
    // A quantity has many spellings, so a difference between two numbers is uncertain.
    const isUncertain = !editor || (/^[\d.]/.test(String(declared)) && typeof live === 'string' && /^\d/.test(live));
    this.edits.push({ path: pointerTo(path), by: editor?.manager, isUncertain });
    return declared;
  }

  #undeclared({ path, owners }: Pick<FieldVersions, 'path' | 'owners'>): void {
    const editor = owners.find(isEditor);
    if (!editor || !isCompared(path) || mayBeAdded(path) || this.#isExcluded(path)) return;
    // Applying is enough to undo an addition within a value that is set as a whole. A field that the writer also owns
    // is a default.
    if (owners.some((owner) => !isByHand(owner) && (editor.ownsWhole || !owner.ownsWhole))) return;
    this.edits.push({ path: pointerTo(path), by: editor.manager, isAddition: !editor.ownsWhole });
    if (!editor.ownsWhole) this.adders.push(...owners.filter(({ ownsWhole }) => !ownsWhole));
  }
}

const partOf = ({ declared, live, previous, path, owners }: FieldVersions, key: string): FieldVersions => ({
  declared: Object(declared)[key],
  live: Object(live)[key],
  previous: Object(previous)[key],
  path: [...path, key],
  owners: ownersBelow(owners, key),
});

/**
 * Returns whether the declared and the live value are merged part by part. A patch of helm's has only some of the
 * parts.
 */
const hasParts = ({ declared, live, owners }: FieldVersions): boolean =>
  (isMapping(declared) && isMapping(live)) ||
  (Array.isArray(declared) && Array.isArray(live) && keyNamesOf(owners) !== undefined);

/** Returns whether a value, and not a mapping or list that may be shared, has been set by a controller. */
const isSetByController = ({ live, path, owners }: FieldVersions): boolean =>
  live !== undefined &&
  !isMapping(live) &&
  !keyNamesOf(owners) &&
  owners.some((owner) => !owner.ownsWhole && controlsField(owner, path, false));

/** The cluster has only the writer on record for an autoscaler's field, so an apply without it would reset it. */
const isHeldForAutoscaler = ({ owners }: FieldVersions): boolean =>
  owners.some(({ manager }) => manager === autoscalerManager) &&
  owners.some(({ isWriter, applies }) => isWriter && applies);

/**
 * A webhook is shipped open and without a CA, for its controller to arm. Istio's charts declare that on an install
 * only, so a rollback to the first version seems to change those fields.
 */
const isNewPlaceholder = ({ declared, previous, path }: FieldVersions): boolean =>
  previous == null &&
  ((path.at(-1) === 'failurePolicy' && declared === 'Ignore') || (path.at(-1) === 'caBundle' && isEmpty(declared)));

const liveUnlessChanged = ({ declared, live, previous }: FieldVersions): unknown =>
  sameJson(declared, previous) ? live : declared;
