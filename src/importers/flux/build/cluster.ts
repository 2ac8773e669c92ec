// Follows the Kustomizations from an entry, as kustomize-controller would, to all that Flux has in a cluster.
import { relative } from 'node:path';
import { messageOf, UserError } from '../../../model/reporting/errors.ts';
import { isFluxInstallation, partOfFlux } from '../installation.ts';
import {
  type BuiltObject,
  fluxKindOf,
  idOf,
  idOfObject,
  ObjectIndex,
  type Reference,
  readSpec,
  seenFrom,
  type WithSpec,
} from '../objects.ts';
import { type KustomizationSpec, kustomizationSpec } from '../schema/kustomization.ts';
import { type Artifact, isOutside, withinRoot } from './artifact.ts';
import { checkoutOf } from './checkout.ts';
import { type Entry, type EntryContext, folderOf } from './entries.ts';
import { finishObject, rawObjectsOf } from './post-build.ts';
import { Sources } from './sources.ts';
import { Variables } from './variables.ts';

export type Kustomization = WithSpec<KustomizationSpec>;

/** The objects that one Kustomization applies, or those of the entry that no Kustomization applies. */
export interface ObjectSet {
  readonly kustomization?: Kustomization;
  /** The set that has this set's Kustomization. */
  readonly parent?: ObjectSet;
  /** The absolute path of the folder that was built. */
  readonly folder?: string;
  readonly objects: readonly BuiltObject[];
}

export interface FluxCluster {
  readonly sets: readonly ObjectSet[];
  readonly index: ObjectIndex;
  readonly sources: Sources;
}

export interface ClusterContext extends EntryContext {
  readonly givenFolders: ReadonlyMap<string, string>;
  readonly clusterVars: readonly string[];
  readonly includeFlux: boolean;
  /** Objects that any environment may refer to. */
  readonly shared: readonly BuiltObject[];
}

interface Pending {
  readonly kustomization: Kustomization;
  readonly parent: ObjectSet;
}

const variableSourcesOf = ({ object, spec }: Kustomization): Reference[] =>
  (spec.postBuild?.substituteFrom ?? []).map((each) => seenFrom(object, each));

class ClusterBuilder {
  readonly #context: ClusterContext;
  readonly #index: ObjectIndex;
  readonly #sources: Sources;
  readonly #entry: ObjectSet;
  readonly #sets: ObjectSet[] = [];
  readonly #pending = new Map<string, Pending>();
  readonly #started = new Set<string>();

  constructor(entry: Entry, { index, sources }: Omit<FluxCluster, 'sets'>, context: ClusterContext) {
    this.#context = context;
    this.#index = index;
    this.#sources = sources;
    this.#entry = { objects: entry.objects, folder: entry.isFolder ? entry.path : undefined };
  }

