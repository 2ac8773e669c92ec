import { type Manifest, manifest, objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { sourceAnnotation } from '../../../helm/objects/spec/marks.ts';
import type { ReleaseClaimant } from '../../../helm/release/spec/request.ts';
import type { Labelled } from '../../../model/expressions/expression.ts';
import { mapStrings } from '../../../model/expressions/substitution.ts';
import type { SecretReader, StoredSecret } from '../../../model/resources/secret.ts';
import type { SecretSource } from '../../../model/resources/secret-source.ts';
import { refuseEncrypted } from '../../../model/secrets/sops.ts';
import { readYaml, YamlError } from '../../../yaml/index.ts';
import { roundedIntegers } from '../../../yaml/rounded-integers.ts';
import { contentFor, declaredFor, withOverrides } from '../decide/cluster-content.ts';
import { byApplyOrder } from '../decide/order.ts';
import { joinManifests } from '../spec/decrypted-manifests.ts';
import type { AddonComparisonRequest, AddonContent, AddonRequest } from '../spec/types.ts';

function documentsIn(subject: string, text: string): unknown[] {
  return [...readYaml(text, { uniqueKeys: true })].flatMap((document) => {
    if (document instanceof YamlError) throw new Error(`${subject} is not valid YAML: ${document.message}`);
    const { value, lineOf, numbers } = document;
    refuseEncrypted(subject, value);
    const [rounded] = roundedIntegers(value, numbers([]));
    if (rounded) throw new Error(`${subject}: line ${lineOf(rounded.path)}: ${rounded.message}`);
    const { kind, items } = Object(value);
    return String(kind).endsWith('List') && Array.isArray(items) ? items : [value];
  });
}

function manifestsInSecret({ name, key, optional }: SecretSource, secret: StoredSecret | undefined): Manifest[] {
  const text = secret?.data[key];
  if (optional && text === undefined) return [];
  if (!secret || text === undefined) throw new Error(`there is no key "${key}" in Secret ${name}`);
  const documents = documentsIn(`key "${key}" of Secret ${name}`, text);
  // A substitution that failed in a pipeline leaves the key empty, which must not prune the whole fleet.
  if (documents.length === 0) throw new Error(`key "${key}" of Secret ${name} holds no manifests`);
  return documents.map((document, index) => {
    const object = manifest.safeParse(mapStrings(document, (each) => each.replaceAll('${{', () => '$${{'))).data;
    if (!object)
      throw new Error(`document ${index + 1} in key "${key}" of Secret ${name} is not a Kubernetes object in YAML`);
    const annotations = { ...object.metadata.annotations, [sourceAnnotation]: `${name}@${secret.version}` };
    return { ...object, metadata: { ...object.metadata, annotations } };
  });
}

/** The data of inline Secrets and decrypted objects never change, so they are read once for all clusters. */
const joined = new WeakMap<AddonContent, Promise<AddonContent>>();

function withInlineSecrets(content: AddonContent, secrets: SecretReader): Promise<AddonContent> {
  const { manifests } = content;
  if (!manifests) return Promise.resolve(content);
  const joining =
    joined.get(content) ??
    joinManifests(manifests, secrets).then(
      (whole) => (whole === manifests ? content : { ...content, manifests: whole }),
      (error) => {
        joined.delete(content);
        throw error;
      },
    );
  joined.set(content, joining);
  return joining;
}

/** While an edit of a Secret is rolled out, clusters have its new version or one of the few before. */
const versionsInMemory = 4;

/**
 * Gives a revision's content as one cluster gets it: after its overrides, and with the manifests that are in Secrets.
 * The revision only names those Secrets, and their objects are kept in memory alone.
 */
export class SecretManifests {
  readonly #secrets: SecretReader | undefined;
  readonly #filled = new WeakMap<object, { versions: string; whole: unknown }[]>();

  /** If `secrets` is undefined, nothing is filled in. */
  constructor(secrets: SecretReader | undefined) {
    this.#secrets = secrets;
  }

  /** `pinned` gives the versions of the Secrets to fill in. The default is the present ones. */
  async into(resolved: AddonContent, cluster: Labelled, pinned?: SecretReader): Promise<AddonContent> {
    const content = contentFor(this.#secrets ? await withInlineSecrets(resolved, this.#secrets) : resolved, cluster);
    return this.#fill(content, content.secretManifests ?? [], pinned, (objects) => ({
      ...content,
      manifests: [...(content.manifests ?? []), ...objects].sort(byApplyOrder),
    }));
  }

  async intoRequest(request: AddonRequest): Promise<AddonRequest> {
    return {
      ...request,
      content: request.content && (await this.into(request.content, request.cluster, request.secrets)),
      leaving: await this.#intoIfPossible(request.leaving, request),
      applied: await this.#intoIfPossible(request.applied, request),
      releaseClaimants: await this.#intoClaimants(request),
    };
  }

  async intoComparison(request: AddonComparisonRequest): Promise<AddonComparisonRequest> {
    return {
      ...request,
      wanted: await this.#intoIfPossible(request.wanted, request),
      applied: await this.#intoIfPossible(request.applied, request),
      releaseClaimants: await this.#intoClaimants(request),
    };
  }

  /** The Secret of a past revision may be gone. Its objects are then known by the checkpoint. */
  async #intoIfPossible(
    content: AddonContent | undefined,
    { cluster, secrets }: { cluster: Labelled; secrets?: SecretReader },
  ): Promise<AddonContent | undefined> {
    return content && this.into(content, cluster, secrets).catch(() => withOverrides(content, cluster));
  }

  /** Adds to the claims of each addon the objects in its Secrets. One addon's missing Secret must not hold up another. */
  #intoClaimants({
    cluster,
    claimants,
    releaseClaimants,
  }: Pick<AddonRequest, 'cluster' | 'claimants' | 'releaseClaimants'>): Promise<ReleaseClaimant[]> {
    const specs = new Map(claimants.map(({ change, spec }) => [change, spec]));
    const withObjects = async (claimant: ReleaseClaimant): Promise<ReleaseClaimant> => {
      const spec = specs.get(claimant.change);
      if (!spec || !claimant.objects) return claimant;
      const { objects: names, secrets } = declaredFor(spec, cluster);
      const declared = await this.#fill(names, secrets, undefined, (objects) => [
        ...names,
        ...objects.map(objectNameOf),
      ]).catch(() => names);
      return { ...claimant, objects: { ...claimant.objects, declared } };
    };
    return Promise.all(releaseClaimants.map(withObjects));
  }

  async #fill<Whole extends object>(
    partial: Whole,
    refs: readonly SecretSource[],
    pinned: SecretReader | undefined,
    fill: (objects: Manifest[]) => Whole,
  ): Promise<Whole> {
    const source = this.#secrets && (pinned ?? this.#secrets);
    if (refs.length === 0 || !source) return partial;
    const secrets = await Promise.all(refs.map(({ name, key }) => source.get(name, key)));
    const versions = secrets.map((secret) => secret?.version).join();
    const recent = this.#filled.get(partial) ?? [];
    const known = recent.find((each) => each.versions === versions);
    if (known) return known.whole as Whole;
    const whole = fill(refs.flatMap((ref, index) => manifestsInSecret(ref, secrets[index])));
    this.#filled.set(partial, [{ versions, whole }, ...recent].slice(0, versionsInMemory));
    return whole;
  }
}
