import { type CallOptions, KubeClient } from '../../../../kube/client/client.ts';
import type { Transport } from '../../../../kube/client/transport.ts';
import type { Definition } from '../../../../kube/crds/definition.ts';
import { customResourceDefinitions, type KubeObject, pathOf } from '../../../../model/kubernetes/objects.ts';
import { entryOf } from '../../../../model/values/maps.ts';
import { managedFieldsOf } from '../../../objects/decide/field-managers.ts';
import { definitionDigestAnnotation } from '../../../objects/spec/marks.ts';

/** The CRDs that have been read from any cluster, by the digest of what Sluice applied. */
export type KnownDefinitions = Map<string, Promise<Definition | undefined>>;

const metadataOnly = { accept: 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1' };

/**
 * Reads one cluster for the checks of a plan. Several checks read the same CRDs, which may have megabytes, so it finds
 * each object once, and of a CRD that another cluster has too it reads only the metadata.
 */
export class CheckingClient extends KubeClient {
  readonly #found = new Map<string, Promise<unknown>>();
  readonly #known: KnownDefinitions;

  constructor(transport: Transport, known: KnownDefinitions) {
    super(transport, { maxConcurrentReads: 2 });
    this.#known = known;
  }

  override find<Result>(path: string, options?: CallOptions): Promise<Result | undefined> {
    const isDefinition = path.startsWith(`${pathOf(customResourceDefinitions)}/`);
    const read = () => (isDefinition ? this.#findDefinition(path, options) : super.find(path, options));
    return entryOf(this.#found, path, read) as Promise<Result | undefined>;
  }

  async #findDefinition(path: string, options?: CallOptions): Promise<Definition | undefined> {
    const readWhole = () => super.find<Definition>(path, options);
    // With this resourceVersion the server answers from its cache, and so need not decode the CRD.
    const head = await super.find<KubeObject>(path, { ...options, ...metadataOnly, query: { resourceVersion: '0' } });
    const digest = head && appliedDigestOf(head);
    const known = digest ? await entryOf(this.#known, digest, readWhole).catch(() => undefined) : undefined;
    // With several versions, those in which objects are stored differ by cluster.
    const isSame = head && known?.spec.versions.length === 1 && appliedDigestOf(known) === digest;
    return isSame ? { ...known, metadata: head.metadata } : readWhole();
  }
}

/** Returns the digest of what Sluice has applied, unless someone else has written the CRD's versions since. */
export function appliedDigestOf(definition: KubeObject): string | undefined {
  const writers = managedFieldsOf(definition).filter(({ fieldsV1 }) => fieldsV1?.['f:spec']?.['f:versions']);
  const isAsApplied = writers.some(({ manager, operation }) => manager === 'sluice' && operation === 'Apply');
  return isAsApplied ? definition.metadata.annotations?.[definitionDigestAnnotation] : undefined;
}
