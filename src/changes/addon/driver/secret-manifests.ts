import { sourceAnnotation } from '../../../helm/objects/spec/marks.ts';
import { mapStrings } from '../../../model/expressions/substitution.ts';
import type { SecretKeyRef, SecretReader, StoredSecret } from '../../../model/resources/secret.ts';
import { joinInlineSecrets } from '../../../model/secrets/inline-secret.ts';
import { refuseEncrypted } from '../../../model/secrets/sops.ts';
import { readYaml, YamlError } from '../../../yaml/index.ts';
import { roundedIntegers } from '../../../yaml/rounded-integers.ts';
import type { DriverContext } from '../../driver.ts';
import { rankOf } from '../decide/order.ts';
import { type Manifest, manifest } from '../spec/manifest-source.ts';
import type { AddonSpec } from '../spec/schema.ts';
import type { AddonCase, AddonContent, AddonRequest, ReleaseOwner } from '../spec/types.ts';

export const secretSourcesOf = ({ manifests = [] }: AddonSpec): SecretKeyRef[] =>
  manifests.flatMap(({ secretRef }) => secretRef ?? []);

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

function parseManifest({ name, key }: SecretKeyRef, secret: StoredSecret | undefined): Manifest[] {
  const text = secret?.data[key];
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

/** The data of inline Secrets never changes, so it is read once for all clusters. */
const joined = new WeakMap<AddonContent, Promise<AddonContent>>();

function withInlineSecrets(content: AddonContent, secrets: DriverContext['secrets']): Promise<AddonContent> {
  const { manifests } = content;
  if (!manifests) return Promise.resolve(content);
  const joining =
    joined.get(content) ??
    joinInlineSecrets(manifests, secrets).then(
      (whole) => (whole === manifests ? content : { ...content, manifests: whole }),
      (error) => {
        joined.delete(content);
        throw error;
      },
    );
  joined.set(content, joining);
  return joining;
}

/** While an edit is rolled out, clusters are on its version of a Secret or on one of the few before. */
const versionsInMemory = 4;

/** A revision only names the Secrets that hold manifests. This fills in their objects, in memory alone. */
export class SecretManifests {
  readonly #secrets: DriverContext['secrets'] | undefined;
  readonly #filled = new WeakMap<object, { versions: string; whole: unknown }[]>();

  /** Without `secrets`, it fills in nothing. */
  constructor(secrets: DriverContext['secrets'] | undefined) {
    this.#secrets = secrets;
  }

  /** `pinned` gives the versions to fill in. Default the present ones. */
  async into(frozen: AddonContent, pinned?: SecretReader): Promise<AddonContent> {
    const content = this.#secrets ? await withInlineSecrets(frozen, this.#secrets) : frozen;
    return this.#fill(content, content.secretManifests ?? [], pinned, (objects) => ({
      ...content,
      manifests: [...(content.manifests ?? []), ...objects].sort((a, b) => rankOf(a) - rankOf(b)),
    }));
  }

  async intoJob(request: AddonRequest): Promise<AddonRequest> {
    return {
      ...request,
      content: request.content && (await this.into(request.content, request.secrets)),
      leaving: await this.#ifStill(request.leaving, request.secrets),
      applied: await this.#ifStill(request.applied, request.secrets),
      claimants: await this.#intoClaims(request),
    };
  }

  async intoCase(subject: AddonCase): Promise<AddonCase> {
    return {
      ...subject,
      wanted: await this.#ifStill(subject.wanted, subject.secrets),
      applied: await this.#ifStill(subject.applied, subject.secrets),
      claimants: await this.#intoClaims(subject),
    };
  }

  /** The Secret of a past revision may be gone. Its objects are then known by the checkpoint. */
  async #ifStill(content: AddonContent | undefined, pinned?: SecretReader): Promise<AddonContent | undefined> {
    return content && this.into(content, pinned).catch(() => content);
  }

  /** One addon's missing Secret must not hold up another. */
  #intoClaims({ claimants }: ReleaseOwner): Promise<ReleaseOwner['claimants']> {
    const withObjects = (spec: AddonSpec): Promise<AddonSpec> =>
      this.#fill(spec, secretSourcesOf(spec), undefined, (objects) => ({
        ...spec,
        manifests: [...(spec.manifests ?? []), ...objects.map((inline) => ({ inline }))],
      })).catch(() => spec);
    return Promise.all(claimants.map(async (each) => ({ ...each, spec: await withObjects(each.spec) })));
  }

  async #fill<Whole extends object>(
    partial: Whole,
    refs: readonly SecretKeyRef[],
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
    const whole = fill(refs.flatMap((ref, index) => parseManifest(ref, secrets[index])));
    this.#filled.set(partial, [{ versions, whole }, ...recent].slice(0, versionsInMemory));
    return whole;
  }
}
