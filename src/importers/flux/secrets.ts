// Gives a name in Sluice to each Secret that Flux reads. Sluice's Secrets have no namespace and serve all clusters, so
// two that merely share a name must be kept apart.
import type { Secret } from '../../model/resources/secret.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import { UniqueNames } from '../output/names.ts';
import type { FieldLocation } from '../report.ts';
import { hasMarkers } from './build/markers.ts';
import { valueAt } from './build/origins.ts';
import { type BuiltObject, dataOf, isEncrypted, type Reference, titleOf } from './objects.ts';

export interface SecretUse {
  readonly reference: Reference;
  /** The Secret, if the files have it. */
  readonly object?: BuiltObject;
  /** Left out if all environments can share a Secret that the files do not have, as they can a repository's login. */
  readonly environment?: string;
  readonly at: FieldLocation;
}

/** Returns the data of a Secret, if the files have all of it in plain text. */
export function plaintextOf(object: BuiltObject | undefined): Record<string, string> | undefined {
  const data = object && !isEncrypted(object) ? Object.fromEntries(dataOf(object)) : undefined;
  return hasMarkers(data) ? undefined : data;
}

export class SecretReferences {
  readonly #hasSeveralEnvironments: boolean;
  readonly #free = new UniqueNames();
  readonly #names = new Map<string, string>();
  readonly #secrets = new Map<string, Secret>();

  constructor({ environments }: { environments: number }) {
    this.#hasSeveralEnvironments = environments > 1;
  }

  /** The Secrets whose plaintext the files have. */
  get known(): Secret[] {
    return [...this.#secrets.values()];
  }

  /** Returns the name by which an Addon refers to a Secret, and tells the user if they have to provide it. */
  nameOf(use: SecretUse): string {
    const { reference, object, at } = use;
    const plaintext = plaintextOf(object);
    if (plaintext) return this.add(use, plaintext);
    const file = object?.file && isEncrypted(object) ? object.location.document : undefined;
    const written = valueAt(file?.value, ['metadata', 'name']);
    const name = file
      ? this.#take(file.value, { ...use, reference: { ...reference, name: String(written) } })
      : this.#take([reference, use.environment], use, { isPerEnvironment: true });
    const how = name === written ? `apply ${file?.file} with the Addons` : `give it the data of ${titleOf(reference)}`;
    at.warn('FluxSecretNeeded', `Sluice needs the Secret ${name}: ${how}.`);
    return name;
  }

  /** Returns the name of a Secret with this data, which stands for the one that Flux reads. */
  add(use: SecretUse, data: Record<string, string>): string {
    const name = this.#take([use.reference.name, data], use);
    this.#secrets.set(name, { name, data });
    return name;
  }

  #take(
    identity: unknown,
    { reference: { name, namespace }, environment }: SecretUse,
    how?: { isPerEnvironment: true },
  ): string {
    const suffix = this.#hasSeveralEnvironments && environment ? `-${environment}` : '';
    const wishes = [...(how ? [] : [name]), `${name}${suffix}`, `${namespace}-${name}${suffix}`];
    const taken = this.#names.get(canonicalJson(identity)) ?? this.#free.take(...wishes);
    this.#names.set(canonicalJson(identity), taken);
    return taken;
  }
}
