import type { z } from 'zod';
import type { KindDefinition } from '../engine/kind/definition.ts';
import type { ReleaseClaims } from '../helm/release/spec/request.ts';
import type { Labelled } from '../model/expressions/expression.ts';
import { InvalidInput } from '../model/reporting/errors.ts';
import type { RevisionParts } from '../model/reporting/field-changes.ts';
import type { Finding } from '../model/reporting/reason.ts';
import { suggest } from '../model/reporting/wording.ts';
import type { ChangeId, ChangeSpec } from '../model/resources/change.ts';
import type { InputUse } from '../model/resources/inputs.ts';
import type { KubernetesTerms } from '../model/resources/kubernetes-terms.ts';
import type { FieldPath } from '../model/resources/resource.ts';
import type { Artifact } from '../model/resources/rollout.ts';
import type { SecretKeyRef, SecretReader } from '../model/resources/secret.ts';
import type { ContentStore } from '../store/contract.ts';
import type { Claimant, Driver, DriverContext } from './driver.ts';

export interface LocalDocument {
  readonly value: unknown;
  /** Returns the file and line at which a part of the document was written, for a message. */
  placeOf(path: FieldPath): string;
  /** If SOPS has encrypted part of the document, this names the Secret that holds all of it, decrypted. */
  readonly decryptedSecret?: string;
}

/**
 * Reads the files beside the one being loaded. `at` is the field of the spec that holds the path. A file that cannot be
 * read is reported at that field and gives undefined, so that loading goes on and finds the other mistakes too.
 */
export interface LocalFiles {
  mapping(path: string, at: FieldPath): Promise<Record<string, unknown> | undefined>;
  /** Lists the values files that exist and that `path` could name, whatever its placeholders give. */
  matching(path: string, at: FieldPath): Promise<string[] | undefined>;
  /** Turns a folder or a .tgz into content, and gives its digest. */
  storeFolder(
    path: string,
    at: FieldPath,
    rules: { mustHave: string; ignoreFile?: string },
  ): Promise<string | undefined>;
  /** Returns the objects that a file or a folder declares, or that Kustomize builds from it. */
  documents(path: string, at: FieldPath): Promise<{ documents: LocalDocument[]; isKustomized: boolean } | undefined>;
  /** Turns JSON into content, and gives its digest. */
  keep(value: unknown): string;
  /** Returns one key of a ConfigMap that is among the files being loaded. */
  configMapText(ref: { name: string; key: string }, at: FieldPath): string | undefined;
  configMapMapping(ref: { name: string; key: string }, at: FieldPath): Record<string, unknown> | undefined;
  /** If SOPS has encrypted that key's value, returns the Secret that it is decrypted into, and otherwise false. */
  configMapSecret(ref: { name: string; key: string }, at: FieldPath): SecretKeyRef | false | undefined;
  /** Turns an environment variable into a Secret that belongs to the resource, since its value may be secret. */
  secretFromEnvironment(variable: string, at: FieldPath): SecretKeyRef | undefined;
  report(at: FieldPath, message: string): void;
}

/** A kind of change, without its driver. Every command loads it, so it must stay light. */
export interface ChangeKind<Spec extends ChangeSpec = ChangeSpec, Authored = unknown> extends KindDefinition<Spec> {
  /**
   * The spec as files may have it, with paths of local files, and the function that turns those into stored content.
   */
  readonly authored?: {
    readonly spec: z.ZodType<Authored>;
    readFiles(spec: Authored, files: LocalFiles): Promise<Spec>;
  };
  /**
   * A kind whose content is rendered from Secrets or labels sets this. An edit of those is rolled out as a revision is.
   */
  readonly inputs?: {
    usesOf(content: unknown, secrets: SecretReader): Promise<InputUse[]>;
    onSecretChange(spec: Spec): 'Staged' | 'Immediate';
  };
  /** Lists what a revision's resolved content delivers. The list is stored in its Rollouts. */
  artifactsOf?(content: unknown): Artifact[];
  /** Splits a revision's resolved content into the parts that people compare. The default is one part, `Spec`. */
  partsOf?(content: unknown): RevisionParts;
  /**
   * Says which versions of Kubernetes a revision's resolved content needs, or upgrades to. The engine orders changes by
   * these terms, which are stored in the Rollouts.
   */
  kubernetesTermsOf?(content: unknown, store: ContentStore): Promise<KubernetesTerms>;
  /** Returns the findings that `status` should keep showing for a change, given the clusters that it selects. */
  reminders?(spec: Spec, clusters: readonly Labelled[]): Finding[];
  /** Returns how often to resolve an unedited change again, if it follows something that moves, such as a channel. */
  renewalMs?(spec: Spec): number | undefined;
  /** Returns whether the driver is to be asked now and then for newer versions, with `findUpdates`. */
  follows?(spec: Spec): boolean;
  /** Set if the spec has a list `manifests` in the Addon's form. The data of Secrets in it goes into the secret store. */
  readonly hasManifests?: boolean;
  /** Returns the kinds of content that the spec delivers, such as Helm, for the dashboard's matrix. */
  contentTypes?(spec: Spec): string[];
  /**
   * Returns the Helm releases that a change wants to own on one cluster, or undefined if there are none. Claims are
   * compared across kinds, to find conflicts. Set this for a kind whose resolved content lists Helm releases as
   * `releases`.
   */
  releaseClaimsOf?(claimant: Omit<Claimant<Spec>, 'upcoming'>, cluster: Labelled): ReleaseClaims | undefined;
  loadDriver(context: DriverContext): Promise<Driver<Spec>>;
}

/** Splits an id such as `addon/policy` into its kind and its name. Throws InvalidInput. */
export function parseChangeId(kinds: readonly ChangeKind[], id: ChangeId): { kind: ChangeKind; name: string } {
  const prefixes = kinds.map(({ prefix }) => prefix);
  const [prefix = '', name, ...rest] = id.split('/');
  if (!name || rest.length > 0) {
    throw new InvalidInput(
      `"${id}" does not name a change; write the kind and the name, such as ${prefixes[0]}/${prefix || 'podinfo'}`,
    );
  }
  const kind = kinds.find((each) => each.prefix === prefix);
  if (!kind) throw new InvalidInput(`"${prefix}" is not a kind of change; ${suggest(prefix, prefixes)}`);
  return { kind, name };
}
