import { parseAllDocuments } from 'yaml';
import { mapStrings } from '../../../model/substitution.ts';
import type { SecretKeyRef, StoredSecret } from '../../../model/secret.ts';
import { kubernetesYaml } from '../../../system/yaml.ts';
import type { DriverContext } from '../../driver.ts';
import type { AddonContent } from '../types.ts';
import { rankOf } from './plan-order.ts';
import { type Manifest, manifest } from './schema.ts';

/** On an object that came out of a Secret. The version in it keeps the object's digest from telling its contents. */
export const sourceAnnotation = 'sluice.dev/from-secret';

/** Any message of the parser's could quote the secret. */
function objectsIn({ name, key }: SecretKeyRef, secret: StoredSecret | undefined): Manifest[] {
  const text = secret?.data[key];
  if (!secret || text === undefined) throw new Error(`there is no key "${key}" in Secret ${name}`);
  const documents = parseAllDocuments(text, kubernetesYaml).flatMap((document): unknown[] => {
    const value = document.errors.length > 0 ? false : document.toJS();
    return value === null ? [] : String(value.kind).endsWith('List') && value.items ? value.items : [value];
  });
  return documents.map((document, index) => {
    const object = manifest.safeParse(mapStrings(document, (each) => each.replaceAll('${{', () => '$${{'))).data;
    if (!object) throw new Error(`document ${index + 1} in key "${key}" of Secret ${name} is not a Kubernetes object in YAML`);
    const annotations = { ...object.metadata.annotations, [sourceAnnotation]: `${name}@${secret.version}` };
    return { ...object, metadata: { ...object.metadata, annotations } };
  });
}

/** A revision only names the Secrets that hold manifests. This gives it their present objects, in memory alone. */
export class SecretManifests {
  readonly #secrets: DriverContext['secrets'];
  readonly #known = new WeakMap<AddonContent, { versions: string; content: AddonContent }>();

  constructor(secrets: DriverContext['secrets']) {
    this.#secrets = secrets;
  }

  async into(content: AddonContent): Promise<AddonContent> {
    const { secretManifests: refs = [], manifests = [] } = content;
    if (refs.length === 0) return content;
    const secrets = await Promise.all(refs.map(({ name }) => this.#secrets.get(name)));
    const versions = secrets.map((secret) => secret?.version).join();
    const known = this.#known.get(content);
    if (known?.versions === versions) return known.content;
    const objects = [...manifests, ...refs.flatMap((ref, index) => objectsIn(ref, secrets[index]))];
    const whole = { ...content, manifests: objects.sort((a, b) => rankOf(a) - rankOf(b)) };
    this.#known.set(content, { versions, content: whole });
    return whole;
  }

  /** For a revision that a cluster is leaving, whose Secret may be gone. Its objects are known by the checkpoint. */
  async intoPast(content: AddonContent | undefined): Promise<AddonContent | undefined> {
    return content && this.into(content).catch(() => content);
  }
}
