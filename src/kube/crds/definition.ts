import {
  type ApiResource,
  customResourceDefinitions,
  type KubeCondition,
  type KubeObject,
  pathOf,
} from '../../model/kubernetes/objects.ts';
import type { Schema } from './pruning.ts';

export interface DefinitionVersion {
  readonly name: string;
  readonly served?: boolean;
  readonly storage?: boolean;
  readonly schema?: { readonly openAPIV3Schema?: Schema };
}

export interface DefinitionSpec {
  readonly group: string;
  readonly names: { readonly kind: string; readonly plural: string };
  readonly versions: readonly DefinitionVersion[];
  readonly conversion?: {
    readonly strategy?: string;
    readonly webhook?: { readonly clientConfig?: { readonly caBundle?: string } };
  };
}

/** A CustomResourceDefinition. */
export type Definition = KubeObject<unknown, { conditions?: KubeCondition[] | null; storedVersions?: string[] }> & {
  readonly spec: DefinitionSpec;
};

export const isDefinitionKind = ({ apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>): boolean =>
  apiVersion === customResourceDefinitions.apiVersion && kind === 'CustomResourceDefinition';

/**
 * Returns the CRDs among some objects. A CRD without a storage version is left out, since the API server refuses it
 * anyway.
 */
export const definitionsIn = (objects: readonly KubeObject[]): Definition[] =>
  objects.filter((object): object is Definition => {
    const { versions } = Object(object.spec);
    return isDefinitionKind(object) && Array.isArray(versions) && versions.some((version) => version?.storage);
  });

export const definitionPath = ({ metadata }: KubeObject): string =>
  pathOf(customResourceDefinitions, { name: metadata.name });

export const definitionVersionOf = ({ spec }: Definition, name: string): DefinitionVersion | undefined =>
  spec.versions.find((version) => version.name === name);

export function storageVersionOf({ metadata, spec }: Definition): DefinitionVersion {
  const version = spec.versions.find(({ storage }) => storage);
  if (!version) throw new Error(`the CRD ${metadata.name} has no storage version`);
  return version;
}

/** Returns where to read a CRD's objects: at the preferred version if that is served, or else at another served one. */
export function servedResource({ spec }: Definition, preferred: string): ApiResource | undefined {
  const served = spec.versions.filter((version) => version.served);
  const version = served.find(({ name }) => name === preferred) ?? served[0];
  return version && { apiVersion: `${spec.group}/${version.name}`, plural: spec.names.plural };
}

/** Returns the versions in which objects may still be stored, and that `desired` no longer has. */
export const droppedVersions = (live: Definition, desired: Definition): string[] =>
  (live.status?.storedVersions ?? []).filter((name) => !definitionVersionOf(desired, name));
