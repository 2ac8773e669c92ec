// Picks the objects that Sluice is to deliver as manifests, and reports each of the others.
import { objectNameOf } from '../../helm/objects/spec/manifest.ts';
import { objectClaim } from '../../helm/objects/spec/names.ts';
import { sameJson } from '../../model/values/digest.ts';
import { textsIn } from '../../model/values/merge.ts';
import type { ObjectSet } from './build/cluster.ts';
import { settingOf } from './build/post-build.ts';
import type { EnvironmentContext } from './context.ts';
import { isFluxInstallation, partOfFlux, reportFluxObject } from './installation.ts';
import { type BuiltObject, fluxKindOf, isEncrypted } from './objects.ts';
import { remoteClusterOf } from './remote-clusters.ts';

/** Returns whether kustomize-controller's settings on an object let Sluice apply it. */
function isApplied(object: BuiltObject): boolean {
  const { location, value } = object;
  const warn = (message: string): void => location.at('metadata').warn('FluxBehaviourDiffers', message);
  if (settingOf(object, 'ssa') === 'ignore' || settingOf(object, 'reconcile') === 'disabled') {
    location.note('FluxObjectLeftOut', 'Left out, since Flux does not apply it either.');
    return false;
  }
  if (settingOf(object, 'ssa') === 'ifnotpresent') {
    location.refuse(
      'Flux creates this object only if it is missing, and Sluice would overwrite it; create it by other means',
    );
    return false;
  }
  if (settingOf(object, 'force') === 'enabled')
    warn('Sluice does not recreate an object to change an immutable field.');
  const holdsData = /^(Namespace|PersistentVolume(Claim)?|CustomResourceDefinition)$/.test(value.kind);
  if (settingOf(object, 'prune') === 'disabled' && !holdsData)
    warn('Sluice deletes an object that it has created when you take that out of the Addon.');
  return true;
}

export class DeliverableObjects {
  readonly #context: EnvironmentContext;
  readonly #includeFlux: boolean;
  readonly #mentions: Set<string>;
  /** The objects that `-f` names and no Kustomization applies. */
  readonly #fromFiles: ReadonlySet<BuiltObject>;
  readonly #taken = new Map<string, BuiltObject>();

  /** Call this once the releases are converted, so that it is known which objects only they read. */
  constructor(sets: readonly ObjectSet[], context: EnvironmentContext, { includeFlux }: { includeFlux: boolean }) {
    this.#context = context;
    this.#includeFlux = includeFlux;
    this.#fromFiles = new Set(sets.flatMap(({ kustomization, objects }) => (kustomization ? [] : objects)));
    const others = sets.flatMap(({ objects }) => objects).filter((each) => !fluxKindOf(each));
    this.#mentions = new Set([
      ...context.mentions,
      ...others.flatMap(({ value }) => textsIn({ ...value, apiVersion: '', metadata: {} })),
    ]);
  }

  in({ objects, kustomization }: ObjectSet): BuiltObject[] {
    const remote = remoteClusterOf(kustomization);
    if (remote) return objects.filter((object) => isApplied(object) && this.#isFirst(object, remote));
    const { index } = this.#context;
    for (const object of objects.filter(fluxKindOf)) reportFluxObject(object, index);
    const others = objects.filter((each) => !fluxKindOf(each));
    // An encrypted file can be delivered only as a whole.
    const wanted = new Set(
      others.filter((each) => isEncrypted(each) && !this.#whyLeftOut(each)).map(({ file }) => file),
    );
    return others.filter((object) => {
      const because = !(object.file && wanted.has(object.file)) && this.#whyLeftOut(object);
      if (because) object.location.note('FluxObjectLeftOut', `Left out, since ${because}.`);
      return !because && isApplied(object) && this.#isFirst(object);
    });
  }

  #whyLeftOut(object: BuiltObject): string | undefined {
    const { index } = this.#context;
    const { name, uid } = object.value.metadata;
    if (!this.#includeFlux && isFluxInstallation(object, index)) return partOfFlux;
    if (index.isUsed(object) && !this.#mentions.has(name)) return 'only Flux reads it';
    return uid && this.#fromFiles.has(object) ? 'it was read from a cluster, and so is only looked up' : undefined;
  }

  /** Two Addons cannot have the same object. */
  #isFirst(object: BuiltObject, remote = ''): boolean {
    const claim = `${remote} ${objectClaim(objectNameOf(object.value))}`;
    const first = this.#taken.get(claim);
    if (!first) this.#taken.set(claim, object);
    else if (sameJson(first.value, object.value))
      object.location.note(
        'FluxObjectLeftOut',
        'Several Kustomizations apply this object. Only the first Addon has it.',
      );
    else
      object.location.refuse(
        `another Kustomization applies a different one from ${first.location.document.file}, which is converted; declare it once`,
      );
    return !first;
  }
}