  async build(): Promise<ObjectSet[]> {
    this.#register(this.#context.shared);
    this.#add(this.#entry);
    // The Kustomization that applies the entry itself goes first, since it may patch the others there. If it cannot be
    // built, nothing shows what those are.
    for (const pending of [...this.#pending.values()]) {
      if (!(await this.#appliesEntry(pending))) continue;
      await this.#follow(pending);
      if (this.#sets.length === 0) return [];
      break;
    }
    for (let next = this.#next(); next; next = this.#next()) await this.#follow(next);
    const applied = new Set(
      this.#sets.flatMap(({ kustomization, objects }) =>
        kustomization?.spec.kubeConfig ? [] : objects.map(idOfObject),
      ),
    );
    const objects = this.#entry.objects.filter((each) => !applied.has(idOfObject(each)));
    const folder = objects.length === this.#entry.objects.length ? this.#entry.folder : undefined;
    return [{ objects, folder }, ...this.#sets];
  }

  #register(objects: readonly BuiltObject[]): void {
    this.#index.add(objects);
    this.#sources.addGenerators(objects);
  }

  #add(parent: ObjectSet): void {
    this.#register(parent.objects);
    for (const object of parent.objects.filter((each) => fluxKindOf(each) === 'Kustomization')) {
      if (this.#started.has(idOfObject(object))) continue;
      const kustomization = readSpec(object, kustomizationSpec);
      if (kustomization) this.#pending.set(idOfObject(object), { kustomization, parent });
    }
  }

  /** Prefers a Kustomization whose source and variables are known, since another may still provide them. */
  #next(): Pending | undefined {
    for (const pending of this.#pending.values()) {
      const { object, spec } = pending.kustomization;
      const source = seenFrom(object, spec.sourceRef);
      const hasVariables = variableSourcesOf(pending.kustomization).every((each) => this.#index.get(each));
      if (hasVariables && this.#sources.isDeclared(source)) return pending;
    }
    return this.#pending.values().next().value;
  }

  #useOf({ kustomization: { object, spec, at }, parent }: Pending) {
    const isEntry = parent === this.#entry;
    return { source: seenFrom(object, spec.sourceRef), path: spec.path ?? '.', at: at.at('sourceRef'), isEntry };
  }

  async #appliesEntry(pending: Pending): Promise<boolean> {
    const use = this.#useOf(pending);
    const root = use.source.kind === 'ExternalArtifact' ? undefined : await this.#sources.rootOf(use);
    const { folder } = this.#entry;
    return Boolean(root && folder && !isOutside(relative(`${root}/${withinRoot(use.path)}`, folder)));
  }

  async #follow(pending: Pending): Promise<void> {
    const { kustomization, parent } = pending;
    const { object, spec, at } = kustomization;
    this.#pending.delete(idOfObject(object));
    this.#started.add(idOfObject(object));
    if (!this.#context.includeFlux && isFluxInstallation(object, this.#index))
      return object.location.note('FluxObjectLeftOut', `Left out, since ${partOfFlux}.`);
    if (spec.decryption?.secretRef) this.#index.use(seenFrom(object, { kind: 'Secret', ...spec.decryption.secretRef }));
    const artifact = await this.#sources.artifactOf(this.#useOf(pending));
    if (!artifact) return;
    const folder = withinRoot(spec.path ?? '.');
    try {
      const objects = await this.#objectsOf(kustomization, artifact, folder);
      if (spec.kubeConfig && objects.some(fluxKindOf))
        return at
          .at('kubeConfig')
          .refuse('hands Flux objects to the Flux of another cluster; import its path with a -f of its own');
      const set = { kustomization, parent, objects, folder: artifact.folder(folder) };
      this.#sets.push(set);
      if (!spec.kubeConfig) this.#add(set);
    } catch (error) {
      if (error instanceof UserError) throw error;
      at.at('path').refuse(`cannot be built: ${messageOf(error)}`);
    }
  }

  async #objectsOf(kustomization: Kustomization, artifact: Artifact, folder: string): Promise<BuiltObject[]> {
    const { builder, report, markers, signal } = this.#context;
    const { spec: settings, at } = kustomization;
    signal.throwIfAborted();
    const build = await builder.build({ artifact, folder, settings });
    const raw = rawObjectsOf(build, { report, fallback: at.at('path') });
    // A Kustomization may apply the ConfigMap that has its own variables.
    const sources = variableSourcesOf(kustomization).map((reference) => ({
      reference,
      object: this.#index.use(reference) ?? raw.find((each) => idOfObject(each) === idOf(reference)),
    }));
    const variables = settings.postBuild && new Variables(settings.postBuild, sources, this.#context);
    return raw.flatMap((each) => finishObject(each, { settings, variables, markers, ...build }) ?? []);
  }
}

export async function buildCluster(entry: Entry, context: ClusterContext): Promise<FluxCluster> {
  const { tree } = context.files;
  const index = new ObjectIndex();
  const checkout = await checkoutOf(tree, folderOf(entry));
  const sources = new Sources({ tree, index, checkout, givenFolders: context.givenFolders });
  return { index, sources, sets: await new ClusterBuilder(entry, { index, sources }, context).build() };
}
