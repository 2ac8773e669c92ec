import { type KubeObject, objectKey, pathOf } from '../../model/kubernetes/objects.ts';
import type { KubeClient } from '../client/client.ts';
import {
  type Definition,
  type DefinitionVersion,
  definitionVersionOf,
  droppedVersions,
  servedResource,
  storageVersionOf,
} from './definition.ts';
import { prunedFields, prunesMore, type Schema } from './pruning.ts';

/** The damage that replacing a cluster's CRD would do to the objects that are stored there. */
export interface Losses {
  /** The fields in use that would be pruned. */
  readonly fields: readonly string[];
  /** The objects that use those fields. */
  readonly objects: readonly string[];
  /** The versions in `status.storedVersions` that would be dropped. */
  readonly versions: readonly string[];
  /** True if migrating the stored objects makes it safe to drop those versions. */
  readonly canMigrate: boolean;
}

/** Returns what the writer of a CRD declared for one of its objects until now, and declares from now on. */
export type RewriteOf = (object: KubeObject) => Promise<Record<'before' | 'after', object> | undefined>;

export interface Replacement {
  readonly live: Definition;
  readonly desired: Definition;
  readonly rewriteOf?: RewriteOf;
}

const schemaOf = (version: DefinitionVersion | undefined): Schema => version?.schema?.openAPIV3Schema ?? {};

/**
 * Returns what replacing a CRD would lose. It lists the objects only if the new schema keeps less, or the storage
 * version is dropped.
 */
export async function lossesOf(
  client: KubeClient,
  { live, desired, rewriteOf }: Replacement,
  signal: AbortSignal,
): Promise<Losses> {
  const list = async (version: string): Promise<KubeObject[]> => {
    const resource = servedResource(live, version);
    return resource ? (await client.list<KubeObject>(pathOf(resource), { signal })).items : [];
  };
  const [fields, objects] = [new Set<string>(), new Set<string>()];
  for (const [version, after] of schemasAfterWrite(live, desired)) {
    const before = schemaOf(definitionVersionOf(live, version));
    for (const object of prunesMore(before, after) ? await list(version) : []) {
      for (const field of await lostFields(object, { before, after }, rewriteOf)) {
        fields.add(field);
        objects.add(objectKey(object.metadata));
      }
    }
  }
  const versions = droppedVersions(live, desired);
  const storage = storageVersionOf(live).name;
  const isEmpty = async () => servedResource(live, storage) !== undefined && (await list(storage)).length === 0;
  const canMigrate = !versions.includes(storage) || movesForward(live, desired) || (await isEmpty());
  return { fields: [...fields], objects: [...objects], versions, canMigrate };
}

/** Leaves out the fields that the CRD's writer set itself, and no longer sets. */
async function lostFields(object: KubeObject, schemas: Record<'before' | 'after', Schema>, rewriteOf?: RewriteOf) {
  const prunedFrom = (each: object): string[] => prunedFields(each, schemas.before, schemas.after);
  const fields = prunedFrom(object);
  const rewrite = fields.length > 0 && (await rewriteOf?.(object));
  if (!rewrite) return fields;
  const [wasSet, isSet] = [prunedFrom(rewrite.before), prunedFrom(rewrite.after)];
  return fields.filter((field) => !wasSet.includes(field) || isSet.includes(field));
}

/** Returns each version in which stored objects can be read now, with a schema that would prune them afterwards. */
function schemasAfterWrite(live: Definition, desired: Definition): [version: string, schema: Schema][] {
  const next = storageVersionOf(desired);
  const stored = live.status?.storedVersions ?? [];
  // An operator may set the conversion itself, and then a CRD that states none leaves it in place.
  const converts = (desired.spec.conversion ?? live.spec.conversion)?.strategy === 'Webhook';
  const kept = [...new Set([...stored, next.name])].filter(
    (name) => definitionVersionOf(live, name) && definitionVersionOf(desired, name),
  );
  // Without a webhook, an object changes its version by being pruned with the other version's schema.
  const migrated = live.spec.conversion?.strategy === 'Webhook' ? [] : droppedVersions(live, desired);
  const moved = converts || next.name === storageVersionOf(live).name ? [] : [storageVersionOf(live).name];
  return [
    ...kept.map((name): [string, Schema] => [name, schemaOf(definitionVersionOf(desired, name))]),
    ...migrated.map((name): [string, Schema] => [name, schemaOf(migrationTarget(live, desired))]),
    ...moved.map((name): [string, Schema] => [name, schemaOf(next)]),
  ];
}

/**
 * Returns the version to which stored objects are migrated: the present storage version, unless that is dropped too.
 */
export function migrationTarget(live: Definition, desired: Definition): DefinitionVersion {
  const storage = storageVersionOf(live);
  return definitionVersionOf(desired, storage.name) ? storage : storageVersionOf(desired);
}

/**
 * Returns whether the new storage version is one that the cluster already serves, and is later than the present one.
 */
function movesForward(live: Definition, desired: Definition): boolean {
  const next = storageVersionOf(desired).name;
  return definitionVersionOf(live, next)?.served === true && rankOf(next) > rankOf(storageVersionOf(live).name);
}

/** Orders versions as they are released: v1alpha1, v1beta1, v1, v2alpha1. Other names compare as neither earlier nor later. */
function rankOf(version: string): number {
  const [, major, maturity = 'stable', minor = 0] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version) ?? [];
  return Number(major) * 1e6 + ['alpha', 'beta', 'stable'].indexOf(maturity) * 1e3 + Number(minor);
}
